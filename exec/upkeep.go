package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/exchange"
	"github.com/git-ddx/git-ddx/exec/internal/gc"
	"github.com/git-ddx/git-ddx/exec/internal/observe"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/worker"
)

// Sync commits pending beads, brings the base level with its upstream, lands the results that were
// waiting, and exchanges refs/ddx/*. It runs no agent, and never pushes the user's own commits.
// An error means that it could not begin.
func Sync(ctx context.Context, p Project, observer Observer) (Synced, error) {
	w, err := worker.Open(ctx, p, Options{}, observer)
	if err != nil {
		return Synced{}, err
	}
	return exchange.Sync(ctx, w)
}

// Replay puts the checked-out branch's unpushed commits on top of its upstream, if they are all
// git-ddx's own, and pushes nothing. It is for hooks, and so runs nothing that the repository
// configures: a landing that would have to pass its checks again is an error.
func Replay(ctx context.Context, p Project, observer Observer) error {
	w, err := worker.Open(ctx, p, Options{}, observer)
	if err != nil {
		return err
	}
	return exchange.Replay(ctx, w)
}

// GC moves closed beads' records into the archive, here and on the remote, drops their logs and kept
// results once those are older than the retention, and trims the pool to one worktree. It never
// touches what belongs to an open bead. A dry run changes nothing but this clone's copy of the remote.
func GC(ctx context.Context, p Project, dryRun bool, observer Observer) (Collected, error) {
	w, err := worker.Open(ctx, p, Options{}, observer)
	if err != nil {
		return Collected{}, err
	}
	return gc.Collect(ctx, w, dryRun)
}

// Salvage saves what dead workers left in their worktrees, as [Work] does first. It calls no agent.
func Salvage(ctx context.Context, p Project) error {
	w, err := worker.Open(ctx, p, Options{}, observe.Nobody{})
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
