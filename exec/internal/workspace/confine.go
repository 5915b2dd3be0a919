package workspace

import (
	"context"
	"fmt"
	"sync"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// confinement is what a manager has found out about the sandbox.
type confinement struct {
	probe       sync.Once
	unavailable error
	leaks       sync.Once

	mu sync.Mutex
	// box was made for config.
	box    *sandbox.Sandbox
	config *config.Config
}

// Verify is called before any agent runs under a config. Its error keeps agents from running.
func (m *Manager) Verify(ctx context.Context, cfg *config.Config) error {
	sandboxed, err := m.sandboxed(ctx, cfg)
	if err == nil && !sandboxed {
		m.confinement.leaks.Do(func() {
			if leak := CheckoutLeak(m.repo.Root, cfg); leak != nil {
				m.notices.Once(fmt.Sprintf("%v; %s", leak, hint.Of(leak)))
			}
		})
	}
	return err
}

// sandboxed reports whether programs run in the sandbox under a config.
func (m *Manager) sandboxed(ctx context.Context, cfg *config.Config) (bool, error) {
	if !cfg.Sandbox.Wanted() {
		return false, nil
	}
	c := &m.confinement
	c.probe.Do(func() { c.unavailable = sandbox.Probe(context.WithoutCancel(ctx)) })
	switch {
	case c.unavailable == nil:
		return true, nil
	case cfg.Sandbox.Mode == config.SandboxRequire:
		return false, run.ExternalFailure(refs.FaultSetup, fmt.Errorf("the sandbox is required, and cannot run: %w", c.unavailable))
	}
	m.notices.Once(fmt.Sprintf("the sandbox cannot run: %v. Agents and checks have a git directory of their own, but can reach your files, keys and network; %s",
		c.unavailable, hint.Of(c.unavailable)))
	return false, nil
}

// sandboxFor returns the sandbox for a config, or nil if programs run without one.
func (m *Manager) sandboxFor(ctx context.Context, cfg *config.Config) (*sandbox.Sandbox, error) {
	if sandboxed, err := m.sandboxed(ctx, cfg); !sandboxed {
		return nil, err
	}
	c := &m.confinement
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.config == cfg {
		return c.box, nil
	}
	box, err := sandbox.New(ctx, sandbox.Project{Repo: m.repo, Config: cfg, Pool: m.pool.Dir(), Home: m.pool.Home()})
	if err != nil {
		return nil, sandboxFault(&sandbox.Error{Cause: err})
	}
	for _, path := range box.Missing {
		m.notices.Once(fmt.Sprintf("the sandbox is to show '%s', which does not exist here", path))
	}
	c.box, c.config = box, cfg
	return box, nil
}
