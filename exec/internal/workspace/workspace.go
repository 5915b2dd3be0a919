package workspace

import (
	"context"
	"fmt"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/exec/internal/secret"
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

// Prepare puts the workspace at a commit and fills it. It returns the user's untracked files that
// were copied in, whose secrets masker has then learnt.
func (w *Workspace) Prepare(ctx context.Context, commit gitstore.OID, masker *secret.Masker) (included []string, err error) {
	if err := w.Renew(ctx, commit); err != nil {
		return nil, err
	}
	return w.Fill(ctx, masker)
}

// Restage puts the workspace at a commit, with what another commit changed, if one is given, in the
// index and the files. The error may be a *gitstore.ConflictError. Call Fill before running anything.
func (w *Workspace) Restage(ctx context.Context, onto, change gitstore.OID) error {
	if err := w.Renew(ctx, onto); err != nil || change == "" {
		return err
	}
	return w.Apply(ctx, change)
}

// Fill adds what a checkout lacks: submodules, and the user's files that .worktreeinclude names.
func (w *Workspace) Fill(ctx context.Context, masker *secret.Masker) (included []string, err error) {
	if err := w.suitSandbox(ctx); err != nil {
		return nil, err
	}
	if err := w.FillSubmodules(ctx); err != nil {
		return nil, run.ExternalFailure(refs.FaultSetup, fmt.Errorf("cannot fill the submodules: %w", err))
	}
	return w.Include(ctx, masker.Learn)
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

// RunAgent makes one call to an agent at the top of the workspace. An error is not the agent's doing.
func (w *Workspace) RunAgent(ctx context.Context, agent harness.Agent, req harness.Request) (outcome harness.Outcome, err error) {
	err = w.session(ctx, access{commits: !req.ReadOnly, readOnly: req.ReadOnly, agent: agent, log: req.Log}, func(runner proc.Runner) error {
		req.Dir, req.Procs, req.Env = w.Root, runner, append(req.Env, w.number.env())
		if session, sandboxed := runner.(*sandbox.Session); sandboxed {
			req.Sandboxed, req.SeenAt, req.TempDir = true, session.SeenAt(), session.Shared()
		}
		outcome = agent.Run(ctx, req)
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
