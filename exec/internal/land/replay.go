package land

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Bench is where commits are replayed, and landings checked again.
type Bench interface {
	// Worktree returns a clean worktree at a commit.
	Worktree(ctx context.Context, at gitstore.OID) (*gitstore.Worktree, error)
	// Check runs the checks, and the bead's own, on the commit that the worktree is at. It returns
	// what failed, or "".
	Check(ctx context.Context, commit gitstore.OID, b *bead.Bead) (failure string, err error)
	// Dropped records that a landing was taken off the branch, and returns the ref that keeps it.
	Dropped(ctx context.Context, landing Landing, status refs.Status, fault refs.Fault, reason string) (string, error)
}

// Landing is a commit that an attempt landed.
type Landing struct {
	gitstore.Commit
	Bead    *bead.Bead
	Attempt refs.AttemptID
}

// ObstacleError is a reason for which unpushed commits must be left as they are.
type ObstacleError struct{ Reason string }

func (e *ObstacleError) Error() string { return e.Reason }

// replay puts the base's unpushed commits on top of its upstream.
type replay struct {
	*Base
	bench Bench
	local gitstore.OID
	onto  gitstore.OID // the new tip so far

	kept, replayed int
	dropped        []Dropped
	moved          map[bead.ID]refs.Landed
}

func (r *replay) run(ctx context.Context, unpushed []gitstore.Commit, diverged bool) error {
	landings, rivals, err := r.landings(unpushed)
	if err != nil {
		return err
	}
	if !diverged && len(rivals) == 0 {
		r.onto, r.kept = r.local, len(unpushed)
		return nil
	}
	type loss struct {
		Landing
		outcome
	}
	var losses []loss
	r.moved = map[bead.ID]refs.Landed{}
	for _, c := range unpushed {
		result, err := r.pick(ctx, c, landings[c.ID], rivals[c.ID])
		if err != nil {
			return err
		}
		if result.reason != "" {
			losses = append(losses, loss{*landings[c.ID], result})
		}
	}
	// A dropped landing is pinned before the branch lets go of it.
	for _, l := range losses {
		if _, err := r.ledger.Pin(l.Bead.ID, l.Attempt, l.ID); err != nil && !errors.Is(err, gitstore.ErrMoved) {
			return err
		}
	}
	var busy *gitstore.BusyError
	if err := r.repo.MoveBranch(ctx, r.Branch, r.local, r.onto); errors.As(err, &busy) {
		return &ObstacleError{busy.Reason}
	} else if err != nil {
		return err
	}
	for _, l := range losses {
		ref, err := r.bench.Dropped(ctx, l.Landing, l.status, l.fault, l.reason)
		if err != nil {
			return err
		}
		r.dropped = append(r.dropped, Dropped{l.Bead.ID, l.reason, ref})
	}
	return r.renameLandings(ctx)
}

// landings picks out the commits that still close a bead, and says of each who else has that bead.
func (r *replay) landings(unpushed []gitstore.Commit) (map[gitstore.OID]*Landing, map[gitstore.OID]string, error) {
	landings, rivals := map[gitstore.OID]*Landing{}, map[gitstore.OID]string{}
	var view *queue.View
	for _, c := range unpushed {
		attempt, ids := queue.AttemptOf(c.Message), queue.Closes(c.Message)
		if attempt == "" || len(ids) != 1 {
			continue
		}
		var err error
		if view == nil {
			if view, err = r.queue.ViewAt(r.local); err != nil {
				return nil, nil, err
			}
		}
		b, err := view.Load(ids[0])
		if err != nil || b.ClosedVia != string(attempt) { // since reopened or reverted, by commits that need this one
			continue
		}
		landings[c.ID] = &Landing{c, b, attempt}
		switch claim, err := r.ledger.Claim(b.ID); {
		case err != nil:
			return nil, nil, err
		case claim.Live && claim.Holder.Token != attempt:
			rivals[c.ID] = "the bead is held by " + claim.Holder.String()
		case claim.Landed != nil && claim.Landed.Key != string(attempt) && !slices.Contains(b.Reopened, claim.Landed.Key) &&
			!slices.ContainsFunc(view.Closings(b.ID), func(c queue.Closing) bool { return c.Key == claim.Landed.Key }):
			rivals[c.ID] = "the bead was landed first from another clone"
		}
	}
	return landings, rivals, nil
}

