package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// canonicalName is how help and hints spell the program in the source.
const canonicalName = "git ddx"

// app is what every command shares: the terminal, the inherited flags and the open repository.
type app struct {
	name     string // as it was invoked
	out, err *ui.Stream
	started  bool // the command line was accepted

	configFile  string
	libraryPath string
	verbose     bool
	color       string
	noPager     bool
	// offline and dir are set by the commands that have --offline and --project.
	offline bool
	dir     string

	repo  *gitstore.Repo
	paged bool
	pager func() // waits for the pager, if one is running
}

func newApp(argv0 string) *app {
	name := filepath.Base(argv0)
	if name == "git-ddx" && os.Getenv("GIT_EXEC_PATH") != "" { // git sets this for the commands it runs
		name = canonicalName
	}
	return &app{name: name, out: ui.NewStream(os.Stdout), err: ui.NewStream(os.Stderr)}
}

// repository opens the repository, whether or not it uses git-ddx yet.
func (a *app) repository(ctx context.Context) (*gitstore.Repo, error) {
	if a.repo != nil {
		return a.repo, nil
	}
	repo, err := gitstore.Open(ctx, cmp.Or(a.dir, "."))
	if err != nil {
		return nil, err
	}
	a.repo, repo.Prompts = repo, a.err.TTY
	return repo, a.followGitSettings(ctx)
}

// project is a repository that uses git-ddx.
type project struct {
	repo   *gitstore.Repo
	ledger *refs.Ledger
	queue  *queue.Queue
}

func (a *app) project(ctx context.Context) (project, error) {
	repo, err := a.repository(ctx)
	if err != nil {
		return project{}, err
	}
	if err := config.Initialised(repo.Root); err != nil {
		return project{}, err
	}
	ledger, err := refs.Open(ctx, repo, a.offline)
	if err != nil {
		return project{}, err
	}
	return project{repo, ledger, queue.New(repo, ledger)}, nil
}

// config reads the project's settings and prints their warnings.
func (a *app) config(repo *gitstore.Repo) (*config.Config, error) {
	cfg, err := config.Load(repo.Root, a.configFile)
	if err != nil {
		return nil, err
	}
	for _, warning := range cfg.Warnings {
		a.warn(warning)
	}
	return cfg, nil
}

func (a *app) close() error {
	if a.repo != nil {
		_ = a.repo.Close()
	}
	if a.pager != nil {
		a.pager()
		return nil // a reader may quit the pager early
	}
	return a.out.Err()
}

// spell names the program, in our own words, as it was invoked.
func (a *app) spell(text string) string { return strings.ReplaceAll(text, canonicalName, a.name) }

// notef prints progress or an outcome on stderr. Its arguments may be users' text.
func (a *app) notef(format string, args ...any) { a.err.Printf("%s\n", ui.Sprintf(format, args...)) }

func (a *app) warn(message string) {
	a.err.Printf("%s %s\n", a.err.Paint(ui.Yellow, "warning:"), ui.Text(message))
}

// hintf suggests a next step, unless the user has asked git for no advice.
func (a *app) hintf(format string, args ...any) {
	if !gitSaysNo(os.Getenv("GIT_ADVICE")) {
		a.err.Printf("%s\n", a.err.Paint(ui.Yellow, "hint: "+a.spell(ui.Sprintf(format, args...))))
	}
}

// fail prints an error and its hint.
func (a *app) fail(err error) {
	a.err.Printf("%s %s\n", a.err.Paint(ui.Red, "error:"), ui.Text(strings.TrimSpace(err.Error())))
	if next := hint.Of(err); next != "" {
		a.hintf("%s", next)
	}
}
