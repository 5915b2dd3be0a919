// Package workspace lends out the worktrees of the pool, and is the only place where project code
// or an agent is started in one.
package workspace

import (
	"context"
	"errors"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// Manager holds the pool and the child processes of one run.
type Manager struct {
	repo    *gitstore.Repo
	branch  string // that results land on
	pool    *Pool
	notices *run.Notices
	procs   *proc.Supervisor // nil until Start

	confinement confinement
}

// Open returns the manager of a checkout's pool, and creates nothing.
func Open(repo *gitstore.Repo, cfg *config.Config, branch string, notices *run.Notices) *Manager {
	return &Manager{repo: repo, branch: branch, pool: OpenPool(repo, cfg.Worktrees), notices: notices}
}

// Start makes the manager's workspaces able to run programs. The caller must call Close.
func (m *Manager) Start() (err error) {
	m.procs, err = proc.Guarded()
	return err
}

// Started reports whether programs may be run. In a hook they may not.
func (m *Manager) Started() bool { return m.procs != nil }

// Close kills whatever is still running.
func (m *Manager) Close() { m.procs.Close() }

// ProcsID identifies the run's child processes to [proc.Reap].
func (m *Manager) ProcsID() string { return m.procs.ID() }

// RunOutside runs a program of the user's own, such as gh, outside any workspace.
func (m *Manager) RunOutside(ctx context.Context, c proc.Command) (int, error) {
	return m.procs.Run(ctx, c)
}

// Take returns a free workspace as its last user left it. The caller must call its Release.
func (m *Manager) Take(ctx context.Context, cfg *config.Config, commit gitstore.OID) (*Workspace, error) {
	slot, err := m.pool.Take(ctx, commit)
	if err != nil {
		return nil, err
	}
	if m.procs != nil { // git and its filters must not go on in the worktree after we have died
		slot.Worktree = slot.WithEnv(m.procs.Adopt())
	}
	w := m.workspace(slot)
	w.config = cfg
	return w.numbered()
}

func (m *Manager) workspace(slot *Slot) *Workspace {
	return &Workspace{Slot: slot, repo: m.repo, manager: m}
}

// Abandoned calls visit for each free workspace whose last user died without finishing.
func (m *Manager) Abandoned(visit func(*Workspace) error) error {
	return m.pool.Abandoned(func(slot *Slot) error { return visit(m.workspace(slot)) })
}

// Trim removes the free worktrees beyond the first few, and those of the checkout's former pools.
func (m *Manager) Trim(keep int) error {
	_, err := m.trim(keep, false)
	return err
}

func (m *Manager) trim(keep int, dryRun bool) (int, error) {
	former, formerErr := m.pool.RemoveFormer(dryRun)
	idle, err := m.pool.Trim(keep, dryRun)
	return len(former) + len(idle), errors.Join(formerErr, err)
}

// Collect trims the pool to one worktree, removes the pools of checkouts that are gone, and counts
// the worktrees that it removed. With dryRun it only counts.
func (m *Manager) Collect(dryRun bool) (int, error) {
	trimmed, trimErr := m.trim(1, dryRun)
	orphans, err := m.pool.RemoveOrphans(dryRun)
	return trimmed + len(orphans), errors.Join(trimErr, err)
}
