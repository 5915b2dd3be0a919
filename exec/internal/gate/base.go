package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// TestBase tries all of 'setup', the commit hooks and the checks on a commit as it is, the way an attempt
// would run them. A failure has RedBase set. One that holds up only some paths does not end the test.
func (r *Runner) TestBase(ctx context.Context, base gitstore.OID) error {
	cfg, c := r.Settings.Config, r.checkoutOf(base, base)
	steps := slices.Concat(stepsOf(setupStep, cfg.Setup), []step{commitHooks}, stepsOf(checkStep, cfg.Checks))
	var red *run.Failure
	for i := range steps {
		failed, err := r.onBase(ctx, c, steps[:i+1], cfg.CheckRetries)
		if err != nil {
			return err
		} else if failed == nil {
			continue
		}
		switch f := r.blamed(failed, base, failed); {
		case failed.notFound && failed.step.kind == checkStep && !failed.step.Scoped():
			return missingCommand(failed)
		case len(f.RedBase.Paths) == 0:
			return f
		case red == nil:
			red = f
		default:
			red.RedBase.Paths = union(red.RedBase.Paths, f.RedBase.Paths)
		}
	}
	if red == nil {
		return nil
	}
	return red
}

// onBase returns how the last of some steps fails on a bare base, or nil if it passes. After a failure it
// runs it again so many times, or more if it is known to be flaky.
func (r *Runner) onBase(ctx context.Context, c *checkout, steps []step, reruns int) (*failedRun, error) {
	last, earlier := steps[len(steps)-1], steps[:len(steps)-1]
	code, err := CodeOf(r.Repo, c.commit)
	if err != nil {
		return nil, err
	}
	return r.Memory.recall(baseKey{code, r.keyOf(last)}, func() (*failedRun, error) {
		if r.Memory.isFlaky(r.nameOf(last)) {
			reruns = allowedReruns(r.Settings.Config.CheckRetries, true)
		}
		failed, err := c.runAfter(ctx, earlier, last)
		for run := 0; err == nil && failed != nil && failed.step.key() == last.key() && run < reruns; run++ {
			if last.kind == hooksStep {
				break
			}
			if failed, err = c.runAgain(ctx, last); err == nil && failed == nil {
				r.Memory.noteFlaky(r.nameOf(last))
			}
		}
		return failed, err
	})
}

// noteOnBase records a failure that was met on a bare base.
func (r *Runner) noteOnBase(base gitstore.OID, s step, failed *failedRun) error {
	code, err := CodeOf(r.Repo, base)
	if err == nil {
		_, err = r.Memory.recall(baseKey{code, r.keyOf(s)}, func() (*failedRun, error) { return failed, nil })
	}
	return err
}

// runAfter runs a step after the 'setup' among the earlier ones. It runs the earlier checks too only if it
// fails without them, since it may use what they build.
func (c *checkout) runAfter(ctx context.Context, earlier []step, last step) (*failedRun, error) {
	var skipped []step
	for _, s := range earlier {
		if _, passed := c.passed[s.key()]; passed || s.kind == hooksStep {
			continue
		} else if s.kind != setupStep {
			skipped = append(skipped, s)
		} else if failed, err := c.runOnce(ctx, s); err != nil || failed != nil && last.Needs(s.Command) {
			return failed, err
		}
	}
	if last.kind == hooksStep {
		return c.runHooks(ctx)
	}
	failed, err := c.runOnce(ctx, last)
	skipped = slices.DeleteFunc(skipped, func(s step) bool { return !last.Needs(s.Command) })
	if err != nil || failed == nil || len(skipped) == 0 {
		return failed, err
	}
	for _, s := range skipped {
		if _, err := c.runOnce(ctx, s); err != nil {
			return nil, err
		}
	}
	return c.run(ctx, last, true)
}

// runHooks makes an empty commit. A commit-msg hook may want any form of message, so it tries the
// latest that a person wrote, and then the commonest form.
func (c *checkout) runHooks(ctx context.Context) (failed *failedRun, err error) {
	for _, text := range []string{c.runner.latestSubject(c.commit), "chore: test the commit hooks"} {
		if err := c.ready(ctx); err != nil {
			return nil, err
		}
		c.edited = true
		if _, failed, err = c.runner.commit(ctx, text); err != nil || failed == nil || failed.timedOut {
			break
		}
	}
	return failed, cmp.Or(err, c.runner.Workspace.RemoveAdded(ctx, c.cache, c.before))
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
