package land

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
)

// pushTimeout bounds a landing's push, the user's pre-push hook included.
const pushTimeout = 30 * time.Minute

// errRace reports a landing that lost a race, and must be built again on the new tip.
var errRace = errors.New("the base has moved")

// submission is a commit, on a Tip's Onto, that has passed.
type submission struct {
	Bead    bead.ID
	Attempt refs.AttemptID
	Commit  gitstore.OID
	Lease   *refs.Lease
}

// publish puts a commit where the mode says. If tip.Push is set, its claim is released in the same
// push. The errors to expect are errRace, refs.ErrLost, a *gitstore.BusyError and the remote's.
func (b *Base) publish(ctx context.Context, mode config.Land, tip Tip, c submission) (refs.Landed, error) {
	unlock, err := b.lock(ctx)
	if err != nil {
		return refs.Landed{}, err
	}
	defer unlock()
	// An interrupt now would only leave the outcome unknown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pushTimeout)
	defer cancel()

	landed := refs.Landed{Key: string(c.Attempt), Commit: c.Commit, Branch: b.Branch}
	switch {
	case mode == config.LandBranch:
		return b.propose(ctx, tip, c)
	case tip.Push:
		err = b.push(ctx, tip, c, landed)
	default:
		if err = c.Lease.Renew(ctx); err == nil { // the fence
			err = b.repo.MoveBranch(ctx, b.Branch, tip.Onto, c.Commit)
		}
	}
	if errors.Is(err, refs.ErrBehind) || errors.Is(err, gitstore.ErrMoved) {
		return landed, errRace
	}
	return landed, err
}

func (b *Base) push(ctx context.Context, tip Tip, c submission, landed refs.Landed) error {
	if err := c.Lease.Land(ctx, refs.BranchPush{Upstream: tip.Upstream, Commit: c.Commit}, landed); err != nil {
		return err
	}
	// It has landed. If the local branch cannot follow now, the next refresh sees to it.
	if local, err := b.Local(); err == nil {
		if forward, _ := b.repo.Contains(c.Commit, local); forward {
			_, _ = b.follow(ctx, tip.Upstream, local, c.Commit)
		}
	}
	return nil
}

// propose puts the candidate on the branch ddx/<bead>. No branch is ever forced: if that one holds
// an earlier result, the attempt's ID is added to the name.
func (b *Base) propose(ctx context.Context, tip Tip, c submission) (landed refs.Landed, err error) {
	name := "ddx/" + c.Bead.Encode()
	for _, branch := range []string{name, name + "-" + string(c.Attempt)} {
		landed = refs.Landed{Key: string(c.Attempt), Commit: c.Commit, Branch: branch, Proposed: true}
		if tip.Push {
			to := gitstore.Upstream{Remote: tip.Upstream.Remote, Ref: "refs/heads/" + branch, Tracking: "refs/remotes/" + tip.Upstream.Remote + "/" + branch}
			err = c.Lease.Land(ctx, refs.BranchPush{Upstream: to, Commit: c.Commit}, landed)
		} else if err = c.Lease.Renew(ctx); err == nil {
			if err = b.repo.SwapRef("refs/heads/"+branch, "", c.Commit); err == nil {
				b.notices.Event(fmt.Sprintf("the branch %s was not pushed", branch))
			}
		}
		if !errors.Is(err, refs.ErrBehind) && !errors.Is(err, gitstore.ErrMoved) {
			break
		}
	}
	return landed, err
}
