package workspace

import (
	"cmp"
	"context"
	"slices"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// ownBranch is checked out for the commands that should find the base branch where the user has it.
const ownBranch = "ddx/attempt"

// forgeTokens are for git-ddx's own calls to a forge. No agent and no project code inherits them.
var forgeTokens = []string{
	"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN",
}

// access is what the programs of one session need.
type access struct {
	// commits is set for those that commit as the user would: on their branch, and with their hooks.
	commits bool
}

// session calls use with a runner whose programs see a private git directory, which is new for each session.
func (w *Workspace) session(ctx context.Context, a access, use func(proc.Runner) error) (err error) {
	private := gitstore.Private{Branch: ownBranch, Hooks: a.commits}
	if a.commits && w.config.Land != config.LandBranch {
		private.Branch = w.manager.branch
	}
	defer func() { err = cmp.Or(err, w.Leave(ctx)) }()
	if _, err := w.Enter(ctx, private); err != nil {
		return err
	}
	return use(unconfined{w.manager.procs})
}

// unconfined runs programs outside the sandbox.
type unconfined struct{ procs *proc.Supervisor }

func (u unconfined) Run(ctx context.Context, c proc.Command) (int, error) {
	c.Inherit = func(name, _ string) bool { return !slices.Contains(forgeTokens, name) }
	return u.procs.Run(ctx, c)
}
