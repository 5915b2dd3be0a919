package land

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// land lands the results at the head of the queue, as one commit each and in one move of the base.
// It returns how long to wait before the next round.
func (l *lander) land(ctx context.Context, v view, batch []place) (time.Duration, error) {
	if l.oneByOne {
		batch = batch[:1]
	}
	landings := make([]Landing, len(batch))
	move := v.tip.moveOf(l.base.Branch)
	var attempts []life.AttemptID
	parent := v.tip.Onto
	for i, p := range batch {
		var err error
		if landings[i], err = l.finalCommit(p, v.tip, parent); err != nil {
			l.end(p.entry, verdict{err: err})
			return 0, nil
		}
		lease := p.entry.Change.Lease
		move.closes(lease, life.Published{Token: lease.Token, Landing: landings[i].Landing})
		attempts, parent = append(attempts, lease.Token), landings[i].Commit
		// Those behind a result that changes the rules are judged again.
		if l.base.settings.Unchanged(ctx, p.entry.Change.Checks.Settings, parent) != nil {
			batch = batch[:i+1]
			break
		}
	}
	if last := batch[len(batch)-1].entry; last.RenewAhead {
		last.Change.Checks.Workspace.RenewAhead(last.ctx, parent)
	}
	move.to, move.changes = parent, append(move.changes, v.queue.Jump(batch[0].entry.Worker, attempts)...)
	if err := l.base.locked(ctx, func() error { return l.base.publish(ctx, move) }); err != nil {
		return l.afterRefusal(ctx, batch, err)
	}
	l.window, l.lost, l.landed = l.window.Landed(len(batch)), 0, parent
	for i, p := range batch {
		l.end(p.entry, verdict{landing: landings[i]})
	}
	return 0, nil
}

// finalCommit returns a result as it lands on a parent: with the tree that was checked, and the message
// that the user's hooks accepted.
func (l *lander) finalCommit(p place, tip Tip, parent gitstore.OID) (landing Landing, err error) {
	e := p.entry
	landing = Landing{Landing: life.Landing{Key: string(e.Change.Attempt), Commit: e.commit.ID, Branch: l.base.Branch}, Onto: parent}
	landing.Made = e.Round.Made()
	if tip.Push {
		landing.Upstream = &tip.Upstream
	}
	if proof := e.proof(l.base.repo, p.now); proof.code != p.now.code && e.Change.Checks.HasCommands() {
		landing.PassedOn = proof.Onto
	}
	if e.commit.Tree != p.now.tree || !slices.Equal(e.commit.Parents, []gitstore.OID{parent}) {
		landing.Commit, err = l.base.repo.Rewrite(e.ctx, e.commit, p.now.tree, parent)
	}
	return landing, errors.Join(err, context.Cause(e.ctx))
}

// afterRefusal deals with a batch that did not land.
func (l *lander) afterRefusal(ctx context.Context, batch []place, err error) (time.Duration, error) {
	first := batch[0].entry
	busy := errors.As(err, new(*gitstore.BusyError))
	switch {
	case isRace(err) || errors.Is(err, life.ErrLost) || ctx.Err() != nil:
		return 0, err
	case errors.Is(err, gitstore.ErrLocked) && first.lockedOut < WaitForUser().Tries:
		for _, p := range batch {
			p.entry.lockedOut++
		}
		return WaitForUser().Delay(first.lockedOut), nil
	case busy: // perhaps only a bead's file is in the way
		if committed, commitErr := l.base.CommitPending(ctx); commitErr == nil && len(committed) > 0 {
			return 0, nil
		}
	}
	l.oneByOne = len(batch) > 1 && (busy || errors.Is(err, refs.ErrRefused))
	if !l.oneByOne {
		for _, p := range batch {
			l.end(p.entry, verdict{err: err})
		}
	}
	return 0, nil
}
