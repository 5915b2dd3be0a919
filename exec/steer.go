package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/project"
	"github.com/git-ddx/git-ddx/exec/internal/steer"
)

// Stopped is what [Stop] did.
type Stopped steer.Stopped

// Taken is a bead that a person has taken over.
type Taken steer.Taken

// Undone is what [Undo] did.
type Undone steer.Undone

// Stop ends the attempt at the bead that a user means by typed, if there is one, keeps its work and
// blocks the bead. It waits for an attempt in this clone to end. The reason is optional.
func Stop(ctx context.Context, p Project, typed, reason string, observer Observer) (Stopped, error) {
	stopped, err := steer.Stop(ctx, project.Project(p), typed, reason, observer.Notice)
	return Stopped(stopped), err
}

// Take stops any attempt at a bead, claims it for the user, and makes them a worktree in dir with the
// last result uncommitted. If dir is empty, the worktree is beside the checkout.
func Take(ctx context.Context, p Project, typed, dir string, observer Observer) (Taken, error) {
	w, err := open(ctx, p, Options{}, observer)
	if err != nil {
		return Taken{}, err
	}
	taken, err := steer.Take(ctx, w, typed, dir)
	return Taken(taken), err
}

// Undo reverts a bead's landing and blocks the bead, in one commit that goes as far as a landing would.
func Undo(ctx context.Context, p Project, typed, reason string, observer Observer) (Undone, error) {
	w, err := open(ctx, p, Options{}, observer)
	if err != nil {
		return Undone{}, err
	}
	undone, err := steer.Undo(ctx, w, typed, reason)
	return Undone(undone), err
}
