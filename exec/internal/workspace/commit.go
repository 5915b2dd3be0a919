package workspace

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/clip"
)

// maxHookOutput is how much of what the commit hooks print is kept.
const maxHookOutput = 1 << 20

// Commit commits the index as the user would, with their hooks and their signature. The hooks run on a
// trial commit in a private git directory, and the real one takes over what they changed. A refusal
// matches [gitstore.Vetoed].
func (w *Workspace) Commit(ctx context.Context, message string) (gitstore.OID, error) {
	if w.repo.HasCommitHooks() {
		var err error
		if message, err = w.passHooks(ctx, message); err != nil {
			return "", err
		}
	}
	commit, err := w.Slot.Commit(ctx, message)
	if err == nil && !w.used { // only git has written here since it was clean
		w.markRenewed(commit)
	}
	return commit, err
}

// passHooks gives a hook that mends files and then refuses, as formatters do, a second try with those files staged.
func (w *Workspace) passHooks(ctx context.Context, message string) (string, error) {
	bySetup, err := w.Unstaged(ctx)
	if err != nil {
		return "", err
	}
	accepted, refusal := w.runHooks(ctx, message)
	if !gitstore.Vetoed(refusal) {
		return accepted, refusal
	}
	mended, err := w.Unstaged(ctx)
	mended = slices.DeleteFunc(mended, func(path string) bool { return slices.Contains(bySetup, path) })
	if err != nil || len(mended) == 0 {
		return "", errors.Join(err, refusal)
	}
	if err := w.Stage(ctx, mended); err != nil {
		return "", err
	}
	return w.runHooks(ctx, message)
}

// runHooks makes the trial commit, stages what the hooks staged, and returns the message as they left it.
func (w *Workspace) runHooks(ctx context.Context, message string) (accepted string, err error) {
	var staged []string
	err = w.session(ctx, access{commits: true}, func(runner proc.Runner) error {
		output := clip.NewBuffer(maxHookOutput)
		code, err := runner.Run(ctx, proc.Command{
			Argv: gitstore.CommitCommand(), Dir: w.Root, Env: []string{gitstore.NestedEnv + "=1", w.number.env()},
			Stdin: strings.NewReader(message), Stdout: output, Stderr: output,
		})
		switch {
		case err != nil:
			return err
		case code != 0:
			return &gitstore.GitError{Command: "commit", Code: code, Stderr: output.String()}
		}
		accepted, staged, err = w.PrivateCommit(ctx)
		return err
	})
	if err != nil {
		return "", err
	}
	return accepted, w.Stage(ctx, staged)
}
