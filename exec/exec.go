// Package exec does the work, in three layers: [Work] picks beads, retries and escalates; [Try] is
// one attempt at one bead; [Run] is one call to an agent. Beside them are a person's commands.
package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/worker"
)

// open returns a worker that reports to observer.
func open(ctx context.Context, p run.Project, o run.Options, observer run.Observer) (*worker.Worker, error) {
	w, err := worker.Open(ctx, p, o, observer)
	if notified, ok := observer.(Notified); ok && err == nil {
		notified.NotifyWith(Notify{p.Repo.Root, w.Settings})
	}
	return w, err
}
