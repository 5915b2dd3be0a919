package gate

import (
	"context"
	"slices"

	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// Prepared is a workspace that an agent can start in.
type Prepared struct {
	Start workspace.Start
	// Broken is the entry of 'setup' that failed, or nil. It has RedBase set.
	Broken *run.Failure
	// Left are the entries that have not run.
	Left config.Commands
}

// Prepare gives an agent a clean workspace at base, set up for work on some files.
func (r *Runner) Prepare(ctx context.Context, base gitstore.OID, files []string) (p Prepared, err error) {
	c, steps := r.checkoutOf(base, base), r.setupFor(files)
	r.begun = nil
	if p.Start, c.cache, err = r.Workspace.Prepare(ctx, base, r.Settings); err != nil {
		return p, err
	}
	for _, step := range steps {
		if c.failed, err = c.runOnce(ctx, step); err != nil {
			return p, err
		} else if c.failed == nil {
			continue
		}
		if p.Broken = r.blamed(c.failed, base, c.failed); len(p.Broken.RedBase.Paths) == 0 {
			err = r.noteOnBase(base, step, c.failed)
		}
		break
	}
	p.Left = slices.DeleteFunc(slices.Clone(r.Settings.Config.Setup), func(command config.Command) bool {
		_, passed := c.passed[step{setupStep, command}.key()]
		return passed
	})
	if err == nil && len(steps)+len(r.Settings.Config.Cache) > 0 {
		err = r.Workspace.MarkSetUp(ctx, &p.Start)
	}
	return p, err
}
