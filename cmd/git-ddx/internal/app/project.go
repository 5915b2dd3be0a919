// Package app holds the use cases that every front end shares: opening a project, and the checks,
// defaults and order of steps around each change to it. It parses no flags and prints nothing.
//
// A front end opens a [Project] once, and takes a new [Tracker] from it for each request.
package app

import (
	"cmp"
	"context"
	"os"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/server"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Settings are the user's choices for opening a project. The zero value is the default.
type Settings struct {
	// ConfigFile replaces the user's personal config file, and LibraryPath the default library.
	ConfigFile, LibraryPath string
	// Offline keeps changes to claims in this clone until the next sync.
	Offline bool
	// Program is the path of git-ddx, with which a view of the remote is kept fresh, or "" for none.
	Program string
}

// Notifier passes on what a use case has to say besides its result. The text may hold users' words.
type Notifier interface {
	// Warn reports a problem that did not stop the use case.
	Warn(message string)
	// Hint suggests a next step.
	Hint(message string)
}

// Project is a repository that uses git-ddx.
type Project struct {
	Repo   *gitstore.Repo
	Ledger *refs.Ledger
	Queue  *queue.Queue

	settings Settings
	notifier Notifier
}

// Locate returns the folder of the project with a path or a registered name. The default is
// $DDX_PROJECT_ROOT, and then the current folder.
func Locate(pathOrName string) (string, error) {
	dir, err := server.FindHome().Resolve(cmp.Or(pathOrName, os.Getenv("DDX_PROJECT_ROOT")))
	return cmp.Or(dir, "."), err
}

// Open returns the project in a repository, which stays the caller's to close. The error matches
// config.ErrNotInitialised if the repository does not use git-ddx.
func Open(ctx context.Context, repo *gitstore.Repo, settings Settings, notifier Notifier) (*Project, error) {
	if err := config.Initialised(repo.Root); err != nil {
		return nil, err
	}
	ledger, err := refs.Open(ctx, repo, settings.Offline)
	if err == nil && settings.ConfigFile != "" {
		err = ledger.UseConfig(ctx, settings.ConfigFile)
	}
	if err != nil {
		return nil, err
	}
	return &Project{Repo: repo, Ledger: ledger, Queue: queue.New(repo, ledger), settings: settings, notifier: notifier}, nil
}

// Exec returns the project as the packages exec and report take it.
func (p *Project) Exec() run.Project {
	return run.Project{Repo: p.Repo, Ledger: p.Ledger, Queue: p.Queue, ConfigFile: p.settings.ConfigFile, LibraryPath: p.settings.LibraryPath}
}

// LoadConfig reads a repository's config as it is now, and passes on its warnings.
func LoadConfig(repo *gitstore.Repo, settings Settings, notifier Notifier) (*config.Config, error) {
	cfg, err := config.Load(repo.Root, settings.ConfigFile)
	if err != nil {
		return nil, err
	}
	for _, warning := range cfg.Warnings {
		notifier.Warn(warning)
	}
	return cfg, nil
}
