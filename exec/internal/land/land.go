package land

import (
	"context"
	"errors"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/failure"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
)

// Request asks for a change to be landed.
type Request struct {
	Change Change
	// Candidate has passed the checks, and Tip is what it was built on.
	Candidate Candidate
	Tip       Tip
	Worker    refs.WorkerID
	// RenewAhead says that the workspace's next user will probably start from this landing.
	RenewAhead bool
}

// Landing is a change that has landed.
type Landing struct {
	refs.Landed
	Onto gitstore.OID
	// Upstream is where it was pushed, together with the release of its claim. It is nil if it was not.
	Upstream *gitstore.Upstream
}

// Land lands a change. Each time the base turns out to have moved, the change is built on the new
// tip and checked again.
func (b *Base) Land(ctx context.Context, r Request) (Landing, error) {
	c, tip, candidate := r.Change, r.Tip, r.Candidate
	mode := c.Checks.Settings.Config.Land
	if mode == config.LandBranch && b.Upstream() != nil && !b.ledger.Online() {
		return Landing{}, failure.External(refs.FaultOffline, errors.New("approved; 'sync' will push its branch"))
	}
	turn, err := b.Queue(ctx, r.Worker, c.Attempt)
	if err != nil {
		return Landing{}, err
	}
	defer turn.Done(ctx)
	for locked := 0; ; {
		if tip, err = b.catchUp(ctx, c, tip); err != nil {
			return Landing{}, err
		}
		if ours, err := turn.Ours(ctx, tip); err != nil {
			return Landing{}, err
		} else if !ours {
			continue
		}
		if candidate.Onto != tip.Onto {
			if candidate, err = b.rebuild(ctx, c, tip); err != nil {
				return Landing{}, err
			}
		}
		if err := context.Cause(ctx); err != nil {
			return Landing{}, err
		}
		if r.RenewAhead {
			c.Checks.Workspace.RenewAhead(ctx, candidate.Commit)
		}
		landed, err := b.publish(ctx, mode, tip, submission{c.Bead.ID, c.Attempt, candidate.Commit, c.Lease})
		switch {
		case err == nil && tip.Push:
			return Landing{landed, candidate.Onto, &tip.Upstream}, nil
		case err == nil:
			return Landing{landed, candidate.Onto, nil}, nil
		case errors.Is(err, errRace):
			err = turn.Lost(ctx)
		case errors.Is(err, gitstore.ErrLocked) && locked < WaitForUser().Tries:
			locked++
			err = retry.Sleep(ctx, WaitForUser().Delay(locked))
		case errors.As(err, new(*gitstore.BusyError)): // perhaps only a bead's file is in the way
			if committed, commitErr := b.CommitPending(ctx); commitErr == nil && len(committed) > 0 {
				err = nil
			}
		}
		if err != nil {
			return Landing{}, err
		}
	}
}

// WaitForUser is how long to wait, about half a minute, for a git command of the user's that holds their checkout.
func WaitForUser() retry.Policy {
	return retry.Policy{First: 50 * time.Millisecond, Max: time.Second, Tries: 45}
}

func (b *Base) rebuild(ctx context.Context, c Change, tip Tip) (Candidate, error) {
	candidate, err := b.Build(ctx, c, tip, false)
	if err != nil {
		return Candidate{}, err
	}
	return candidate, c.Checks.Check(ctx, candidate.Commit, candidate.Onto)
}

// catchUp returns where the base is now, and makes sure that the bead still wants the change.
func (b *Base) catchUp(ctx context.Context, c Change, last Tip) (Tip, error) {
	if b.editedInCheckout(c.Bead) {
		if _, err := b.CommitPending(ctx); err != nil {
			return Tip{}, err
		}
	}
	tip, _, err := b.Refresh(ctx, Refresh{Settings: c.Checks.Settings, Workspace: c.Checks.Workspace})
	if err != nil {
		return Tip{}, err
	}
	if err := c.Lease.Held(); err != nil || tip == last {
		return tip, err
	}
	return tip, b.stillWanted(c.Bead, tip.Commit)
}
