package exec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/clip"
	"github.com/git-ddx/git-ddx/exec/internal/pool"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// maxSetback is how much of a command's output reaches the next agent.
const maxSetback = 16 << 10

// workshop runs the project's own commands in a worktree.
type workshop struct {
	*worker
	*settings
	slot     *pool.Slot
	evidence evidence
	env      []string
	doing    func(string)
}

// prepare puts the worktree at a commit and furnishes it.
func (s workshop) prepare(ctx context.Context, commit gitstore.OID) (included []string, err error) {
	if err := s.slot.Renew(ctx, commit); err != nil {
		return nil, err
	}
	return s.furnish(ctx)
}

// furnish adds what a checkout lacks: submodules, the user's untracked files, and what 'setup' makes.
func (s workshop) furnish(ctx context.Context) (included []string, err error) {
	if err := s.slot.FillSubmodules(ctx); err != nil {
		return nil, faulted(refs.FaultSetup, fmt.Errorf("cannot fill the submodules: %w", err))
	}
	if included, err = s.slot.Include(ctx, s.masker.Learn); err != nil || s.Setup == "" {
		return included, err
	}
	end, err := s.run(ctx, s.Setup)
	if end != nil {
		end.status, end.fault = refs.ExecutionFailed, refs.FaultSetup
		end.cause = hint.With(fmt.Errorf("setup %w", end.cause), "correct 'setup' in %s; it runs in %s", config.File, s.slot.Root)
		return nil, end
	}
	return included, err
}

// blameSetup turns a failure to furnish a changed tree into the change's failure, if the base
// alone can be furnished.
func (s workshop) blameSetup(ctx context.Context, err error, base gitstore.OID) error {
	var end *ending
	if !errors.As(err, &end) || end.fault != refs.FaultSetup {
		return err
	}
	if _, err := s.prepare(ctx, base); err != nil {
		return err
	}
	return failed(refs.CheckFailed, end.output, "with this change, %v", end)
}

func checksFor(s *settings, b *bead.Bead) []string {
	return slices.DeleteFunc(append(slices.Clone(s.Checks), b.Text(bead.KeyVerify)), func(c string) bool { return strings.TrimSpace(c) == "" })
}

// check runs commands, each on exactly the given commit's files, until one fails.
func (s workshop) check(ctx context.Context, commit gitstore.OID, commands []string) error {
	for _, command := range commands {
		// A hook, 'setup' or the last check may have rewritten files, and those edits will not land.
		if err := s.slot.Reset(ctx, commit); err != nil {
			return err
		}
		end, err := s.run(ctx, command)
		if err != nil {
			return err
		}
		if end != nil {
			if end.cause = fmt.Errorf("the check %w", end.cause); slices.Contains(s.Checks, command) {
				end.check = command
			}
			return end
		}
	}
	return nil
}

// blameCheck turns a project's check that the shell cannot find, with the change or without it, into
// a fault of the set-up. Any other failure on the base proves nothing: the bead may exist to mend it.
func (s workshop) blameCheck(ctx context.Context, err error, base gitstore.OID) error {
	var end, onBase *ending
	if !errors.As(err, &end) || end.check == "" || !end.notFound || !errors.As(s.check(ctx, base, []string{end.check}), &onBase) || !onBase.notFound {
		return err
	}
	return faulted(refs.FaultSetup, hint.With(end.cause, "correct 'checks' in %s, or install what it needs with 'setup'", config.File))
}

// run runs one line of shell within the timeout. If that fails, the ending says how.
func (s workshop) run(ctx context.Context, command string) (*ending, error) {
	name := s.masker.Mask(clip.LastLine(strings.Join(strings.Fields(command), " ")))
	s.doing(name)
	log, err := s.evidence.log(refs.ChecksFile)
	if err != nil {
		return nil, err
	}
	defer log.close()
	_, _ = fmt.Fprintf(log, "$ %s\n", command)
	kept := clip.NewBuffer(maxSetback)
	both := io.MultiWriter(kept, log)
	limited, cancel := context.WithTimeoutCause(ctx, time.Duration(s.Timeout), errTimeout)
	defer cancel()
	code, err := s.procs.Run(limited, proc.Command{Argv: proc.Shell(command), Dir: s.slot.Root, Env: s.env, Stdout: both, Stderr: both})
	end := &ending{status: refs.CheckFailed, output: s.masker.Mask(kept.String()), notFound: code == proc.NotFound}
	switch {
	case errors.Is(err, errTimeout):
		end.cause = fmt.Errorf("'%s' timed out after %v", name, time.Duration(s.Timeout))
	case err != nil || code == 0:
		return nil, err
	default:
		end.cause = errors.New(strings.TrimSuffix(fmt.Sprintf("'%s' failed with status %d: %s", name, code, clip.LastLine(end.output)), ": "))
	}
	_, _ = fmt.Fprintf(log, "[%v]\n", end)
	return end, nil
}
