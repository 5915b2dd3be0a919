package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/internal/evidence"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// clockGrain is how far a file's time can lag behind the clock.
const clockGrain = 10 * time.Millisecond

// work is what an implementer left besides its snapshot. It is the zero value if none ran.
type work struct {
	// violations are reasons to refuse the result that its snapshot does not show.
	violations []string
	// ignored are the files that the implementer wrote and git ignores.
	ignored []string
	// passed are the checks that the result has passed.
	passed gate.Judgement
	// proved is set if its proof is new in this attempt.
	proved bool
}

// handover is what an implementer leaves for the next one, should its result not land.
type handover struct {
	account string
	// unfinished is its work, if it was cut short. advanced is set if that is more than it started from.
	unfinished *life.Kept
	advanced   bool
}

// implement runs the agent, and keeps whatever it left before anything else is decided.
func (a *Attempt) implement(ctx context.Context) (work, error) {
	start, earlier, err := a.prepare(ctx)
	if err != nil {
		return work{}, err
	}
	began := time.Now().Add(-clockGrain)
	if err := a.journal.BeginImplementing(start); err != nil {
		return work{}, err
	}
	answer, runErr := a.callImplementer(ctx, a.envelope.Implement(earlier))

	account := a.readAccount(answer, earlier)
	snapshot, err := a.runner.Store.Save(context.WithoutCancel(ctx), a.settings, a.journal, account, a.origin())
	if err != nil {
		return work{}, fmt.Errorf("cannot save the agent's work, which is still in %s: %w", a.workspace.Root, err)
	}
	result := a.journal.Result()
	var done work
	changes, err := a.readFilings(result.ResultRev)
	if err == nil {
		done.violations, err = a.workspace.Violations(context.WithoutCancel(ctx), snapshot, changes)
	}
	a.handover = handover{account: clip.Text(strings.TrimSpace(answer), evidence.MaxAccount)}
	if runErr != nil && err == nil && len(changes) > 0 && len(done.violations) == 0 {
		a.handover = a.cutShort(run.Classify(ctx, runErr), changes, earlier.Applied)
	}
	idle := a.filings.Others+len(a.filings.New())+len(a.filings.Prerequisites()) == 0 // a comment is no work
	switch {
	case runErr != nil || err != nil:
		return done, cmp.Or(runErr, err)
	case idle && len(done.violations) > 0:
		return done, nil
	case idle:
		return done, a.changedNothing(ctx, answer)
	}
	a.kept = evidence.KeptOf(result, life.Unreviewed)
	a.kept.Branch, a.kept.Fingerprint = a.runner.Base.Branch, queue.FingerprintOf(a.plan.Bead)
	if len(snapshot.Messages) > 0 { // its commits have the message
		account.Notes = strings.TrimSpace(account.Body + "\n\n" + account.Notes)
	}
	a.kept.Notes = clip.Text(account.Notes, evidence.MaxAccount)
	if a.checks.HasCommands() || a.settings.Config.Review.ByAgent() {
		done.ignored, err = a.workspace.NewlyIgnored(ctx, start, began)
	}
	return done, err
}

// readAccount separates the commit message in an implementer's answer from its words to the reviewer.
func (a *Attempt) readAccount(answer string, earlier personas.Retry) change.Account {
	var before string
	if kept := a.plan.Claim.Kept; earlier.Applied && kept.CutShort == "" {
		commit, _ := a.runner.Project.Repo.ReadCommit(kept.Commit) // without it, the bead's title is the message
		before = change.WithoutTrailers(commit.Message, a.plan.Bead.ID)
	}
	return change.ReadAccount(answer, before != "" || len(earlier.Findings) > 0, before)
}

// cutShort makes the changes of an implementer that did not finish the next one's starting point.
func (a *Attempt) cutShort(why *run.Failure, changes []gitstore.Change, startedFromKept bool) handover {
	h := handover{
		account:    cmp.Or(a.handover.account, a.logs.LastWords(a.settings.Masker)),
		unfinished: evidence.KeptOf(a.journal.Result(), life.Rework),
		advanced:   true,
	}
	h.unfinished.Fingerprint = queue.FingerprintOf(a.plan.Bead)
	h.unfinished.CutShort = a.settings.Masker.Mask(clip.LastLine(why.Error()))
	if startedFromKept {
		before, err := change.ChangesIn(a.runner.Project.Repo, a.plan.Claim.Kept.Commit)
		h.advanced = err == nil && !slices.Equal(before, changes)
	}
	return h
}

