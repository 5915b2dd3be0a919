package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// canonicalName is how help and hints spell the program in the source.
const canonicalName = "git ddx"

// cli is what every command shares: the terminal, the inherited flags and the open repository.
type cli struct {
	name     string // as it was invoked
	out, err *ui.Stream
	started  bool // the command line was accepted

	settings app.Settings
	verbose  bool
	color    string
	noPager  bool
	// dir is set by the commands that have --project.
	dir string

	repo  *gitstore.Repo
	paged bool
	pager func() // waits for the pager, if one is running
}

func newCLI(argv0 string) *cli {
	name := filepath.Base(argv0)
	if name == "git-ddx" && os.Getenv("GIT_EXEC_PATH") != "" { // git sets this for the commands it runs
		name = canonicalName
	}
	program, _ := os.Executable() // without it, nothing is fetched unasked
	return &cli{name: name, settings: app.Settings{Program: program}, out: ui.NewStream(os.Stdout), err: ui.NewStream(os.Stderr)}
}

// repository opens the repository, whether or not it uses git-ddx yet.
func (c *cli) repository(ctx context.Context) (*gitstore.Repo, error) {
	if c.repo != nil {
		return c.repo, nil
	}
	repo, err := gitstore.Open(ctx, cmp.Or(c.dir, "."))
	if err != nil {
		return nil, err
	}
	c.repo = repo
	repo.Prompts = c.err.TTY
	repo.OnWarning = c.warnFromAnywhere
	return repo, c.followGitSettings(ctx)
}

// project opens the repository, which must use git-ddx.
func (c *cli) project(ctx context.Context) (*app.Project, error) {
	repo, err := c.repository(ctx)
	if err != nil {
		return nil, err
	}
	return app.Open(ctx, repo, c.settings, c)
}

// freshProject opens the project with a view of the remote that is up to date, or else says how old that is.
func (c *cli) freshProject(ctx context.Context) (run.Project, error) {
	p, err := c.project(ctx)
	if err != nil {
		return run.Project{}, err
	}
	if !p.Freshen(ctx) {
		c.Warn(p.Staleness())
	}
	return p.Exec(), nil
}

// config reads the project's settings and prints their warnings.
func (c *cli) config(repo *gitstore.Repo) (*config.Config, error) {
	return app.LoadConfig(repo, c.settings, c)
}

func (c *cli) close() error {
	if c.repo != nil {
		_ = c.repo.Close()
	}
	if c.pager != nil {
		c.pager()
		return nil // a reader may quit the pager early
	}
	return c.out.Err()
}

// spell replaces "git ddx" with the name that the program was invoked by.
func (c *cli) spell(text string) string { return strings.ReplaceAll(text, canonicalName, c.name) }

// notef prints progress or an outcome on stderr. Its arguments may be users' text.
func (c *cli) notef(format string, args ...any) { c.err.Printf("%s\n", ui.Sprintf(format, args...)) }

// Warn prints a warning.
func (c *cli) Warn(message string) {
	c.err.Printf("%s %s\n", c.err.Paint(ui.Yellow, "warning:"), ui.Text(message))
}

// warnFromAnywhere prints an error that stops nothing, and its hint. Any goroutine may call it, so
// it writes through a stream of its own.
func (c *cli) warnFromAnywhere(err error) {
	own := &cli{name: c.name, err: ui.NewStream(os.Stderr)}
	own.err.Color = c.err.Color
	own.Warn(err.Error())
	if next := hint.Of(err); next != "" {
		own.Hint(next)
	}
}

// Hint suggests a next step, unless the user has asked git for no advice.
func (c *cli) Hint(message string) {
	if !gitSaysNo(os.Getenv("GIT_ADVICE")) {
		c.err.Printf("%s\n", c.err.Paint(ui.Yellow, "hint: "+c.spell(ui.Text(message))))
	}
}

func (c *cli) hintf(format string, args ...any) { c.Hint(ui.Sprintf(format, args...)) }

// fail prints an error and its hint.
func (c *cli) fail(err error) {
	c.err.Printf("%s %s\n", c.err.Paint(ui.Red, "error:"), ui.Text(strings.TrimSpace(err.Error())))
	if next := hint.Of(err); next != "" {
		c.hintf("%s", next)
	}
}
