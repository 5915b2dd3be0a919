package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// landingCommit is a commit that an attempt landed.
type landingCommit struct {
	gitstore.Commit
	Bead    *bead.Bead
	Attempt life.AttemptID
}

// obstacleError is a reason for which unpushed commits must be left as they are.
type obstacleError struct{ reason string }

func (e *obstacleError) Error() string { return e.reason }

// replay puts the base's unpushed commits on top of its upstream.
type replay struct {
	base      *Base
	settings  *run.Settings
	workspace *workspace.Workspace // taken on first use
	upstream  gitstore.Upstream
	local     gitstore.OID
	onto      gitstore.OID // the new tip so far

	kept, rebased int
	dropped       []Dropped
	// changes are what the claims are told of the landings that were rebased or dropped.
	changes []refs.Change
}

func (r *replay) run(ctx context.Context, unpushed []gitstore.Commit, diverged bool) error {
	defer func() {
		if r.workspace != nil {
			r.workspace.Release()
		}
	}()
	landings, rivals, err := r.landings(unpushed)
	if err != nil {
		return err
	}
	if !diverged && len(rivals) == 0 {
		r.onto, r.kept = r.local, len(unpushed)
		return nil
	}
	type loss struct {
		landingCommit
		rejection
	}
	var losses []loss
	for _, c := range unpushed {
		result, err := r.pick(ctx, c, landings[c.ID], rivals[c.ID])
		if err != nil {
			return err
		}
		if result.reason != "" {
			losses = append(losses, loss{*landings[c.ID], result})
		}
	}
	var results []refs.Result
	for _, l := range losses {
		result, err := r.drop(l.landingCommit, l.rejection)
		if err != nil {
			return err
		}
		results = append(results, result)
	}
	err = r.base.publish(ctx, move{branch: r.base.Branch, from: r.local, to: r.onto, changes: r.changes})
	if busy, ok := errors.AsType[*gitstore.BusyError](err); ok {
		return &obstacleError{busy.Reason}
	} else if err != nil {
		return err
	}
	for i, result := range results {
		r.dropped = append(r.dropped, Dropped{result.BeadID, losses[i].reason, result.PreserveRef})
		err = errors.Join(err, r.base.store.Record(ctx, r.settings, "", result, ""))
	}
	return err
}

// landings picks out the commits that still close a bead, and says of each who else has that bead.
func (r *replay) landings(unpushed []gitstore.Commit) (map[gitstore.OID]*landingCommit, map[gitstore.OID]string, error) {
	landings, rivals := map[gitstore.OID]*landingCommit{}, map[gitstore.OID]string{}
	var view *queue.View
	for _, c := range unpushed {
		attempt, ids := queue.AttemptOf(c.Message), queue.Closes(c.Message)
		if attempt == "" || len(ids) != 1 {
			continue
		}
		var err error
		if view == nil {
			if view, err = r.base.queue.ViewAt(r.local); err != nil {
				return nil, nil, err
			}
		}
		b, err := view.Load(ids[0])
		if err != nil || b.ClosedVia != string(attempt) { // since reopened or reverted, by commits that need this one
			continue
		}
		landings[c.ID] = &landingCommit{c, b, attempt}
		switch claim, err := r.base.ledger.Claim(b.ID); {
		case err != nil:
			return nil, nil, err
		case claim.Live() && claim.Holder().Token != attempt:
			rivals[c.ID] = "the bead is held by " + claim.Holder().String()
		case claim.Landing() != nil && claim.Landing().Key != string(attempt) && !slices.Contains(b.Reopened, claim.Landing().Key) &&
			!slices.ContainsFunc(view.Closings(b.ID), func(c queue.Closing) bool { return c.Key == claim.Landing().Key }):
			rivals[c.ID] = "the bead was landed first from another clone"
		}
	}
	return landings, rivals, nil
}

// rejection says why a landing was left out. It is empty for a commit that was kept or was not needed.
type rejection struct {
	status refs.Status
	fault  refs.Fault
	reason string
}

// pick adds one commit to the new tip. landing is nil for any other kind of commit.
func (r *replay) pick(ctx context.Context, c gitstore.Commit, landing *landingCommit, rival string) (rejection, error) {
	if len(c.Parents) != 1 {
		return rejection{}, &obstacleError{"there is a merge among the unpushed commits; run 'git pull'"}
	}
	if landing != nil {
		arrived, obsolete, err := r.standing(landing)
		switch {
		case err != nil || arrived:
			return rejection{}, err
		case obsolete != "":
			return rejection{refs.LandConflict, refs.FaultSuperseded, obsolete}, nil
		case rival != "":
			return rejection{refs.LandConflict, refs.FaultClaimLost, rival}, nil
		}
	}
	if c.Parents[0] == r.onto {
		r.onto = c.ID
		r.kept++
		return rejection{}, nil
	}

	next, err := r.rebase(ctx, c)
	var conflict *gitstore.ConflictError
	switch {
	case errors.As(err, &conflict) && landing != nil:
		return rejection{status: refs.LandConflict, reason: conflict.Error()}, nil
	case errors.As(err, &conflict):
		return rejection{}, &obstacleError{fmt.Sprintf("commit %s has a %v; run 'git pull --rebase' and resolve it", c.ID.Short(), conflict)}
	case err != nil || next == "":
		return rejection{}, err
	case landing != nil:
		if failed, err := r.recheck(ctx, next, landing); err != nil || failed != "" {
			return rejection{status: refs.CheckFailed, reason: failed}, err
		}
		rebased := life.Landing{Key: string(landing.Attempt), Commit: next, Branch: r.base.Branch}
		r.changes = append(r.changes, refs.On(landing.Bead.ID, life.Rebased{To: rebased}))
	}
	r.onto = next
	r.kept++
	r.rebased++
	return rejection{}, nil
}

