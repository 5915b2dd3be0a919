package workspace

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
)

// Workspace is a slot of the pool in which programs can run.
type Workspace struct {
	*Slot
	repo    *gitstore.Repo
	manager *Manager
	config  *config.Config // nil in one that is only being salvaged
	number  slotNumber
}

// Prepare readies the workspace for an agent: at a commit, clean, filled, and with a copy of the cache.
func (w *Workspace) Prepare(ctx context.Context, commit gitstore.OID, s *run.Settings) (Start, *Cache, error) {
	if err := w.Renew(ctx, commit); err != nil {
		return Start{}, nil, err
	}
	included, cache, err := w.fill(ctx, s, false)
	return Start{Base: commit, Included: included}, cache, err
}

// Restage puts the workspace at a commit, with what another commit changed, if one is given, in the
// index and the files. The error may be a *gitstore.ConflictError.
func (w *Workspace) Restage(ctx context.Context, onto, change gitstore.OID) error {
	if change != "" && w.removeChanged(ctx, onto, change) {
		// There is nothing to merge, which saves a look at every file.
		if err := w.Renew(ctx, change); err != nil {
			return err
		}
		return w.SetHead(ctx, onto)
	}
	if err := w.Renew(ctx, onto); err != nil || change == "" {
		return err
	}
	return w.Apply(ctx, change)
}

// removeChanged deletes the files that a commit changes and the folders that it adds, so that git makes them all
// anew and none stays as an agent left it. It reports false, and may have deleted only some, unless the commit is a
// child of onto that changes no submodule.
func (w *Workspace) removeChanged(ctx context.Context, onto, change gitstore.OID) bool {
	w.takeRenewed()
	w.storeCache(ctx)
	base, baseErr := w.repo.ReadCommit(onto)
	commit, err := w.repo.ReadCommit(change)
	if baseErr != nil || err != nil || !slices.Equal(commit.Parents, []gitstore.OID{onto}) {
		return false
	}
	changes, err := w.repo.Changes(base.Tree, commit.Tree)
	if err != nil || slices.ContainsFunc(changes, func(c gitstore.Change) bool {
		return c.Old.Mode == gitstore.ModeSubmodule || c.New.Mode == gitstore.ModeSubmodule
	}) {
		return false
	}
	root, err := os.OpenRoot(w.Root)
	if err != nil {
		return false
	}
	defer func() { _ = root.Close() }()
	find := w.repo.Finder(base.Tree)
	for _, c := range changes {
		name := c.Path
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if entry, _ := find(dir); entry.Mode != gitstore.ModeTree {
				name = dir
			}
		}
		if root.RemoveAll(name) != nil {
			return false
		}
	}
	return true
}

// FillForChecks fills a workspace that is clean, and lends it the cache itself.
func (w *Workspace) FillForChecks(ctx context.Context, s *run.Settings) (*Cache, error) {
	_, cache, err := w.fill(ctx, s, true)
	return cache, err
}

// fill adds what a checkout lacks: submodules, the cache, and the user's files that .worktreeinclude
// names, whose secrets the masker then knows. Programs run under these settings from now on.
func (w *Workspace) fill(ctx context.Context, s *run.Settings, lend bool) (included []string, _ *Cache, err error) {
	w.config = s.Config
	w.markUsed()
	kind, err := sandboxKind(w.config)
	if err != nil {
		return nil, nil, err
	}
	if err := w.FillSubmodules(ctx); err != nil {
		return nil, nil, run.ExternalFailure(refs.FaultSetup, fmt.Errorf("cannot fill the submodules: %w", err))
	}
	cache, err := w.warm(ctx, kind, lend)
	if err == nil && kind != sandbox.Off {
		err = w.copyVirtualEnvs(ctx, kind)
	}
	if err != nil {
		return nil, nil, err
	}
	included, err = Include(ctx, w.repo, w.Root, s.Masker.Learn)
	return included, cache, err
}

// Run runs 'setup' or a check at the top of the workspace, as [proc.Supervisor.Run] does.
func (w *Workspace) Run(ctx context.Context, c proc.Command) (code int, err error) {
	c.Dir, c.Env = w.Root, append(c.Env, w.number.env())
	err = w.session(ctx, access{}, func(runner proc.Runner) (err error) {
		code, err = runner.Run(ctx, c)
		return err
	})
	return code, err
}

// AgentTempDir holds an agent's temporary files, and keeps those of one whose worker died until the next is run.
func (w *Workspace) AgentTempDir() string { return sandbox.SharedIn(w.Scratch()) }

// RunAgent makes one call to an agent at the top of the workspace. An error is not the agent's doing.
func (w *Workspace) RunAgent(ctx context.Context, agent harness.Agent, req harness.Request) (harness.Outcome, error) {
	return w.runAgent(ctx, access{commits: !req.ReadOnly, readOnly: req.ReadOnly, agent: agent, log: req.Log}, req)
}

// InThePast is a workspace in which an agent finds no commit, ref or object that came after the one checked out.
type InThePast struct{ Workspace *Workspace }

// RunAgent is [Workspace.RunAgent], without the user's hooks, which are today's.
func (p InThePast) RunAgent(ctx context.Context, agent harness.Agent, req harness.Request) (harness.Outcome, error) {
	return p.Workspace.runAgent(ctx, access{alone: true, agent: agent, log: req.Log}, req)
}

func (w *Workspace) runAgent(ctx context.Context, a access, req harness.Request) (outcome harness.Outcome, err error) {
	err = w.session(ctx, a, func(runner proc.Runner) error {
		req.Dir, req.Procs, req.Env = w.Root, runner, append(req.Env, w.number.env())
		req.TempDir = w.AgentTempDir()
		if err := attach(&req); err != nil {
			return err
		}
		if session, sandboxed := runner.(*sandbox.Session); sandboxed {
			req.Sandboxed, req.SeenAt = true, session.SeenAt()
		}
		outcome = a.agent.Run(ctx, req)
		return nil
	})
	if run.FailureIn(err) != nil { // the agent failed only because the sandbox did
		outcome.Failure = nil
	}
	return outcome, err
}

// Folder is a folder of the user's own, in which 'git ddx run' has an agent work.
type Folder struct {
	Dir   string
	Procs *proc.Supervisor
}

// RunAgent makes one call to an agent in the folder.
func (f Folder) RunAgent(ctx context.Context, agent harness.Agent, req harness.Request) (harness.Outcome, error) {
	req.Dir, req.Procs = f.Dir, withoutForgeTokens{f.Procs}
	return agent.Run(ctx, req), nil
}
