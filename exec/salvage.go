package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/pool"
	"github.com/git-ddx/git-ddx/refs"
)

// Salvage saves what dead workers left in their worktrees, as [Work] does first. It calls no agent.
func Salvage(ctx context.Context, p Project) error {
	w, err := newWorker(ctx, p, Options{}, unwatched{})
	if err != nil {
		return err
	}
	return w.pool.Abandoned(func(slot *pool.Slot) error { return w.salvage(ctx, slot) })
}

type unwatched struct{}

func (unwatched) Active(Activity)                     {}
func (unwatched) Finished(refs.Result, refs.Progress) {}
func (unwatched) Notice(string)                       {}