// outcome says why a landing was left out. It is empty for a commit that was kept or was not needed.
type outcome struct {
	status refs.Status
	fault  refs.Fault
	reason string
}

// pick adds one commit to the new tip. landing is nil for any other kind of commit.
func (r *replay) pick(ctx context.Context, c gitstore.Commit, landing *Landing, rival string) (outcome, error) {
	if len(c.Parents) != 1 {
		return outcome{}, &ObstacleError{"there is a merge among the unpushed commits; run 'git pull'"}
	}
	if landing != nil {
		arrived, obsolete, err := r.standing(landing)
		switch {
		case err != nil || arrived:
			return outcome{}, err
		case obsolete != "":
			return outcome{refs.LandConflict, refs.FaultSuperseded, obsolete}, nil
		case rival != "":
			return outcome{refs.LandConflict, refs.FaultClaimLost, rival}, nil
		}
	}
	if c.Parents[0] == r.onto {
		r.onto = c.ID
		r.kept++
		return outcome{}, nil
	}

	next, err := r.rebase(ctx, c)
	var conflict *gitstore.ConflictError
	switch {
	case errors.As(err, &conflict) && landing != nil:
		return outcome{status: refs.LandConflict, reason: conflict.Error()}, nil
	case errors.As(err, &conflict):
		return outcome{}, &ObstacleError{fmt.Sprintf("commit %s has a %v; run 'git pull --rebase' and resolve it", c.ID.Short(), conflict)}
	case err != nil || next == "":
		return outcome{}, err
	case landing != nil:
		if failure, err := r.bench.Check(ctx, next, landing.Bead); err != nil || failure != "" {
			return outcome{status: refs.CheckFailed, reason: failure}, err
		}
		r.moved[landing.Bead.ID] = refs.Landed{Key: string(landing.Attempt), Commit: next, Branch: r.Branch}
	}
	r.onto = next
	r.kept++
	r.replayed++
	return outcome{}, nil
}

// standing reports whether the new tip has this very landing already, or else why it cannot take it.
func (r *replay) standing(landing *Landing) (arrived bool, obsolete string, err error) {
	view, err := r.queue.ViewAt(r.onto)
	if err != nil {
		return false, "", err
	}
	arrived = slices.ContainsFunc(view.Closings(landing.Bead.ID), func(c queue.Closing) bool { return c.Key == string(landing.Attempt) })
	switch item, err := view.Item(landing.Bead.ID); {
	case errors.Is(err, bead.ErrNotFound):
		obsolete = "the bead has been deleted"
	case err != nil:
		return false, "", &ObstacleError{err.Error()}
	case item.State == queue.Closed:
		obsolete = "the bead was closed first on " + r.Upstream.String()
	case len(item.HeldBy) > 0:
		obsolete = fmt.Sprintf("it builds on %s, which has not landed", item.HeldBy[0])
	}
	return arrived, obsolete, nil
}

// rebase returns the commit as it is on the new tip, or "" if the tip has its change already.
func (r *replay) rebase(ctx context.Context, c gitstore.Commit) (gitstore.OID, error) {
	worktree, err := r.bench.Worktree(ctx, r.onto)
	if err != nil {
		return "", err
	}
	if err := worktree.Apply(ctx, c.ID); err != nil {
		return "", err
	}
	tree, err := worktree.IndexTree(ctx)
	if err != nil {
		return "", err
	}
	parent, err := r.repo.ReadCommit(r.onto)
	if err != nil {
		return "", err
	}
	// A commit that was empty all along, such as one that only says "Closes:", stays.
	if changes, err := r.repo.ChangesIn(c); err != nil || tree == parent.Tree && len(changes) > 0 {
		return "", err
	}
	return worktree.Recommit(ctx, c.ID)
}

// renameLandings tells the claims of replayed landings their new commits.
func (r *replay) renameLandings(ctx context.Context) error {
	for id, landed := range r.moved {
		_, err := r.ledger.UpdateHere(ctx, id, func(c *refs.Claim) error {
			if c.Landed == nil || c.Landed.Key != landed.Key {
				return refs.ErrUnchanged
			}
			c.Landed = &landed
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
