// Package checks runs a project's own commands in a workspace: 'setup' and the checks.
package checks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/clip"
	"github.com/git-ddx/git-ddx/exec/internal/evidence"
	"github.com/git-ddx/git-ddx/exec/internal/failure"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/project"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// MaxOutput is how much of a command's output reaches the next agent.
const MaxOutput = 16 << 10

// Runner runs commands for one bead in one workspace.
type Runner struct {
	Settings  *project.Settings
	Workspace *workspace.Workspace
	Bead      *bead.Bead
	Attempt   refs.AttemptID
	Logs      evidence.Folder
	// Doing is told the name of each command as it starts.
	Doing func(string)
}

// Commands returns the project's checks and the bead's own.
func (r *Runner) Commands() []string {
	all := append(slices.Clone(r.Settings.Config.Checks), r.Bead.Text(bead.KeyVerify))
	return slices.DeleteFunc(all, func(c string) bool { return strings.TrimSpace(c) == "" })
}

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
	f := failure.In(err)
	if f == nil || f.Fault != refs.FaultSetup {
		return err
	}
	if _, err := r.Prepare(ctx, base); err != nil {
		return err
	}
	return failure.OfBead(refs.CheckFailed, f.Output, "with this change, %v", f)
}

func (r *Runner) setUp(ctx context.Context) error {
	if r.Settings.Config.Setup == "" {
		return nil
	}
	failed, err := r.run(ctx, r.Settings.Config.Setup)
	if failed == nil {
		return err
	}
	f := failure.External(refs.FaultSetup, hint.With(fmt.Errorf("setup %w", failed.cause), "correct 'setup' in %s; it runs in %s", config.File, r.Workspace.Root))
	f.Output = failed.output
	return f
}

// Check runs the commands, each on exactly the given commit's files, until one fails. base is the commit's parent.
func (r *Runner) Check(ctx context.Context, commit, base gitstore.OID) error {
	for _, command := range r.Commands() {
		failed, err := r.runAt(ctx, commit, command)
		if err != nil {
			return err
		}
		if failed != nil {
			return r.blame(ctx, command, failed, base)
		}
	}
	return nil
}

// blame makes a project's check that the shell cannot find, with the change or without it, a fault
// of the set-up.
func (r *Runner) blame(ctx context.Context, command string, failed *failedRun, base gitstore.OID) error {
	f := failure.OfBead(refs.CheckFailed, failed.output, "the check %w", failed.cause)
	if !slices.Contains(r.Settings.Config.Checks, command) {
		return f
	}
	f.Check = command
	if failed.notFound {
		if onBase, _ := r.runAt(ctx, base, command); onBase != nil && onBase.notFound {
			return failure.External(refs.FaultSetup, hint.With(f.Cause, "correct 'checks' in %s, or install what it needs with 'setup'", config.File))
		}
	}
	return f
}

// failedRun is a command that ran and did not succeed.
type failedRun struct {
	cause    error
	output   string
	notFound bool
}

func (r *Runner) runAt(ctx context.Context, commit gitstore.OID, command string) (*failedRun, error) {
	// A hook, 'setup' or the last check may have rewritten files, and those edits will not land.
	if err := r.Workspace.Reset(ctx, commit); err != nil {
		return nil, err
	}
	return r.run(ctx, command)
}

// run runs one line of shell within the timeout. It returns nil, nil if that succeeds.
func (r *Runner) run(ctx context.Context, command string) (*failedRun, error) {
	mask := r.Settings.Masker.Mask
	name := mask(clip.LastLine(strings.Join(strings.Fields(command), " ")))
	r.Doing(name)
	log, err := r.Logs.Log(refs.ChecksFile)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	_, _ = fmt.Fprintf(log, "$ %s\n", command)
	kept := clip.NewBuffer(MaxOutput)
	both := io.MultiWriter(kept, log)
	limited, cancel := context.WithTimeoutCause(ctx, r.Settings.Timeout(), failure.ErrTimeout)
	defer cancel()
	env := []string{"DDX_BEAD_ID=" + string(r.Bead.ID), "DDX_ATTEMPT_ID=" + string(r.Attempt)}
	code, err := r.Workspace.Run(limited, proc.Command{Argv: proc.Shell(command), Env: env, Stdout: both, Stderr: both})
	failed := &failedRun{output: mask(kept.String()), notFound: code == proc.NotFound}
	switch {
	case errors.Is(err, failure.ErrTimeout):
		failed.cause = fmt.Errorf("'%s' timed out after %v", name, r.Settings.Timeout())
	case err != nil || code == 0:
		return nil, err
	default:
		failed.cause = errors.New(strings.TrimSuffix(fmt.Sprintf("'%s' failed with status %d: %s", name, code, clip.LastLine(failed.output)), ": "))
	}
	_, _ = fmt.Fprintf(log, "[%v]\n", failed.cause)
	return failed, nil
}