// prepare readies the workspace, with the last attempt's result merged in and any conflicts marked. It
// also returns what the implementer should know of earlier attempts.
func (a *Attempt) prepare(ctx context.Context) (workspace.Start, personas.Retry, error) {
	record := a.plan.Claim.Record
	for {
		start, setup, err := a.prepareBase(ctx)
		if err != nil {
			return start, personas.Retry{}, err
		}
		earlier, err := retryOf(ctx, a.runner.Project, a.plan.Bead, record)
		if earlier.Setup = setup; err != nil || !earlier.Applied {
			return start, earlier, err
		}
		kept, err := change.KeptWork(a.runner.Project.Repo, record.Kept, a.plan.Bead.ID)
		if err != nil {
			return start, earlier, err
		}
		err = a.workspace.Apply(ctx, kept)
		if conflict, ok := errors.AsType[*gitstore.ConflictError](err); ok && !record.Kept.Blocked {
			if err = a.workspace.Stage(ctx, conflict.Paths); err == nil { // with their markers
				earlier.Conflict, err = describeConflict(ctx, a.runner.Project.Repo, kept, start.Base, conflict.Paths)
			}
		}
		if !errors.As(err, new(*gitstore.ConflictError)) && !errors.As(err, new(*gitstore.GitError)) {
			return start, earlier, err
		}
		record.Kept, record.Retry.Collides = new(*record.Kept), nil
		record.Kept.Stage = life.Conflicted
	}
}

// prepareBase runs the entries of 'setup' that the bead is likely to need. If one fails, only an agent that
// may mend it, or may not need it, is paid.
func (a *Attempt) prepareBase(ctx context.Context) (workspace.Start, personas.Setup, error) {
	files := mentionedPaths(a.plan.Bead)
	if kept := a.plan.Claim.Kept; kept != nil {
		changes, _ := change.ChangesIn(a.runner.Project.Repo, kept.Commit) // it may be in another clone
		for _, c := range changes {
			files = append(files, c.Path)
		}
	}
	p, err := a.checks.Prepare(ctx, a.journal.Result().BaseRev, files)
	setup := personas.Setup{Left: p.Left.Lines()}
	switch {
	case err != nil || p.Broken == nil:
	case a.plan.MayMendBase || len(p.Broken.RedBase.Paths) > 0:
		setup.Failure = p.Broken.Error() + "\n\n" + p.Broken.Output
	case p.Start.Base != a.tip.Commit: // which says nothing of the branch
		err = run.ExternalFailure(refs.FaultSetup, p.Broken.Cause)
	default:
		err = p.Broken
	}
	return p.Start, setup, err
}

// changedNothing ends the attempt, unless this has happened before and a reviewer can
// confirm that the bead is already satisfied.
func (a *Attempt) changedNothing(ctx context.Context, answer string) error {
	detail := "the agent changed nothing"
	if said := clip.LastLine(answer); said != "" {
		detail += ", and said: " + said
	}
	if strays := a.changedInCheckout(ctx); len(strays) > 0 {
		detail += "; meanwhile these changed in your own checkout: " + clip.LastLine(strings.Join(strays, ", "))
	}
	a.journal.Amend(func(r *refs.Result) { r.Detail = detail })
	if a.plan.Claim.Retry.Idle > 0 && a.settings.Config.Review.ByAgent() {
		return nil
	}
	return run.BeadFailure(refs.NoChanges, "", "%s", detail)
}

// changedInCheckout lists the uncommitted files in the user's checkout that were written or deleted
// during the attempt. An agent that mistakes where it is does that.
func (a *Attempt) changedInCheckout(ctx context.Context) (strays []string) {
	repo, began := a.runner.Project.Repo, a.journal.Result().StartedAt
	dirty, _ := repo.Dirty(ctx)
	for _, name := range dirty {
		file := filepath.Join(repo.Root, name)
		info, err := os.Lstat(file)
		if err != nil {
			info, err = os.Lstat(filepath.Dir(file))
		}
		if err != nil || info.ModTime().After(began) {
			strays = append(strays, name)
		}
	}
	return strays
}
