package worker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// baseGate keeps agents from being paid while the base itself fails its checks.
type baseGate struct {
	w *Worker
	// passed identifies the commands that last passed the preflight test.
	passed string
	// red is the latest test of the base, if that failed.
	red *redTest
}

type redTest struct {
	run.RedBase
	commands string
	count    int // of tests in a row that failed on these files and commands
	repeat   time.Time
}

// errRestored reports that claims have changed, so that the queue must be read again.
var errRestored = errors.New("the base passes again")

// check tests the base if there is reason to. It returns why the base fails, or nil if it may be
// taken to pass. open are the beads that are not closed.
func (g *baseGate) check(ctx context.Context, tip land.Tip, open []*queue.Item, preflight bool) (*run.RedBase, error) {
	repo, cfg := g.w.Project.Repo, g.w.Settings.Current().Config
	marked := slices.DeleteFunc(slices.Clone(open), func(item *queue.Item) bool { return item.Claim.RedBase == nil || item.Claim.Live() })
	commands := queue.Fingerprint(slices.Concat(cfg.Setup.Lines(), cfg.Checks.Lines())...)
	if len(marked) == 0 && gate.ReadRedBase(repo, g.w.Base.Branch) == nil && (!preflight || g.passed == commands) {
		return nil, nil
	}
	if err := g.test(ctx, tip.Commit, commands); err != nil {
		return nil, err
	}
	if g.red != nil {
		red := cmp.Or(gate.ReadRedBase(repo, g.w.Base.Branch), new(g.red.RedBase))
		if len(marked) > 0 && repo.Has(marked[0].Claim.RedBase.Commit) { // another clone may have found out first
			red.Commit = marked[0].Claim.RedBase.Commit
		}
		return red, nil
	}
	g.passed = commands
	for _, item := range marked {
		if err := g.w.Project.Ledger.Send(ctx, item.ID, life.BaseFixed{}); err != nil && !errors.Is(err, refs.ErrUnshared) {
			return nil, err
		}
	}
	if len(marked) > 0 {
		g.w.Notices.Event("the base passes again, so the attempts that it spoilt no longer count")
		return nil, errRestored
	}
	return nil, nil
}

// test brings g.red up to date. A base that has failed is tested again when it changes and, since
// the cause may lie outside the tree, at growing intervals.
func (g *baseGate) test(ctx context.Context, commit gitstore.OID, commands string) error {
	next := redTest{commands: commands, count: 1}
	if last := g.red; last != nil && last.commands == commands && !gate.Touches(g.w.Project.Repo, last.RedBase, last.Commit, commit) {
		if time.Now().Before(last.repeat) && gate.ReadRedBase(g.w.Project.Repo, g.w.Base.Branch) != nil {
			return nil
		}
		next.count += last.count
		g.w.Checks.ForgetBase()
	}
	g.red = nil
	err := g.w.TestBase(ctx, commit, io.Discard)
	if f := run.FailureIn(err); f != nil && f.RedBase != nil {
		intervals := retry.Policy{First: 2 * cmp.Or(g.w.Options.PollInterval, maxPause), Max: 2 * maxPause}
		next.RedBase, next.repeat = *f.RedBase, time.Now().Add(intervals.Delay(next.count))
		g.red = &next
		return nil
	}
	return err
}

// holds reports whether a failing base keeps a bead back. If only some paths fail, that is known once the
// bead has a result that touches them.
func (g *baseGate) holds(red run.RedBase, item *queue.Item) bool {
	repo, kept := g.w.Project.Repo, item.Claim.Kept
	if len(red.Paths) == 0 || item.Claim.RedBase != nil {
		return true
	} else if kept == nil {
		return false
	}
	result, err := repo.ReadCommit(kept.Commit)
	return err == nil && gate.Touches(repo, red, result.Parents[0], result.ID)
}

// baseFixer returns the one bead that may have an agent while the base fails, or nil. That is the bead
// which found out, until its attempts are used up, and then any that has been written since.
func baseFixer(open, workable []*queue.Item, maxAttempts int, isNew func(bead.ID) bool) *queue.Item {
	if slices.ContainsFunc(open, func(item *queue.Item) bool { return item.Claim.Live() && (item.Claim.RedBase != nil || isNew(item.ID)) }) {
		return nil
	}
	var written *queue.Item
	for _, item := range workable {
		switch {
		case item.Claim.RedBase != nil && item.Claim.Retry.Attempts < maxAttempts:
			return item
		case item.Claim.RedBase == nil && written == nil && item.State == queue.Ready && isNew(item.ID):
			written = item
		}
	}
	return written
}
