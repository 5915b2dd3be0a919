package refs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/gitstore/retry"
)

var (
	// ErrBehind reports a push that lost a race for its branch.
	ErrBehind = errors.New("the remote branch has moved")
	// ErrRefused reports a push that the remote, or the user's pre-push hook, does not allow.
	ErrRefused = errors.New("push refused")
)

// IsRemoteError reports whether err is the remote's doing: it is away, or it refused us.
func IsRemoteError(err error) bool {
	return errors.Is(err, gitstore.ErrUnreachable) || errors.Is(err, gitstore.ErrDenied) || errors.Is(err, ErrRefused)
}

// BranchPush fast-forwards a branch on the ledger's remote to a commit.
type BranchPush struct {
	gitstore.Upstream
	Commit gitstore.OID
}

// Fetch brings the remote's claims, and the given branches, up to date. A branch that the remote
// does not have is left without a tracking ref. A shallow clone also gets the history that tells which
// beads are closed. Offline, Fetch does nothing.
func (l *Ledger) Fetch(ctx context.Context, branches ...gitstore.Upstream) error {
	if err := l.fetch(ctx, []string{claimsDir, landingDir, pendingDir, attachmentsDir, archiveName}, branches); err != nil {
		return err
	}
	return l.deepen(ctx)
}

// fetch updates our copies of the remote's refs whose names begin with one of the stems.
func (l *Ledger) fetch(ctx context.Context, stems []string, branches []gitstore.Upstream) error {
	to := l.route.Load()
	if to.remote == "" || l.offline {
		return nil
	}
	var refspecs []string
	for _, stem := range stems {
		refspecs = append(refspecs, fmt.Sprintf("+%s%s*:%s%s*", to.prefix, stem, to.tracking(), stem))
	}
	var here []gitstore.Upstream
	for _, branch := range branches {
		if branch.Remote == "" || branch.Remote == to.remote {
			here = append(here, branch)
		} else if err := l.fetchFrom(ctx, branch.Remote, nil, branch); err != nil { // what a fork was made from
			return err
		}
	}
	return l.fetchFrom(ctx, to.remote, refspecs, here...)
}

func (l *Ledger) fetchFrom(ctx context.Context, remote string, refspecs []string, branches ...gitstore.Upstream) error {
	ours := len(refspecs)
	for _, branch := range branches {
		refspecs = append(refspecs, "+"+branch.Ref+":"+branch.Tracking)
	}
	err := l.repo.Fetch(ctx, remote, refspecs)
	if errors.Is(err, gitstore.ErrNoRemoteRef) {
		// A pattern may match nothing, and prunes the tracking ref of a branch that is gone.
		for i, branch := range branches {
			refspecs[ours+i] = "+" + strings.TrimSuffix(branch.Ref, "*") + "*:" + strings.TrimSuffix(branch.Tracking, "*") + "*"
		}
		err = l.repo.Fetch(ctx, remote, refspecs)
	}
	return l.explain(err)
}

func (l *Ledger) explain(err error) error {
	switch {
	case errors.Is(err, gitstore.ErrDenied):
		return hint.With(err, "make 'git push %s' work without a prompt, through a credential helper or ssh-agent", l.Remote())
	case errors.Is(err, gitstore.ErrUnreachable):
		return hint.With(err, "try again when '%s' is back, or work alone with --offline", l.Remote())
	}
	return err
}