// standing reports whether the new tip has this very landing already, or else why it cannot take it.
func (r *replay) standing(landing *landingCommit) (arrived bool, obsolete string, err error) {
	view, err := r.base.queue.ViewAt(r.onto)
	if err != nil {
		return false, "", err
	}
	arrived = slices.ContainsFunc(view.Closings(landing.Bead.ID), func(c queue.Closing) bool { return c.Key == string(landing.Attempt) })
	switch item, err := view.Item(landing.Bead.ID); {
	case errors.Is(err, bead.ErrNotFound):
		obsolete = "the bead has been deleted"
	case err != nil:
		return false, "", &obstacleError{err.Error()}
	case item.State == queue.Closed:
		obsolete = "the bead was closed first on " + r.upstream.String()
	case len(item.HeldBy) > 0:
		obsolete = fmt.Sprintf("it builds on %s, which has not landed", item.HeldBy[0])
	}
	return arrived, obsolete, nil
}

// rebase returns the commit as it is on the new tip, or "" if the tip has its change already.
func (r *replay) rebase(ctx context.Context, c gitstore.Commit) (gitstore.OID, error) {
	if r.workspace == nil {
		var err error
		if r.workspace, err = r.base.store.TakeWorkspace(ctx, r.settings, r.onto); err != nil {
			return "", err
		}
	}
	if err := r.workspace.Restage(ctx, r.onto, c.ID); err != nil {
		return "", err
	}
	tree, err := r.workspace.IndexTree(ctx)
	if err != nil {
		return "", err
	}
	parent, err := r.base.repo.ReadCommit(r.onto)
	if err != nil {
		return "", err
	}
	// A commit that was empty all along, such as one that only says "Closes:", stays.
	if changes, err := r.base.repo.ChangesIn(c); err != nil || tree == parent.Tree && len(changes) > 0 {
		return "", err
	}
	return r.workspace.Recommit(ctx, c.ID)
}

// recheck judges a landing that has just been rebased by the rules of the new tip. It returns what failed, or "".
func (r *replay) recheck(ctx context.Context, commit gitstore.OID, landing *landingCommit) (string, error) {
	then, thenErr := r.base.settings.At(ctx, landing.Parents[0])
	now, nowErr := r.base.settings.At(ctx, r.onto)
	changes, changesErr := change.ChangesIn(r.base.repo, commit)
	if err := cmp.Or(thenErr, nowErr, changesErr); err != nil {
		return "", &obstacleError{err.Error()}
	}
	if now.Config.AsksMoreReview(then.Config, codePaths(changes)) {
		return "the branch's rules now ask for a review that it has not had", nil
	}
	runner := gate.Runner{
		Repo: r.base.repo, Memory: r.base.checks, Settings: now, Workspace: r.workspace, Bead: landing.Bead,
		Output: io.Discard, Doing: func(string) {},
	}
	if !runner.HasCommands() {
		return "", nil
	}
	if !r.base.store.Workspaces.Started() { // in a hook, which must run nothing that the repository configures
		return "", &obstacleError{"the landing of " + string(landing.Bead.ID) + " must pass its checks again"}
	}
	_, err := runner.Judge(ctx, gate.Subject{Commit: commit, Base: r.onto})
	if f := run.FailureIn(err); f != nil && f.RedBase != nil {
		return "", &obstacleError{"the checks fail there: " + f.RedBase.Cause}
	} else if f != nil && f.Fault == "" {
		return f.Error(), nil
	}
	return "", err
}

// drop pins a landing before the branch lets go of it, and has its bead freed. It returns what is to be added to
// the bead's story, since the record of the landing itself cannot change.
func (r *replay) drop(landing landingCommit, why rejection) (refs.Result, error) {
	id := landing.Bead.ID
	ref, err := r.base.ledger.Pin(id, landing.Attempt, landing.ID)
	if err != nil && !errors.Is(err, gitstore.ErrMoved) {
		return refs.Result{}, err
	}
	result, err := r.base.store.Event(landing.Bead, why.status, "taken off "+r.base.Branch+" again: "+why.reason)
	result.Fault, result.Resumed, result.PreserveRef = why.fault, landing.Attempt, ref
	result.BaseRev, result.ResultRev = landing.Parents[0], landing.ID
	r.changes = append(r.changes, refs.On(id, life.Unlanded{
		Key: string(landing.Attempt), Ending: new(result.Ending()), Rules: r.settings.Rules(),
		// The commit holds the closing line too, so it is shown to the next agent and never applied.
		Kept: &life.Kept{Attempt: landing.Attempt, Commit: landing.ID, Stage: life.Conflicted},
	}))
	return result, err
}
