package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Tip is where the base stands.
type Tip struct {
	// Commit is what the queue is read from and what agents start on.
	Commit gitstore.OID
	// Onto is the parent of the next landing. It is Commit, except that a branch for a pull request
	// builds on the upstream alone, without the user's commits and the pending beads.
	Onto gitstore.OID
	// Rules is the commit whose config a landing must meet: Onto, before [Base.Aim] has moved that.
	Rules gitstore.OID
	// Remote is the tip of Upstream as just fetched, or empty. Commit may lack some of it.
	Remote   gitstore.OID
	Upstream gitstore.Upstream
	// Push is set if a landing goes to the remote.
	Push bool
	// Target is set by [Base.Aim].
	Target *Target
}

// Purpose is what a refresh is for, which decides how far it goes.
type Purpose int

// The purposes of a refresh.
const (
	// ToWork replays and pushes unpushed commits if all of them are git-ddx's own.
	ToWork Purpose = iota
	// ToSync also replays the user's own unpushed commits. They are never pushed.
	ToSync
	// ToReplay leaves git-ddx's commits, once replayed, for the user's own push.
	ToReplay
	// ToRead only fetches, and takes the later of the base and its upstream.
	ToRead
)

// Refresh is one request to bring the base up to date.
type Refresh struct {
	Purpose  Purpose
	Settings *run.Settings
	// MaxAge is how long ago the last fetch may have ended, and still do.
	MaxAge time.Duration
	// fetched says that the last fetch will do.
	fetched bool
}

func (r Refresh) mode() config.Land {
	if r.Purpose == ToReplay {
		return config.LandAuto
	}
	return r.Settings.Config.Land
}

// Report is what a refresh did.
type Report struct {
	// Obstacle says why the base could not be brought level with its upstream, or is "".
	Obstacle string
	// Yours is set if some of the unpushed commits are the user's own.
	Yours bool

	Pulled   int
	Replayed int
	Pushed   int
	Unpushed int
	Dropped  []Dropped
	Claims   refs.Exchanged
}

// Dropped is a landing that was made offline and cannot stand.
type Dropped struct {
	Bead        bead.ID
	Reason      string
	PreserveRef string
}

// Refresh fetches, and brings the base level with its upstream as far as that is safe.
func (b *Base) Refresh(ctx context.Context, r Refresh) (tip Tip, report Report, err error) {
	unlock, err := b.lock(ctx)
	if err != nil {
		return tip, report, err
	}
	defer unlock()
	return b.refreshLocked(ctx, r)
}

// view refreshes the base, and reads its merge queue before anybody else in the clone can.
func (b *Base) view(ctx context.Context, r Refresh) (v view, err error) {
	unlock, err := b.lock(ctx)
	if err != nil {
		return v, err
	}
	defer unlock()
	if v.tip, _, err = b.refreshLocked(ctx, r); err != nil {
		return v, err
	}
	if v.commit, err = b.repo.ReadCommit(v.tip.Onto); err != nil {
		return v, err
	}
	v.queue, err = b.mergeQueue(v.tip)
	return v, err
}

// mergeQueue reads the queue in which a landing on a tip would wait.
func (b *Base) mergeQueue(tip Tip) (*refs.MergeQueue, error) {
	if tip.Push {
		return b.ledger.MergeQueue(b.Branch, &tip.Upstream)
	}
	return b.ledger.MergeQueue(b.Branch, nil)
}

// fetchTime is when a fetch of the claims and the base began, and how long it took.
type fetchTime struct {
	began time.Time
	took  time.Duration
}

func (b *Base) lastFetch() fetchTime { return *cmp.Or(b.fetched.Load(), &fetchTime{}) }

func (b *Base) refreshLocked(ctx context.Context, r Refresh) (tip Tip, report Report, err error) {
	err = retry.Races().Do(ctx, retry.On(refs.ErrBehind, gitstore.ErrMoved), func() (err error) {
		tip, err = b.refresh(ctx, r, &report)
		tip.Rules = tip.Onto
		return err
	})
	for _, dropped := range report.Dropped {
		b.notices.Event(fmt.Sprintf("%s was finished here offline, but %s; that result is kept at %s", dropped.Bead, dropped.Reason, dropped.PreserveRef))
	}
	b.ReportOverruled(report.Claims)
	return tip, report, err
}

// ReportOverruled tells the user of the claims that this clone made offline and has lost.
func (b *Base) ReportOverruled(exchanged refs.Exchanged) {
	for _, id := range exchanged.Overruled {
		b.notices.Condition(string(id) + " was claimed here offline, but another clone claimed it first")
	}
}