// push fast-forwards refs of the namespace, and branches, all or none. After a failure it fetches,
// because git's message does not say what happened; a branch without a commit is only fetched. The remote may have our commits (only the reply
// was lost), have others (ErrMoved or ErrBehind), be unchanged (ErrRefused), or be unreachable.
func (l *Ledger) push(ctx context.Context, records map[string]gitstore.OID, branches ...BranchPush) error {
	to := l.route.Load()
	var pushes []gitstore.RefPush
	var upstreams []gitstore.Upstream
	names := slices.Sorted(maps.Keys(records))
	for _, name := range names {
		pushes = append(pushes, gitstore.RefPush{Ref: to.prefix + name, Commit: records[name]})
	}
	for _, branch := range branches {
		upstreams = append(upstreams, branch.Upstream)
	}
	branches = slices.DeleteFunc(slices.Clone(branches), func(b BranchPush) bool { return b.Commit == "" })
	for _, branch := range branches {
		if len(records) == 0 || !l.overtaken(branch) {
			pushes = append(pushes, gitstore.RefPush{Ref: branch.Ref, Commit: branch.Commit, First: true})
		}
	}
	var transient error // the last try's, if the same push could still succeed
	err := retry.Races().Limit(7).Do(ctx, func(error) bool { return transient != nil }, func() error {
		transient = nil
		pushErr := l.repo.Push(ctx, to.remote, pushes, len(branches) > 0)
		if pushErr == nil || ctx.Err() != nil || errors.Is(pushErr, gitstore.ErrDenied) {
			return l.explain(pushErr)
		}
		if err := l.fetch(ctx, stemsOf(names), upstreams); err != nil {
			return err
		}
		if settled, err := l.pushOutcome(records, branches); settled {
			return err
		}
		if errors.Is(pushErr, gitstore.ErrUnreachable) {
			return l.explain(pushErr)
		}
		if !gitstore.Transient(pushErr) {
			return l.refusal(pushErr, branches)
		}
		transient = pushErr
		return pushErr
	})
	switch {
	case transient == nil || ctx.Err() != nil:
		return err
	case strings.Contains(transient.Error(), ".lock': File exists"):
		return hint.With(fmt.Errorf("%w: a ref on '%s' stays locked: %s", ErrRefused, to.remote, gitstore.Reason(transient)),
			"if no git is running there, remove that lock file")
	}
	return l.explain(fmt.Errorf("%w '%s': %w", gitstore.ErrUnreachable, to.remote, transient))
}

// overtaken reports a commit that has reached its branch ahead of its records, as it can without atomic
// pushes, and has been built on since.
func (l *Ledger) overtaken(branch BranchPush) bool {
	tip, _ := l.repo.Ref(branch.Tracking)
	if tip == "" || tip == branch.Commit {
		return false
	}
	has, _ := l.repo.Contains(tip, branch.Commit)
	return has
}

// stemsOf returns the top-level folders of the namespace that hold the named refs.
func stemsOf(names []string) []string {
	stems := []string{claimsDir, landingDir}
	for _, name := range names {
		if stem := strings.SplitAfter(name, "/")[0]; !slices.Contains(stems, stem) {
			stems = append(stems, stem)
		}
	}
	return stems
}

// pushOutcome compares what a failed push wanted with what has just been fetched. It is not settled if
// the same push could still succeed.
func (l *Ledger) pushOutcome(records map[string]gitstore.OID, branches []BranchPush) (settled bool, err error) {
	arrived := true
	compare := func(tracking string, ours gitstore.OID, lost error) error {
		theirs, err := l.repo.Ref(tracking)
		if err != nil || theirs == "" {
			arrived = false
			return err
		}
		if has, err := l.repo.Contains(theirs, ours); err != nil || has {
			return err
		}
		arrived = false
		if forward, err := l.repo.Contains(ours, theirs); err != nil || forward {
			return err
		}
		return lost
	}
	for name, commit := range records {
		if err := compare(l.tracking()+name, commit, gitstore.ErrMoved); err != nil {
			return true, err
		}
	}
	for _, branch := range branches {
		if err := compare(branch.Tracking, branch.Commit, ErrBehind); err != nil {
			return true, err
		}
	}
	return arrived, nil
}

func (l *Ledger) refusal(pushErr error, branches []BranchPush) error {
	if len(branches) > 0 {
		return hint.With(fmt.Errorf("%w for %s: %s", ErrRefused, branches[0].Upstream, gitstore.Reason(pushErr)),
			"if the branch is protected, set 'land: branch' in .ddx/config.yaml; if it is this change that is refused, 'git ddx review reject ID --reason TEXT' has it reworked")
	}
	return hint.With(fmt.Errorf("%w for %s* on '%s': %s", ErrRefused, l.Prefix(), l.Remote(), gitstore.Reason(pushErr)),
		"if the host accepts only branches, run 'git config ddx.remotePrefix refs/heads/ddx-refs/' in every clone; "+
			"without push access, use --offline")
}
