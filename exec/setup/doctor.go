package setup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Status is how a finding bears on the user's work.
type Status string

// The kinds of Status.
const (
	OK      Status = "ok"
	Fixed   Status = "fixed"   // it was wrong or missing, and is no longer
	Warning Status = "warning" // beads can be worked all the same
	Broken  Status = "error"
)

// Finding is one thing that a check found.
type Finding struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	// Hint says what to do. Every Warning and Broken finding has one.
	Hint string `json:"hint,omitempty"`
	// Trial is set in the findings of the check "live".
	Trial *Trial `json:"trial,omitempty"`
}

// Examination says how [Doctor] goes about it.
type Examination struct {
	// UserFile and LibraryPath are as for config.Load and personas.Open.
	UserFile, LibraryPath string
	// Fix allows the repairs that change data. Without it, only what 'git clone' does not copy is completed.
	Fix     bool
	Offline bool
	// Live, if it is set, has each tier tried for real. It is told what that will cost before anything is spent.
	Live func(notice string)
	// Hooks is the check of git's hooks, which belong to a package above this one.
	Hooks func() ([]Finding, error)
	// Report is given each check's findings as soon as they are known.
	Report func([]Finding)
}

type doctor struct {
	Examination
	repo *gitstore.Repo
	// These stay nil if their check fails, and the checks that need them say nothing.
	cfg     *config.Config
	library *personas.Library
	ledger  *refs.Ledger
	queue   *queue.Queue

	check    string
	findings []Finding
}

type check struct {
	name string
	run  func(context.Context) error
}

const runFix = "run 'git ddx doctor --fix'"

// Doctor examines a project, and runs nothing that the project configures unless how.Live is set. Its
// error is only that of ctx: what is wrong with the project is a finding.
func Doctor(ctx context.Context, repo *gitstore.Repo, how Examination) ([]Finding, error) {
	d := &doctor{Examination: how, repo: repo}
	checks := []check{{"git", d.git}, {"backend", d.backend}, {"config", d.config}}
	if config.Initialised(repo.Root) == nil {
		checks = append(checks, []check{
			{"plugins", d.plugins},
			{"personas", d.personas},
			{"agents", d.agents},
			{"sandbox", d.sandbox},
			{"hooks", d.hooks},
			{"remote", d.remote},
			{"forge", d.forge},
			{"beads", d.beads},
			{"worktrees", d.worktrees},
			{"claims", d.claims},
		}...)
	}
	if err := d.runChecks(ctx, checks); err != nil {
		return nil, err
	}
	if err := d.runChecks(ctx, d.liveChecks()); err != nil {
		return nil, err
	}
	return d.findings, nil
}

func (d *doctor) runChecks(ctx context.Context, checks []check) error {
	for _, c := range checks {
		start := len(d.findings)
		d.check = c.name
		err := c.run(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			d.fail(Broken, err)
		}
		d.Report(d.findings[start:])
	}
	return nil
}

func (d *doctor) say(status Status, next, format string, args ...any) {
	finding := Finding{Check: d.check, Status: status, Message: fmt.Sprintf(format, args...), Hint: next}
	if !slices.Contains(d.findings, finding) {
		d.findings = append(d.findings, finding)
	}
}

func (d *doctor) fail(status Status, err error) {
	d.say(status, cmp.Or(hint.Of(err), "correct that, then run 'git ddx doctor' again"), "%v", err)
}

// fine describes what was checked, unless the check has had something else to say.
func (d *doctor) fine(format string, args ...any) {
	if !slices.ContainsFunc(d.findings, func(f Finding) bool { return f.Check == d.check }) {
		d.say(OK, "", format, args...)
	}
}

// repair mends a problem under --fix, and otherwise warns of it.
func (d *doctor) repair(problem, cure string, mend func() error) error {
	if !d.Fix {
		d.say(Warning, runFix, "%s", problem)
		return nil
	}
	if err := mend(); err != nil {
		return fmt.Errorf("%s: %w", problem, err)
	}
	d.say(Fixed, "", "%s; %s", problem, cure)
	return nil
}

func (d *doctor) hooks(context.Context) error {
	findings, err := d.Hooks()
	for _, f := range findings {
		d.say(f.Status, f.Hint, "%s", f.Message)
	}
	return err
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