func (b *Base) refresh(ctx context.Context, r Refresh, report *Report) (tip Tip, err error) {
	var follow []gitstore.Upstream
	if upstream := b.Upstream(); upstream != nil && r.mode() != config.LandLocal && b.ledger.Online() {
		if r.mode() == config.LandBranch {
			tip.Upstream = *upstream
			follow = append(follow, *upstream, b.onRemote(life.BranchPrefix+"*"), b.onRemote(life.SparePrefix+"*"))
		} else if upstream.Remote == b.ledger.Remote() {
			tip.Upstream, follow = *upstream, append(follow, *upstream)
		}
	}
	if tip.Remote, err = b.fetch(ctx, r, follow, report); err != nil {
		return Tip{}, err
	}
	if tip.Commit, err = b.Local(); err != nil {
		return Tip{}, err
	}
	if r.Purpose == ToRead {
		tip.Commit, err = b.ledger.Tip()
		return tip, err
	}
	if tip.Remote != "" {
		if tip.Commit, tip.Push, err = b.reconcile(ctx, r, tip, report); err != nil {
			return Tip{}, err
		}
	}
	if r.mode() == config.LandBranch {
		tip.Onto, tip.Push = cmp.Or(tip.Remote, tip.Commit), tip.Remote != ""
		tip.Commit, err = b.withPending(tip.Commit)
		return tip, err
	}
	if tip.Push && tip.Commit != tip.Remote && r.Purpose != ToReplay {
		if err := b.publish(ctx, move{branch: b.Branch, upstream: &tip.Upstream, to: tip.Commit}); err != nil {
			return Tip{}, err
		}
		report.Pushed, report.Unpushed = report.Unpushed, 0
	}
	tip.Onto = tip.Commit
	return tip, nil
}

// fetch exchanges claims, and returns the tip of the upstream to follow, if there is one.
func (b *Base) fetch(ctx context.Context, r Refresh, follow []gitstore.Upstream, report *Report) (gitstore.OID, error) {
	if last := b.lastFetch(); !r.fetched && time.Since(last.began.Add(last.took)) >= r.MaxAge {
		began := time.Now()
		if err := b.ledger.Fetch(ctx, follow...); err != nil {
			return "", err
		}
		b.fetched.Store(&fetchTime{began, time.Since(began)})
	}
	// Claims go first: once the remote knows of a landing made offline, nobody else takes its bead.
	shared, err := b.ledger.ShareClaims(ctx)
	report.Claims.Sent += shared.Sent
	report.Claims.Received += shared.Received
	report.Claims.Overruled = append(report.Claims.Overruled, shared.Overruled...)
	if err != nil || len(follow) == 0 {
		return "", err
	}
	remote, err := b.repo.Ref(follow[0].Tracking)
	if err == nil && remote == "" {
		b.notices.Condition(fmt.Sprintf("landings stay local until you push '%s' for the first time", b.Branch))
	}
	return remote, err
}

// reconcile compares the local branch, at tip.Commit, with its upstream. It returns the commit to
// work from, and whether that may be pushed.
func (b *Base) reconcile(ctx context.Context, r Refresh, tip Tip, report *Report) (gitstore.OID, bool, error) {
	local, remote := tip.Commit, tip.Remote
	report.Unpushed = 0
	if local == remote {
		return remote, true, nil
	}
	unpushed, err := b.repo.Commits(local, remote)
	if err != nil {
		return "", false, err
	}
	incoming, err := b.repo.Commits(remote, local)
	if err != nil {
		return "", false, err
	}
	if len(unpushed) == 0 {
		moved, err := b.follow(ctx, tip.Upstream, local, remote)
		if moved {
			report.Pulled += len(incoming)
		}
		return remote, true, err
	}
	report.Unpushed = len(unpushed)
	if rewritten, err := b.repo.Rewritten(ctx, tip.Upstream, local); err != nil || rewritten {
		return "", false, cmp.Or(err, hint.With(fmt.Errorf("%s has been rewritten, and '%s' has commits that were taken off it", tip.Upstream, b.Branch),
			"run 'git pull --rebase' to drop them here too, or 'git push' to put them back"))
	}
	ours, err := b.allOurs(unpushed)
	if err != nil {
		return "", false, err
	}
	report.Yours = !ours
	if !ours && r.Purpose != ToSync {
		if r.Purpose == ToWork && r.mode() != config.LandBranch {
			b.notices.Condition(fmt.Sprintf("landings stay local, since a push would publish your own commits on '%s'; run 'git push' when they are ready", b.Branch))
		}
		return local, false, nil
	}

	replayed := replay{base: b, settings: r.Settings, upstream: tip.Upstream, local: local, onto: remote}
	var obstacle *obstacleError
	if err := replayed.run(ctx, unpushed, len(incoming) > 0); errors.As(err, &obstacle) {
		report.Obstacle = fmt.Sprintf("cannot bring '%s' level with %s: %s", b.Branch, tip.Upstream, obstacle.reason)
		if r.Purpose == ToWork {
			b.notices.Condition(report.Obstacle + "; until then landings stay local")
		}
		return local, false, nil
	} else if err != nil {
		return "", false, err
	}
	report.Pulled, report.Replayed, report.Unpushed = report.Pulled+len(incoming), report.Replayed+replayed.rebased, replayed.kept
	report.Dropped = append(report.Dropped, replayed.dropped...)
	return replayed.onto, ours, nil
}

// follow fast-forwards the local branch to a commit that the remote has. If the user's work is in
// the way the branch stays behind, and the loop goes on from the remote's tip.
func (b *Base) follow(ctx context.Context, upstream gitstore.Upstream, local, remote gitstore.OID) (moved bool, err error) {
	var busy *gitstore.BusyError
	if err = b.repo.MoveBranch(ctx, b.Branch, local, remote); errors.As(err, &busy) {
		b.notices.Condition(fmt.Sprintf("'%s' stays behind %s, because %s", b.Branch, upstream, busy.Reason))
		return false, nil
	}
	return err == nil, err
}
