package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/gitstore"
)

// checkout is the workspace at one commit, with what has run there since it was clean. The workspace
// holds one at a time, and is not touched until the first step runs.
type checkout struct {
	runner       *Runner
	commit, base gitstore.OID
	// clean is set if the workspace is at the commit, with nothing else in it.
	clean bool
	// cache is nil until the workspace has been filled.
	cache *workspace.Cache
	// passed has the output of each step that has passed, by its key.
	passed map[string]string
	// failed is the last step, if it failed.
	failed *failedRun
	// before is what was untracked before the last step.
	before []string
	// bySetup are the tracked files that 'setup' has changed, and setUp is a tree that has them.
	bySetup []string
	setUp   gitstore.OID
	// edited is set if something other than 'setup' may have changed tracked files.
	edited bool
}

func (r *Runner) checkoutOf(commit, base gitstore.OID) *checkout {
	return &checkout{runner: r, commit: commit, base: base, passed: map[string]string{}}
}

// ready gives the next step the commit's tracked files as 'setup' left them. What an earlier check did to
// them will not land.
func (c *checkout) ready(ctx context.Context) (err error) {
	ws := c.runner.Workspace
	if c.cache == nil && !c.clean {
		if err := ws.Renew(ctx, c.commit); err != nil {
			return err
		}
	}
	if c.cache == nil {
		if c.cache, err = ws.FillForChecks(ctx, c.runner.Settings); err != nil {
			return err
		}
	}
	if c.edited {
		if err := ws.Reset(ctx, c.commit); err != nil {
			return err
		}
		if err := ws.Restore(ctx, c.setUp, c.bySetup); err != nil {
			return err
		}
	}
	c.edited = false
	c.before, err = ws.Untracked(ctx)
	return err
}

// runOnce runs a step unless it has passed here. It returns nil, nil if it succeeds.
func (c *checkout) runOnce(ctx context.Context, s step) (*failedRun, error) {
	if _, passed := c.passed[s.key()]; passed {
		return nil, nil
	}
	return c.run(ctx, s, false)
}

// runAgain repeats the last step, alone and without the files that it left.
func (c *checkout) runAgain(ctx context.Context, s step) (*failedRun, error) {
	if err := c.runner.Workspace.RemoveAdded(ctx, c.cache, c.before); err != nil {
		return nil, err
	}
	return c.run(ctx, s, true)
}

func (c *checkout) run(ctx context.Context, s step, alone bool) (*failedRun, error) {
	r := c.runner
	if err := c.ready(ctx); err != nil {
		return nil, err
	}
	if r.sameFor(s, c.cache.Made[s.key()], c.commit) {
		c.passed[s.key()] = ""
		return nil, r.note("what '" + r.nameOf(s) + "' makes is cached, and its paths have not changed")
	}
	delete(c.cache.Made, s.key())
	c.edited = true
	output, failed, err := r.run(ctx, s, c.base, alone)
	if err != nil || failed != nil {
		return failed, err
	}
	c.passed[s.key()] = output
	if s.kind == setupStep {
		return nil, c.noteSetup(ctx, s)
	}
	return nil, nil
}

// noteSetup keeps what an entry of 'setup' did to tracked files. If all that it made is cached, it need
// not run again until its paths change.
func (c *checkout) noteSetup(ctx context.Context, s step) (err error) {
	ws := c.runner.Workspace
	c.edited = false
	if c.bySetup, err = ws.Modified(ctx, c.commit); err != nil {
		return err
	}
	if len(c.bySetup) > 0 {
		return ws.KeepingIndex(func() (err error) {
			if err = ws.Stage(ctx, c.bySetup); err == nil {
				c.setUp, err = ws.IndexTree(ctx)
			}
			return err
		})
	}
	if !s.Scoped() || len(c.runner.Settings.Config.Cache) == 0 {
		return nil
	}
	uncached, addedErr := ws.Added(ctx, c.cache, c.before)
	untracked, err := ws.Untracked(ctx)
	cachedInDir := func(name string) bool { return c.cache.Holds(name) && strings.HasPrefix(name, s.Dir) }
	if err = cmp.Or(addedErr, err); err == nil && len(uncached) == 0 && slices.ContainsFunc(untracked, cachedInDir) {
		c.cache.Made[s.key()] = c.commit
	}
	return err
}
