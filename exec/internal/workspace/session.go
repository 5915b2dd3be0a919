package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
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
	commits  bool
	readOnly bool
	// alone hides all but the checked-out commit and its ancestors.
	alone bool
	// agent is nil for the project's own commands. log is the agent's.
	agent harness.Agent
	log   io.Writer
}

// session calls use with a runner whose programs see a private git directory, which is new for each
// session. If the sandbox is on, the runner is a *sandbox.Session.
func (w *Workspace) session(ctx context.Context, a access, use func(proc.Runner) error) (err error) {
	w.markUsed()
	box, err := w.manager.sandboxFor(ctx, w.config)
	if err != nil {
		return err
	}
	private := gitstore.Private{Branch: ownBranch, Hooks: a.commits, Alone: a.alone}
	if a.commits && w.config.Land != config.LandBranch {
		private.Branch = w.manager.branch
	}
	if box != nil {
		private.Prefix = box.BorrowedPrefix()
	}
	defer func() { err = cmp.Or(err, w.Leave(ctx)) }()
	borrowed, err := w.Enter(ctx, private)
	if err != nil {
		return err
	}
	procs := withoutForgeTokens{w.manager.procs}
	if box == nil {
		runner, err := w.unconfined(procs)
		if err != nil {
			return err
		}
		return use(runner)
	}

	how := sandbox.Use{
		Worktree: w.Root, ReadOnly: a.readOnly, Home: w.Home(), Scratch: w.Scratch(),
		Borrowed: borrowed, Log: a.log, Procs: procs,
	}
	if a.agent != nil {
		how.Needs = a.agent.Needs()
	}
	if a.commits {
		how.Hooks = w.hookPaths(a.agent != nil && box.Kind() == sandbox.Bubblewrap)
	}
	session, err := box.Open(how)
	if err != nil {
		return sandboxFault(err)
	}
	err = use(session)
	if err := session.Close(); err != nil {
		w.manager.notices.Event(err.Error())
	}
	return cmp.Or(sandboxFault(session.Failed()), err)
}

// sandboxFault makes sure that no bead is blamed for a failure of the sandbox.
func sandboxFault(err error) error {
	if !errors.As(err, new(*sandbox.Error)) {
		return err
	}
	return run.ExternalFailure(refs.FaultSetup, hint.With(err, "run 'git ddx doctor'; 'sandbox.read' in %s shows the sandbox further paths", config.File))
}

// hookPaths lists what the user's commit hooks need in the sandbox. An agent that has the worktree at the
// checkout's path must see the worktree's own files, and so is shown no folder among them.
func (w *Workspace) hookPaths(forAgent bool) (paths []string) {
	hooks, dir := w.repo.CommitHookFiles(), w.repo.HooksDir()
	if len(hooks) == 0 {
		return nil
	}
	inFiles := func(path string) bool {
		return strings.HasPrefix(path+"/", w.repo.Root+"/") && !strings.HasPrefix(path, w.repo.Root+"/.git/")
	}
	if filepath.Base(dir) == "_" { // husky's, which call the scripts beside their folder
		dir = filepath.Dir(dir)
	}
	if dir != w.repo.Root && (!forAgent || !inFiles(dir)) {
		paths = append(paths, dir, filepath.Join(dir, "..", gitstore.ChainedHooks))
	}
	for _, hook := range hooks {
		target, err := filepath.EvalSymlinks(hook)
		if err != nil || target == hook {
			continue
		}
		// A link to a file of the project's leads to the worktree's, if that has one.
		_, err = os.Lstat(filepath.Join(w.Root, strings.TrimPrefix(target, w.repo.Root)))
		if !inFiles(target) || err != nil && !forAgent {
			paths = append(paths, target)
		}
	}
	return paths
}

// withoutForgeTokens runs programs that must not inherit those.
type withoutForgeTokens struct{ procs *proc.Supervisor }

func (r withoutForgeTokens) Run(ctx context.Context, c proc.Command) (int, error) {
	wanted := c.Inherit
	c.Inherit = func(name, value string) bool {
		return !slices.Contains(forgeTokens, name) && (wanted == nil || wanted(name, value))
	}
	return r.procs.Run(ctx, c)
}
