package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// commitHooks stands for the user's commit hooks where a command is named.
const commitHooks = "git commit"

// TestBase tries 'setup', the commit hooks and the project's checks on a commit as it is, the way an
// attempt would run them. A failure of the hooks or the checks has RedBase set.
func (r *Runner) TestBase(ctx context.Context, base gitstore.OID) error {
	prepare := r.preparer(ctx, base)
	if err := prepare(); err != nil {
		return err
	}
	for _, command := range slices.Concat([]string{commitHooks}, nonBlank(r.Settings.Config.Checks)) {
		onBase, err := r.onBase(ctx, base, command, prepare, r.Settings.Config.CheckRetries)
		switch {
		case err != nil:
			return err
		case onBase.outcome() == notFound:
			return missingCommand(onBase)
		case onBase != nil:
			f := run.BeadFailure(refs.CheckFailed, onBase.output, "%w", onBase.cause)
			f.RedBase = &run.RedBase{Commit: base, Cause: onBase.cause.Error()}
			return f
		}
	}
	return nil
}

// preparer returns a function that prepares the workspace at a commit, once.
func (r *Runner) preparer(ctx context.Context, commit gitstore.OID) func() error {
	return sync.OnceValue(func() error {
		_, err := r.Prepare(ctx, commit)
		return err
	})
}

// onBase returns how a command fails on a bare base, or nil if it passes. After a failure it runs
// it again so many times, or more if it is known to be flaky.
func (r *Runner) onBase(ctx context.Context, base gitstore.OID, command string, prepare func() error, reruns int) (*failedRun, error) {
	code, err := CodeOf(r.Repo, base)
	if err != nil {
		return nil, err
	}
	return r.Memory.recall(baseKey{code, r.Settings.Config.Setup + "\x00" + command}, func() (*failedRun, error) {
		if err := prepare(); err != nil {
			return nil, err
		}
		if command == commitHooks {
			return r.hooksOnBase(ctx, base)
		}
		if r.Memory.isFlaky(r.nameOf(command)) {
			reruns = allowedReruns(r.Settings.Config.CheckRetries, true)
		}
		for run := 0; ; run++ {
			failed, err := r.runCheck(ctx, base, command, true)
			if err == nil && failed == nil && run > 0 {
				r.Memory.noteFlaky(r.nameOf(command))
			}
			if err != nil || failed == nil || run >= reruns {
				return failed, err
			}
		}
	})
}

// hooksOnBase makes an empty commit. A commit-msg hook may want any form of message, so it tries the
// latest that a person wrote, and then the commonest form.
func (r *Runner) hooksOnBase(ctx context.Context, base gitstore.OID) (failed *failedRun, err error) {
	for _, text := range []string{r.latestSubject(base), "chore: test the commit hooks"} {
		if err := r.Workspace.Reset(ctx, base); err != nil {
			return nil, err
		}
		if _, failed, err = r.commit(ctx, text); err != nil || failed == nil || failed.timedOut {
			break
		}
	}
	return failed, err
}

func (r *Runner) latestSubject(id gitstore.OID) string {
	for range 100 {
		commit, err := r.Repo.ReadCommit(id)
		if err != nil {
			break
		}
		if len(commit.Parents) == 0 || len(commit.Parents) == 1 && !strings.HasPrefix(commit.Subject(), "chore(ddx)") {
			return cmp.Or(queue.Defuse(commit.Subject()), "Test the commit hooks")
		}
		id = commit.Parents[0]
	}
	return "Test the commit hooks"
}
