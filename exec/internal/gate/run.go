package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/refs"
)

// maxOutput is how much of a command's output reaches the next agent.
const maxOutput = 16 << 10

// failedRun is a command that ran and did not succeed.
type failedRun struct {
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
func (r *Runner) nameOf(command string) string {
	return r.Settings.Masker.Mask(clip.LastLine(strings.Join(strings.Fields(command), " ")))
}

// runCheck runs a check on exactly a commit's files, when it is its turn. It returns nil, nil if that succeeds.
func (r *Runner) runCheck(ctx context.Context, commit gitstore.OID, command string, alone bool) (*failedRun, error) {
	// A hook, 'setup' or the last check may have rewritten files, and those edits will not land.
	if err := r.Workspace.Reset(ctx, commit); err != nil {
		return nil, err
	}
	var done gitstore.Unlock
	var err error
	if alone {
		done, err = takeTurnAlone(ctx, r.Repo)
	} else {
		done, err = takeTurn(ctx, r.Repo, r.Settings.Config.CheckJobs)
	}
	if err != nil {
		return nil, err
	}
	defer done()
	return r.run(ctx, "the check", command)
}

// run runs one line of shell within the timeout. what names its kind in a failure.
func (r *Runner) run(ctx context.Context, what, command string) (result *failedRun, err error) {
	name := r.nameOf(command)
	r.Doing(name)
	logErr := r.logged(func(log io.Writer) {
		_, _ = fmt.Fprintf(log, "$ %s\n", command)
		kept := clip.NewBuffer(maxOutput)
		both := io.MultiWriter(kept, log)
		limited, cancel := context.WithTimeoutCause(ctx, r.Settings.Timeout(), run.ErrTimeout)
		defer cancel()
		code, runErr := r.Workspace.Run(limited, proc.Command{Argv: proc.Shell(command), Env: r.env(), Stdout: both, Stderr: both})
		output := r.Settings.Masker.Mask(kept.String())
		switch {
		case errors.Is(runErr, run.ErrTimeout):
			result = &failedRun{cause: fmt.Errorf("%s '%s' timed out after %v", what, name, r.Settings.Timeout()), output: output, timedOut: true}
		case runErr != nil || code == 0:
			err = runErr
			return
		default:
			cause := strings.TrimSuffix(fmt.Sprintf("%s '%s' failed with status %d: %s", what, name, code, clip.LastLine(output)), ": ")
			result = &failedRun{cause: errors.New(cause), output: output, notFound: code == proc.NotFound}
		}
		_, _ = fmt.Fprintf(log, "[%v]\n", result.cause)
	})
	return result, cmp.Or(logErr, err)
}

func (r *Runner) env() []string {
	var id bead.ID
	if r.Bead != nil {
		id = r.Bead.ID
	}
	return []string{"DDX_BEAD_ID=" + string(id), "DDX_ATTEMPT_ID=" + string(r.Attempt)}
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
