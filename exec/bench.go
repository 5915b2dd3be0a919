package exec

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/policy"
	"github.com/git-ddx/git-ddx/exec/internal/pool"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
)

// bench is the land.Bench of a worker.
type bench struct {
	*worker
	slot *pool.Slot // taken on first use, if none was given
}

func (b *bench) workshop() workshop {
	return workshop{worker: b.worker, settings: b.settings.Load(), slot: b.slot, doing: func(string) {}}
}

func (b *bench) Worktree(ctx context.Context, at gitstore.OID) (_ *gitstore.Worktree, err error) {
	if b.slot == nil {
		if b.slot, err = b.takeSlot(ctx, at); err != nil {
			return nil, err
		}
	}
	return b.slot.Worktree, b.slot.Renew(ctx, at)
}

func (b *bench) Check(ctx context.Context, commit gitstore.OID, of *bead.Bead) (string, error) {
	shop := b.workshop()
	commands := checksFor(shop.settings, of)
	if len(commands) == 0 {
		return "", nil
	}
	if b.procs == nil { // in a hook, which must run nothing that the repository configures
		return "", &land.ObstacleError{Reason: "the landing of " + string(of.ID) + " must pass its checks again"}
	}
	shop.env = []string{"DDX_BEAD_ID=" + string(of.ID)}
	_, err := shop.furnish(ctx)
	if err = shop.blameSetup(ctx, err, commit+"^"); err == nil {
		err = shop.check(ctx, commit, commands)
	}
	var end *ending
	if errors.As(err, &end) && end.fault == "" {
		return end.Error(), nil
	}
	return "", err
}

// Dropped adds an event to the bead's story, since the record of the landing itself cannot change,
// and frees the bead if nobody else has it.
func (b *bench) Dropped(ctx context.Context, landing land.Landing, status refs.Status, fault refs.Fault, reason string) (string, error) {
	s := b.settings.Load()
	result, err := b.event(landing.Bead, status, "taken off "+b.base.Branch+" again: "+reason)
	if err != nil {
		return "", err
	}
	result.Fault, result.Resumed, result.BaseRev, result.ResultRev = fault, landing.Attempt, landing.Parents[0], landing.ID
	result.PreserveRef = refs.IterationRef(landing.Bead.ID, landing.Attempt)
	if err := b.record(ctx, s, "", result, ""); err != nil {
		return "", err
	}
	_, err = b.Ledger.Update(ctx, landing.Bead.ID, func(c *refs.Claim) error {
		if c.Landed == nil || c.Landed.Key != string(landing.Attempt) {
			return refs.ErrUnchanged
		}
		c.Progress = policy.Next(c.Progress, policy.Outcome{Result: result, Setback: result.Detail}, s.rules(), time.Now())
		// The commit holds the closing line too, so it is shown to the next agent and never applied.
		c.Kept = &refs.Kept{Attempt: landing.Attempt, Commit: landing.ID, Stage: refs.Conflicted}
		return nil
	})
	if errors.Is(err, refs.ErrUnshared) {
		err = nil
	}
	return result.PreserveRef, err
}

// event returns the record of something that happened to a bead without an agent.
func (p Project) event(b *bead.Bead, status refs.Status, detail string) (refs.Result, error) {
	who, err := p.Repo.Identity()
	host, _ := os.Hostname()
	return refs.Result{
		Version: refs.Version, BeadID: b.ID, AttemptID: refs.NewAttemptID(), Title: b.Title, Status: status, Detail: detail,
		By: who.Name, Host: host, StartedAt: time.Now().UTC(),
	}, err
}
