package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/worker"
)

// GC moves closed beads' records into the archive, here and on the remote, drops their logs and kept
// results once those are older than the retention, and trims the pool to one worktree. It never
// touches what belongs to an open bead. A dry run changes nothing but this clone's copy of the remote.
func GC(ctx context.Context, p run.Project, dryRun bool, observer run.Observer) (worker.Collected, error) {
	w, err := open(ctx, p, run.Options{}, observer)
	if err != nil {
		return worker.Collected{}, err
	}
	return worker.GC(ctx, w, dryRun)
}

// Salvage saves what dead workers left in their worktrees, as [Work] does first. It calls no agent.
func Salvage(ctx context.Context, p run.Project) error {
	w, err := worker.Open(ctx, p, run.Options{}, run.Nobody{})
	if err != nil {
		return err
	}
	return w.Recover(ctx)
}

// ReapCommand is the name of a hidden subcommand that must call [Reap] with its arguments. It is
// started when a worker has been killed.
const ReapCommand = proc.ReapCommand

// Reap kills the processes that a dead worker left.
func Reap(worker string, groups ...string) { proc.Reap(worker, groups...) }
