package app

import (
	"context"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
)

// CatchUpCommand is the name of a hidden subcommand that must call [CatchUp].
const CatchUpCommand = "__catch-up"

// maxWait is how long a command that only reads waits for the remote.
const maxWait = 3 * time.Second

// Freshen brings this clone's view of the remote up to date, if that is due, and reports whether it is. The fetch is a
// process of its own, so that one which takes longer than maxWait still helps the next command.
func (p *Project) Freshen(ctx context.Context) (fresh bool) {
	if p.settings.Program == "" || !p.Ledger.Stale() {
		return true
	}
	cmd := exec.Command(p.settings.Program, CatchUpCommand, "--config="+p.settings.ConfigFile)
	cmd.Dir, cmd.Env = p.Repo.Root, gitstore.ChildEnv()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // with no terminal, nothing can prompt
	if cmd.Start() != nil {
		return false
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the time of the last fetch tells how it went
		close(ended)
	}()
	select {
	case <-ended:
	case <-ctx.Done():
	case <-time.After(maxWait):
	}
	return !p.Ledger.Stale()
}

// KeepFresh calls [Project.Freshen] whenever that is due, until ctx ends. It asks a remote that is away no more often.
func (p *Project) KeepFresh(ctx context.Context) {
	for retry.Sleep(ctx, refs.FreshFor+100*time.Millisecond) == nil {
		p.Freshen(ctx)
	}
}

// Lagging reports whether [Project.KeepFresh] has failed to.
func (p *Project) Lagging() bool {
	return p.Ledger.Online() && time.Since(p.Ledger.FetchedAt()) > 2*refs.FreshFor+maxWait
}

// Staleness says how old the view of the remote is.
func (p *Project) Staleness() string {
	at := p.Ledger.FetchedAt()
	if at.IsZero() {
		return fmt.Sprintf("'%s' did not answer in time, so this is as of this clone's last fetch", p.Ledger.Remote())
	}
	return fmt.Sprintf("'%s' did not answer in time, so this is as of %v ago", p.Ledger.Remote(), time.Since(at).Round(time.Second))
}

// CatchUp is the work of [Project.Freshen]. No hook runs, since a tracked file may be one.
func CatchUp(ctx context.Context, repo *gitstore.Repo, settings Settings, notifier Notifier) error {
	repo.SkipHooks()
	waiting, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	unlock, err := repo.Lock(waiting, "catch-up")
	if err != nil {
		return err
	}
	defer unlock()
	p, err := Open(ctx, repo, settings, notifier)
	if err != nil || !p.Ledger.Stale() {
		return err
	}
	ctx, cancel = context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return p.Ledger.CatchUp(ctx)
}
