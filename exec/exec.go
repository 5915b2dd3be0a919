// Package exec does the work, in three layers: [Work] picks beads, retries and escalates; [Try] is
// one attempt at one bead; [Run] is one call to an agent. It is the front of the packages in
// exec/internal, which docs/architecture.md describes. Its types are defined here and are not
// aliases, so that apidiff can compare them with those of a release.
package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/project"
	"github.com/git-ddx/git-ddx/exec/internal/worker"
)

// Project is a repository that uses git-ddx, and where its settings are: Repo, Ledger, Queue,
// ConfigFile and LibraryPath.
type Project project.Project

// Options steer a run, as the flags of 'git ddx work' do. The zero value drains the queue, one bead
// at a time, at any cost.
type Options project.Options

// open returns a worker that reports to observer.
func open(ctx context.Context, p Project, o Options, observer Observer) (*worker.Worker, error) {
	w, err := worker.Open(ctx, project.Project(p), project.Options(o), relay{observer})
	if notified, ok := observer.(Notified); ok && err == nil {
		notified.NotifyWith(Notify{p.Repo.Root, w.Settings})
	}
	return w, err
}

// convert applies a function to each member of a list. An empty list stays an empty JSON array.
func convert[From, To any](list []From, each func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, member := range list {
		converted[i] = each(member)
	}
	return converted
}
