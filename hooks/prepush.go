package hooks

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// VetoError stops a push. Any other error from a hook is only reported.
type VetoError struct{ error }

func (e VetoError) Unwrap() error { return e.error }

// update is one line of the pre-push hook's input.
type update struct {
	commit    gitstore.OID // what is pushed
	remoteRef string
	replaces  gitstore.OID // what the remote has; empty for a new branch
}

func parseUpdates(input string) (updates []update) {
	object := func(hex string) gitstore.OID {
		if strings.Trim(hex, "0") == "" {
			return ""
		}
		return gitstore.OID(hex)
	}
	for line := range strings.Lines(input) {
		// The first field is as the user typed it, and may hold spaces.
		if f := strings.Fields(line); len(f) >= 4 {
			updates = append(updates, update{object(f[len(f)-3]), f[len(f)-2], object(f[len(f)-1])})
		}
	}
	return updates
}

// BeforePush is the pre-push hook. It stops a push that would close somebody else's bead, shares
// claims, and replays git-ddx's own unpushed commits if the remote has moved.
func BeforePush(ctx context.Context, p run.Project, args []string, input string, observer run.Observer) error {
	if len(args) == 0 || args[0] != p.Ledger.Remote() {
		return nil
	}
	updates := parseUpdates(input)
	branches := slices.DeleteFunc(slices.Clone(updates), func(u update) bool {
		return u.commit == "" || p.Ledger.Owns(u.remoteRef) || !strings.HasPrefix(u.remoteRef, "refs/heads/")
	})
	// If the user is pushing our refs, a push of ours would get in the way of theirs.
	sharedByUser := slices.ContainsFunc(updates, func(u update) bool { return p.Ledger.Owns(u.remoteRef) })
	if len(updates) > 0 && len(branches) == 0 {
		return nil
	}
	h := prePush{project: p}
	if err := h.fetch(ctx, branches); err != nil {
		return err
	}
	for _, u := range branches {
		if err := h.checkClosings(u); err != nil {
			return err
		}
	}
	if sharedByUser {
		return nil
	}
	if _, err := p.Ledger.ShareClaims(ctx); err != nil {
		return err
	}
	if h.mayBeRejected {
		return h.replayIfDiverged(ctx, observer)
	}
	return nil
}

type prePush struct {
	project  run.Project
	upstream *gitstore.Upstream
	// mayBeRejected is set if git may be about to reject the checked-out branch for being behind.
	mayBeRejected bool
}

// fetch fetches the claims, and the upstream if it may have moved.
func (h *prePush) fetch(ctx context.Context, branches []update) error {
	branch, err := h.project.Repo.Branch(ctx)
	if err != nil {
		return err
	}
	if h.upstream, err = h.project.Repo.Upstream(branch); err != nil {
		return err
	}
	// Git leaves out a branch that it knows to be behind. It lists one whose remote commit it has
	// never seen. One that it lists though it has seen that commit is either fine or being forced.
	h.mayBeRejected = h.upstream != nil && h.upstream.Remote == h.project.Ledger.Remote() && (len(branches) == 0 ||
		slices.ContainsFunc(branches, func(u update) bool {
			return u.remoteRef == h.upstream.Ref && u.replaces != "" && !h.project.Ledger.Has(u.replaces)
		}))
	if h.mayBeRejected {
		return h.project.Ledger.Fetch(ctx, *h.upstream)
	}
	return h.project.Ledger.Fetch(ctx)
}

// checkClosings vetoes an update that closes a bead which somebody else holds.
func (h *prePush) checkClosings(u update) error {
	me, _ := h.project.Repo.Identity()
	claims, err := h.project.Ledger.Claims(func(bead.ID) bool { return true })
	if err != nil {
		return err
	}
	maps.DeleteFunc(claims, func(_ bead.ID, c refs.Claim) bool { return !c.Live() || c.HeldInPerson(me) })
	before := u.replaces
	if (before == "" || !h.project.Ledger.Has(before)) && h.upstream != nil {
		if before, err = h.project.Repo.Ref(h.upstream.Tracking); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(claims)) {
		item, holder := h.closedAt(u.commit, id), claims[id].Holder()
		if item == nil || h.closedAt(before, id) != nil || item.ClosedVia == string(holder.Token) {
			continue
		}
		return VetoError{hint.With(fmt.Errorf("this push would close '%s', which is held by %s <%s>", id, holder, holder.Email),
			"ask them; or override with 'git ddx bead unclaim --force %s', or with 'git push --no-verify'", id)}
	}
	return nil
}

// closedAt returns a bead if a commit has it closed, and otherwise nil.
func (h *prePush) closedAt(commit gitstore.OID, id bead.ID) *queue.Item {
	if view, err := h.project.Queue.ViewAt(commit); err == nil {
		if item, err := view.Item(id); err == nil && item.State == queue.Closed {
			return item
		}
	}
	return nil
}

// replayIfDiverged deals with a branch that has diverged from its upstream.
func (h *prePush) replayIfDiverged(ctx context.Context, observer run.Observer) error {
	local, localErr := h.project.Repo.Ref("HEAD")
	remote, remoteErr := h.project.Repo.Ref(h.upstream.Tracking)
	if err := errors.Join(localErr, remoteErr); err != nil || local == "" || remote == "" {
		return err
	}
	ahead, aheadErr := h.project.Repo.Contains(local, remote)
	behind, behindErr := h.project.Repo.Contains(remote, local)
	if err := errors.Join(aheadErr, behindErr); err != nil || ahead || behind {
		return err
	}
	if err := exec.Replay(ctx, h.project, observer); err != nil {
		return hint.With(fmt.Errorf("%s has moved, and %w", h.upstream, err), "run 'git ddx sync', then push again")
	}
	// Git would still send the old commit, which the replay has replaced.
	return VetoError{hint.With(fmt.Errorf("%s had moved, so git-ddx replayed its own commits on top of it", h.upstream), "run 'git push' again")}
}
