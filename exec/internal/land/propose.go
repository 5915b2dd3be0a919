package land

import (
	"context"
	"errors"
	"fmt"

	"github.com/git-ddx/git-ddx/exec/internal/failure"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs"
)

// propose puts a change, checked on the upstream's tip as it is now, on a branch of its own.
func (b *Base) propose(ctx context.Context, r Request) (Landing, error) {
	c, candidate := r.Change, r.Candidate
	if b.Upstream() != nil && !b.ledger.Online() {
		return Landing{}, failure.External(refs.FaultOffline, errors.New("approved; 'sync' will push its branch"))
	}
	if err := b.commitEdits(ctx, c.Bead); err != nil {
		return Landing{}, err
	}
	tip, _, err := b.Refresh(ctx, Refresh{Settings: c.Checks.Settings})
	if err == nil {
		err = b.confirm(c, r.Tip.Commit, tip.Commit)
	}
	if err == nil && candidate.Onto != tip.Onto {
		if candidate, err = b.Build(ctx, c, tip, false); err == nil {
			err = c.Checks.Check(ctx, candidate.Commit, candidate.Onto)
		}
	}
	if err != nil {
		return Landing{}, err
	}
	landing := Landing{Onto: candidate.Onto}
	if tip.Push {
		landing.Upstream = &tip.Upstream
	}
	err = b.publishing(ctx, func(ctx context.Context) (err error) {
		landing.Landed, err = b.pushBranch(ctx, tip, c, candidate.Commit)
		return err
	})
	return landing, err
}

// pushBranch puts a commit on the branch ddx/<bead>. No branch is ever forced: if that one holds
// an earlier result, the attempt's ID is added to the name.
func (b *Base) pushBranch(ctx context.Context, tip Tip, c Change, commit gitstore.OID) (landed refs.Landed, err error) {
	name := "ddx/" + c.Bead.ID.Encode()
	for _, branch := range []string{name, name + "-" + string(c.Attempt)} {
		landed = refs.Landed{Key: string(c.Attempt), Commit: commit, Branch: branch, Proposed: true}
		if tip.Push {
			to := b.onRemote(branch)
			err = c.Lease.Land(ctx, refs.BranchPush{Upstream: to, Commit: commit}, landed)
		} else if err = c.Lease.Renew(ctx); err == nil {
			if err = b.repo.SwapRef("refs/heads/"+branch, "", commit); err == nil {
				b.notices.Event(fmt.Sprintf("the branch %s was not pushed", branch))
			}
		}
		if !errors.Is(err, refs.ErrBehind) && !errors.Is(err, gitstore.ErrMoved) {
			break
		}
	}
	return landed, err
}

// branchPrefix begins the name of each branch that is made for a request.
const branchPrefix = "ddx/"

// onRemote names a branch on the remote that claims go through.
func (b *Base) onRemote(branch string) gitstore.Upstream {
	remote := b.ledger.Remote()
	return gitstore.Upstream{Remote: remote, Ref: "refs/heads/" + branch, Tracking: "refs/remotes/" + remote + "/" + branch}
}
