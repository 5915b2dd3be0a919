package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// maxOutput is how much of a command's output reaches the next agent.
const maxOutput = 16 << 10

// failedRun is a command that ran and did not succeed.
type failedRun struct {
	step               step
	cause              error
	output             string
	notFound, timedOut bool
}

func (f *failedRun) outcome() outcome {
	switch {
	case f == nil:
		return passed
	case f.notFound:
		return notFound
	}
	return failed
}

// nameOf is a command as messages and records show it.
func (r *Runner) nameOf(s step) string {
	return r.Settings.Masker.Mask(clip.LastLine(strings.Join(strings.Fields(s.String()), " ")))
}

// script returns the shell code of a step. One of several lines ends at the first that fails.
func (s step) script() string {
	code := s.Run
	if strings.Contains(code, "\n") {
		code = "set -e; " + withLinesTested(code)
	}
	if s.Dir != "" {
		code = "cd " + hint.Word("./"+s.Dir) + " || exit; " + code
	}
	return code
}

// withLinesTested makes 'set -e' see the lines that it would overlook, such as '! a' and 'a && b'.
func withLinesTested(code string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err != nil { // the shell will say what is wrong
		return code
	}
	for i, next := range slices.Backward(file.Stmts) {
		if i > 0 && file.Stmts[i-1].End().Line() < next.Pos().Line() {
			at := next.Pos().Offset()
			code = code[:at] + "(exit $?); " + code[at:]
		}
	}
	return code
}

// run runs a step in the workspace as it is, when it is its turn and within the timeout. base is what
// the change is built on. The output is masked.
func (r *Runner) run(
	ctx context.Context, s step, base gitstore.OID, alone bool,
) (output string, result *failedRun, err error) {
	done, err := r.waitForTurn(ctx, s, alone)
	if err != nil {
		return "", nil, err
	}
	defer done()
	name := r.nameOf(s)
	r.Doing(name)
	logErr := r.logged(func(log io.Writer) {
		_, _ = fmt.Fprintf(log, "$ %s\n", s)
		kept := clip.NewBuffer(maxOutput)
		both := io.MultiWriter(kept, log)
		limited, cancel := context.WithTimeoutCause(ctx, r.Settings.Timeout(), run.ErrTimeout)
		defer cancel()
		command := proc.Command{Argv: proc.Shell(s.script()), Env: r.env(base), Stdout: both, Stderr: both}
		code, runErr := r.Workspace.Run(limited, command)
		output = r.Settings.Masker.Mask(kept.String())
		var cause string
		timedOut := errors.Is(runErr, run.ErrTimeout)
		switch {
		case timedOut:
			cause = fmt.Sprintf("timed out after %v", r.Settings.Timeout())
		case runErr != nil || code == 0:
			err = runErr
			return
		default:
			cause = strings.TrimSuffix(fmt.Sprintf("failed with status %d: %s", code, clip.LastLine(output)), ": ")
		}
		what := s.kind
		if what == verifyStep {
			what = checkStep
		}
		result = &failedRun{s, fmt.Errorf("%s '%s' %s", what, name, cause), output, code == proc.NotFound, timedOut}
		_, _ = fmt.Fprintf(log, "[%v]\n", result.cause)
	})
	return output, result, cmp.Or(logErr, err)
}

func (r *Runner) waitForTurn(ctx context.Context, s step, alone bool) (gitstore.Unlock, error) {
	switch {
	case alone:
		return takeTurnAlone(ctx, r.Repo)
	case s.kind == setupStep:
		return func() {}, nil
	}
	return takeTurn(ctx, r.Repo, r.Settings.Config.CheckJobs)
}

func (r *Runner) env(base gitstore.OID) []string {
	var id bead.ID
	if r.Bead != nil {
		id = r.Bead.ID
	}
	return []string{"DDX_BEAD_ID=" + string(id), "DDX_ATTEMPT_ID=" + string(r.Attempt), "DDX_BASE=" + string(base)}
}

// note adds a remark of our own to the log.
func (r *Runner) note(text string) error {
	return r.logged(func(log io.Writer) { _, _ = fmt.Fprintf(log, "[%s]\n", text) })
}

// logged gives write the log of the checks.
func (r *Runner) logged(write func(io.Writer)) error {
	if r.Output != nil {
		write(r.Output)
		return nil
	}
	log, err := r.Logs.Log(refs.ChecksFile, r.Settings.Masker)
	if err != nil {
		return err
	}
	defer log.Close()
	write(log)
	return nil
}
