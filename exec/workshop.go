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
	if err := s.reset(ctx, commit); err != nil {
		return nil, err
	}
	return s.furnish(ctx)
}

func (s workshop) reset(ctx context.Context, commit gitstore.OID) error {
	if err := s.slot.Reset(ctx, commit); err != nil {
		return err
	}
	return s.slot.Clean(ctx)
}

// furnish adds what a checkout lacks: submodules, the user's untracked files, and what 'setup' makes.
func (s workshop) furnish(ctx context.Context) (included []string, err error) {
	if err := s.slot.FillSubmodules(ctx); err != nil {
		return nil, faulted(refs.FaultSetup, fmt.Errorf("cannot fill the submodules: %w", err))
	}
	if included, err = s.slot.Include(ctx, s.masker.Learn); err != nil || s.Setup == "" {
		return included, err
	}
	failure, output, err := s.run(ctx, s.Setup)
	if failure != "" {
		end := faulted(refs.FaultSetup, hint.With(errors.New("setup "+failure), "correct 'setup' in %s; it runs in %s", config.File, s.slot.Root))
		end.output = output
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
		failure, output, err := s.run(ctx, command)
		if err != nil {
			return err
		}
		if failure != "" {
			return failed(refs.CheckFailed, output, "the check %s", failure)
		}
	}
	return nil
}

// run runs one line of shell within the timeout. If it fails, failure says how, on one line.
func (s workshop) run(ctx context.Context, command string) (failure, output string, err error) {
	name := s.masker.Mask(clip.LastLine(strings.Join(strings.Fields(command), " ")))
	s.doing(name)
	log, err := s.evidence.log(refs.ChecksFile)
	if err != nil {
		return "", "", err
	}
	defer log.close()
	_, _ = fmt.Fprintf(log, "$ %s\n", command)
	kept := clip.NewBuffer(maxSetback)
	both := io.MultiWriter(kept, log)
	limited, cancel := context.WithTimeoutCause(ctx, time.Duration(s.Timeout), errTimeout)
	defer cancel()
	code, err := s.procs.Run(limited, proc.Command{Argv: proc.Shell(command), Dir: s.slot.Root, Env: s.env, Stdout: both, Stderr: both})
	switch output = s.masker.Mask(kept.String()); {
	case errors.Is(err, errTimeout):
		failure = fmt.Sprintf("'%s' timed out after %v", name, time.Duration(s.Timeout))
	case err != nil || code == 0:
		return "", output, err
	default:
		failure = strings.TrimSuffix(fmt.Sprintf("'%s' failed with status %d: %s", name, code, clip.LastLine(output)), ": ")
	}
	_, _ = fmt.Fprintf(log, "[%s]\n", failure)
	return failure, output, nil
}
