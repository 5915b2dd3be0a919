package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// Tip is where the base stands.
type Tip struct {
	// Commit is what the queue is read from and what agents start on.
	Commit gitstore.OID
	// Onto is the parent of the next landing. It is Commit, except that a branch for a pull request
	// builds on the upstream alone.
	Onto gitstore.OID
	// Remote is the upstream's tip as just fetched, or empty. Commit may lack some of it.
	Remote gitstore.OID
	// Push is set if a landing goes to the remote.
	Push bool
}

// Policy says how far [Base.Refresh] may go.
type Policy struct {
	Land config.Land
	// NoPush leaves our unpushed commits, once replayed, for the user's own push.
	NoPush bool
	// RebaseUser also replays the user's own unpushed commits. They are never pushed.
	RebaseUser bool
	// Bench lends the worktree in which commits are replayed.
	Bench Bench
}

// lands tells a refresh that landings will follow from one that is an end in itself, whose caller
// reports the outcome.
func (p Policy) lands() bool { return !p.NoPush && !p.RebaseUser }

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

// Refresh fetches, and brings the base level with its upstream as far as that is safe: it
// fast-forwards, and it replays and pushes unpushed commits if all of them are git-ddx's own.
func (b *Base) Refresh(ctx context.Context, policy Policy) (tip Tip, report Report, err error) {
	unlock, err := b.lock(ctx)
	if err != nil {
		return tip, report, err
	}
	defer unlock()
	for races := 0; ; races++ {
		tip, err = b.refresh(ctx, policy, &report)
		if !errors.Is(err, refs.ErrBehind) && !errors.Is(err, gitstore.ErrMoved) {
			return tip, report, err
		}
		if err := refs.Backoff(ctx, races); err != nil {
			return tip, report, err
		}
	}
}

func (b *Base) refresh(ctx context.Context, policy Policy, report *Report) (Tip, error) {
	remote, err := b.fetch(ctx, policy, report)
	if err != nil {
		return Tip{}, err
	}
	local, err := b.Local()
	if err != nil {
		return Tip{}, err
	}
	tip, pushable := local, false
	if remote != "" {
		if tip, pushable, err = b.reconcile(ctx, policy, local, remote, report); err != nil {
			return Tip{}, err
		}
	}
	if policy.Land == config.LandBranch {
		return Tip{tip, cmp.Or(remote, tip), remote, remote != ""}, nil
	}
	if pushable && tip != remote && !policy.NoPush {
		if err := b.ledger.PushBranch(ctx, refs.BranchPush{Upstream: *b.Upstream, Commit: tip}); err != nil {
			return Tip{}, err
		}
		report.Pushed, report.Unpushed = report.Unpushed, 0
	}
	return Tip{tip, tip, remote, pushable}, nil
}

// fetch exchanges claims, and returns the upstream's tip if landings are to follow it.
func (b *Base) fetch(ctx context.Context, policy Policy, report *Report) (gitstore.OID, error) {
	var follow []gitstore.Upstream
	if b.Upstream != nil && policy.Land != config.LandLocal && b.ledger.Online() {
		follow = append(follow, *b.Upstream)
	}
	if err := b.ledger.Fetch(ctx, follow...); err != nil {
		return "", err
	}
	// Claims go first: once the remote knows of a landing made offline, nobody else takes its bead.
	shared, err := b.ledger.ShareClaims(ctx)
	report.Claims.Sent += shared.Sent
	report.Claims.Received += shared.Received
	report.Claims.Overruled = append(report.Claims.Overruled, shared.Overruled...)
	if err != nil || len(follow) == 0 {
		return "", err
	}
	remote, err := b.repo.Ref(b.Upstream.Tracking)
	if err == nil && remote == "" {
		b.notice(fmt.Sprintf("landings stay local until you push '%s' for the first time", b.Branch))
	}
	return remote, err
}

// reconcile returns the tip to work from, and whether it may be pushed.
func (b *Base) reconcile(ctx context.Context, policy Policy, local, remote gitstore.OID, report *Report) (gitstore.OID, bool, error) {
	if report.Unpushed = 0; local == remote {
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
		moved, err := b.follow(ctx, local, remote)
		if moved {
			report.Pulled += len(incoming)
		}
		return remote, true, err
	}
	report.Unpushed = len(unpushed)
	if rewritten, err := b.repo.Rewritten(ctx, *b.Upstream, local); err != nil || rewritten {
		return "", false, cmp.Or(err, hint.With(fmt.Errorf("%s has been rewritten, and '%s' has commits that were taken off it", b.Upstream, b.Branch),
			"run 'git pull --rebase' to drop them here too, or 'git push' to put them back"))
	}
	ours, err := b.allOurs(unpushed)
	if err != nil {
		return "", false, err
	}
	if report.Yours = !ours; !ours && policy.Land != config.LandBranch && policy.lands() {
		b.notice(fmt.Sprintf("landings stay local, since a push would publish your own commits on '%s'; run 'git push' when they are ready", b.Branch))
	}
	if !ours && !policy.RebaseUser {
		return local, false, nil
	}

	r := replay{Base: b, bench: policy.Bench, local: local, onto: remote}
	var obstacle *ObstacleError
	if err = r.run(ctx, unpushed, len(incoming) > 0); errors.As(err, &obstacle) {
		report.Obstacle = fmt.Sprintf("cannot bring '%s' level with %s: %s", b.Branch, b.Upstream, obstacle.Reason)
		if policy.lands() {
			b.notice(report.Obstacle + "; until then landings stay local")
		}
		return local, false, nil
	} else if err != nil {
		return "", false, err
	}
	report.Pulled, report.Replayed, report.Unpushed = report.Pulled+len(incoming), report.Replayed+r.replayed, r.kept
	report.Dropped = append(report.Dropped, r.dropped...)
	return r.onto, ours, nil
}

// follow fast-forwards the local branch to a commit that the remote has. If the user's work is in
// the way the branch stays behind, and the loop goes on from the remote's tip.
func (b *Base) follow(ctx context.Context, local, remote gitstore.OID) (moved bool, err error) {
	var busy *gitstore.BusyError
	if err = b.repo.MoveBranch(ctx, b.Branch, local, remote); errors.As(err, &busy) {
		b.notice(fmt.Sprintf("'%s' stays behind %s, because %s", b.Branch, b.Upstream, busy.Reason))
		return false, nil
	}
	return err == nil, err
}
