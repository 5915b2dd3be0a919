package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// confinement is what a manager has found out about the sandbox.
type confinement struct {
	leaks sync.Once

	mu sync.Mutex
	// box was made for config.
	box    *sandbox.Sandbox
	config *config.Config
}

// Verify is called before any agent runs under a config. Its error keeps agents from running.
func (m *Manager) Verify(_ context.Context, cfg *config.Config) error {
	kind, err := sandboxKind(cfg)
	if kind == sandbox.Off {
		m.confinement.leaks.Do(func() {
			if leak := CheckoutLeak(m.repo.Root, cfg); leak != nil {
				m.notices.Once(fmt.Sprintf("%v; %s", leak, hint.Of(leak)))
			}
		})
	}
	return err
}

// sandboxKind returns the sandbox that programs run in under a config.
func sandboxKind(cfg *config.Config) (sandbox.Kind, error) {
	kind, err := sandbox.Choose(cfg.Sandbox)
	if err != nil {
		return "", run.ExternalFailure(refs.FaultSetup, err)
	}
	return kind, nil
}

// sandboxFor returns the sandbox for a config, or nil if programs run without one.
func (m *Manager) sandboxFor(ctx context.Context, cfg *config.Config) (*sandbox.Sandbox, error) {
	kind, err := sandboxKind(cfg)
	if err != nil || kind == sandbox.Off {
		return nil, err
	}
	c := &m.confinement
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.config == cfg {
		return c.box, nil
	}
	box, err := sandbox.New(ctx, kind,
		sandbox.Project{Repo: m.repo, Config: cfg, Pool: m.pool.Dir(), Caches: m.pool.Caches()})
	if err != nil {
		return nil, sandboxFault(&sandbox.Error{Cause: err})
	}
	for _, path := range box.Missing {
		m.notices.Once(fmt.Sprintf("the sandbox is to show '%s', which does not exist here", path))
	}
	c.box, c.config = box, cfg
	return box, nil
}

// unconfined runs programs outside the sandbox. They have the user's global git config, and change only a copy.
type unconfined struct {
	procs     proc.Runner
	gitConfig string
}

func (w *Workspace) unconfined(procs proc.Runner) (unconfined, error) {
	text, err := w.repo.GlobalConfig()
	if err != nil {
		return unconfined{}, err
	}
	file := filepath.Join(w.Scratch(), "gitconfig")
	if err := cmp.Or(gitstore.RemoveTree(w.Scratch()), os.MkdirAll(w.AgentTempDir(), 0o700)); err != nil {
		return unconfined{}, fmt.Errorf("cannot copy your git config: %w", err)
	}
	return unconfined{procs, file}, os.WriteFile(file, []byte(text), 0o600)
}

func (u unconfined) Run(ctx context.Context, c proc.Command) (int, error) {
	c.Env = append([]string{"GIT_CONFIG_GLOBAL=" + u.gitConfig}, c.Env...)
	return u.procs.Run(ctx, c)
}
