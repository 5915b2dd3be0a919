// Package gate runs a project's own commands in a workspace: 'setup', the commit hooks and the
// checks. When one fails, it finds out by experiment who is to blame.
package gate

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/evidence"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// Runner runs commands for one bead in one workspace.
type Runner struct {
	Repo      *gitstore.Repo
	Settings  *run.Settings
	Memory    *Memory
	Workspace *workspace.Workspace
	// Bead is nil in a test of the base.
	Bead    *bead.Bead
	Attempt refs.AttemptID
	// What the commands print goes to Output if that is set, and otherwise to Logs.
	Logs   evidence.Folder
	Output io.Writer
	// Doing is told the name of each command as it starts.
	Doing func(string)

	flaky []string
}

// Commands returns the project's checks and the bead's own.
func (r *Runner) Commands() []string {
	return nonBlank(append(slices.Clone(r.Settings.Config.Checks), r.Bead.Text(bead.KeyVerify)))
}

func nonBlank(commands []string) []string {
	return slices.DeleteFunc(slices.Clone(commands), func(c string) bool { return strings.TrimSpace(c) == "" })
}

// Flaky names the checks that have failed here and then passed, once for each time.
func (r *Runner) Flaky() []string { return r.flaky }

// Prepare puts the workspace at a commit, with all that the project needs to build.
func (r *Runner) Prepare(ctx context.Context, commit gitstore.OID) (included []string, err error) {
	if included, err = r.Workspace.Prepare(ctx, commit, r.Settings.Masker); err != nil {
		return nil, err
	}
	return included, r.setUp(ctx)
}

// PrepareChange readies a workspace that holds a change on top of base. A failure is the change's
// if the base alone can be prepared.
func (r *Runner) PrepareChange(ctx context.Context, base gitstore.OID) error {
	_, err := r.Workspace.Fill(ctx, r.Settings.Masker)
	if err == nil {
		err = r.setUp(ctx)
	}
	f := run.FailureIn(err)
	if f == nil || f.Fault != refs.FaultSetup {
		return err
	}
	if _, err := r.Prepare(ctx, base); err != nil {
		return err
	}
	return run.BeadFailure(refs.CheckFailed, f.Output, "with this change, %v", f)
}

// PrepareCommit is [Runner.PrepareChange] for a change that is a commit on base.
func (r *Runner) PrepareCommit(ctx context.Context, commit, base gitstore.OID) error {
	if err := r.Workspace.Restage(ctx, commit, ""); err != nil {
		return err
	}
	return r.PrepareChange(ctx, base)
}

func (r *Runner) setUp(ctx context.Context) error {
	if r.Settings.Config.Setup == "" {
		return nil
	}
	failed, err := r.run(ctx, "setup", r.Settings.Config.Setup)
	if failed == nil {
		return err
	}
	f := run.ExternalFailure(refs.FaultSetup, hint.With(failed.cause, "correct 'setup' in %s; it runs in %s", config.File, r.Workspace.Root))
	f.Output = failed.output
	return f
}

// Check runs the commands, each on exactly the given commit's files, until one fails for a reason
// other than chance. base is the commit's parent.
func (r *Runner) Check(ctx context.Context, commit, base gitstore.OID) error {
	failed, err := r.Try(ctx, commit)
	if err != nil {
		return err
	}
	return r.Judge(ctx, commit, base, failed)
}

// Failed is a check that has failed once, for which nobody has been blamed.
type Failed struct {
	run *failedRun
	// commands are that check and those after it.
	commands []string
}

// Try is the first half of [Runner.Check]: it stops at the first failure, and returns nil if there is none.
func (r *Runner) Try(ctx context.Context, commit gitstore.OID) (*Failed, error) {
	return r.try(ctx, commit, r.Commands())
}

func (r *Runner) try(ctx context.Context, commit gitstore.OID, commands []string) (*Failed, error) {
	for i, command := range commands {
		if run, err := r.runCheck(ctx, commit, command, false); err != nil {
			return nil, err
		} else if run != nil {
			return &Failed{run, commands[i:]}, nil
		}
	}
	return nil, nil
}

// Judge is the second half: it finds the cause of a failure and, if that was chance, runs the other commands.
func (r *Runner) Judge(ctx context.Context, commit, base gitstore.OID, failed *Failed) (err error) {
	for failed != nil && err == nil {
		if err = r.investigate(ctx, commit, base, failed.commands[0], failed.run); err == nil {
			failed, err = r.try(ctx, commit, failed.commands[1:])
		}
	}
	return err
}

// investigate finds out why a check failed. It returns nil if the check is only flaky.
func (r *Runner) investigate(ctx context.Context, commit, base gitstore.OID, command string, last *failedRun) (err error) {
	name := r.nameOf(command)
	e := experiment{own: !slices.Contains(r.Settings.Config.Checks, command)}
	var onBase *failedRun
	for err == nil {
		e.last, e.allowed = last.outcome(), allowedReruns(r.Settings.Config.CheckRetries, r.Memory.isFlaky(name))
		switch judge(e) {
		case runAgain:
			e.reruns++
			last, err = r.runCheck(ctx, commit, command, true)
		case runOnBase:
			e.reruns = math.MaxInt // the workspace is about to lose the change
			err = r.logged(func(log io.Writer) {
				_, _ = fmt.Fprintln(log, "[the same check on the base, unless its result there is known]")
			})
			if err == nil {
				onBase, err = r.onBase(ctx, base, command, r.preparer(ctx, base), 0)
				e.onBase = onBase.outcome()
			}
		case blameNobody:
			r.flaky = append(r.flaky, name)
			r.Memory.noteFlaky(name)
			return nil
		case blameSetup:
			return missingCommand(last)
		case blameChange, blameBase:
			return blamed(last, base, onBase)
		}
	}
	return err
}

// blamed describes a failure with a change. onBase is how the same thing fails without it, or nil.
func blamed(with *failedRun, base gitstore.OID, onBase *failedRun) *run.Failure {
	f := run.BeadFailure(refs.CheckFailed, with.output, "%w", with.cause)
	if onBase != nil {
		f.RedBase = &run.RedBase{Commit: base, Cause: onBase.cause.Error()}
	}
	return f
}

func missingCommand(failed *failedRun) *run.Failure {
	return run.ExternalFailure(refs.FaultSetup, hint.With(failed.cause, "correct 'checks' in %s, or install what it needs with 'setup'", config.File))
}
