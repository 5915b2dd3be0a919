// Package land moves the base branch, here and on its upstream. It is the only code that does.
package land

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/git-ddx/git-ddx/exec/internal/evidence"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Base is the branch that results land on.
type Base struct {
	Branch string
	// Named is set if the user chose the branch. Otherwise it is the one that was checked out when the command started.
	Named bool

	repo          *gitstore.Repo
	ledger        *refs.Ledger
	queue         *queue.Queue
	store         *evidence.Store
	checks        *gate.Memory
	notices       *run.Notices
	settings      *run.Source
	upstream      atomic.Pointer[gitstore.Upstream]
	fetched       atomic.Pointer[fetchTime]
	pendingCommit atomic.Pointer[pendingCommit]
	lander        *lander
}

// Open returns the store's branch. The store's notices are told of whatever keeps a landing from
// going as far as the user may expect. Once there are settings, the caller must call [Base.FindUpstream].
func Open(store *evidence.Store, memory *gate.Memory, settings *run.Source) *Base {
	p := store.Project
	b := &Base{Branch: store.Branch, repo: p.Repo, ledger: p.Ledger, queue: p.Queue, store: store, checks: memory, notices: store.Notices, settings: settings}
	b.lander = newLander(b)
	return b
}

// Upstream is nil if the branch has none on the remote that claims go through. Only with 'land: branch'
// can it be on another, of which that remote is a fork.
func (b *Base) Upstream() *gitstore.Upstream { return b.upstream.Load() }

// Reload reads git's config again, since the user may have added a remote or an upstream.
func (b *Base) Reload(ctx context.Context) error {
	unlock, err := b.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := b.repo.Reload(ctx); err != nil {
		return err
	}
	if err := b.ledger.Reload(ctx, b.Branch); err != nil {
		return err
	}
	return b.FindUpstream()
}

// FindUpstream decides, from git's config, where landings go.
func (b *Base) FindUpstream() error {
	upstream, err := b.repo.Upstream(b.Branch)
	switch {
	case err != nil:
		return err
	case upstream == nil:
	case b.ledger.Unshared() != "":
		b.notices.Condition(fmt.Sprintf("nothing is shared with '%s' until you run 'git ddx sync'", b.ledger.Unshared()))
	case upstream.Remote != b.ledger.Remote() && b.settings.Current().Config.Land == config.LandBranch:
	case upstream.Remote != b.ledger.Remote():
		b.notices.Condition(fmt.Sprintf("landings stay local: '%s' follows %s, but claims go through '%s'", b.Branch, upstream, b.ledger.Remote()))
		upstream = nil
	case !b.repo.PushesUpstream(b.Branch, *upstream):
		b.notices.Condition(fmt.Sprintf("landings stay local: '%s' follows %s, but 'git push' would not go there; 'git push -u REMOTE HEAD' gives it an upstream of its own", b.Branch, upstream))
		upstream = nil
	}
	b.upstream.Store(upstream)
	return nil
}

// Local returns the branch's tip in this clone.
func (b *Base) Local() (gitstore.OID, error) {
	tip, err := b.repo.Ref("refs/heads/" + b.Branch)
	if err == nil && tip == "" {
		return "", hint.With(fmt.Errorf("the branch '%s' has been renamed or deleted", b.Branch), "run 'git ddx work' on the branch that results should land on")
	}
	return tip, err
}

// CheckedOut reports whether the working tree that the command started in is still on the base.
func (b *Base) CheckedOut(ctx context.Context) bool {
	branch, err := b.repo.Branch(ctx)
	return err == nil && branch == b.Branch && b.repo.Unfinished() == ""
}

// Configured returns an error if the base's config is missing from the working tree. Either the user
// is removing git-ddx, or git is switching to a branch without it. Work must not go on without checks.
func (b *Base) Configured() error {
	if _, err := os.Lstat(filepath.Join(b.repo.Root, config.File)); err == nil {
		return nil
	}
	tip, err := b.Local()
	if err != nil {
		return err
	}
	if entry, err := b.repo.Lookup(tip, config.File); err != nil || entry.ID == "" {
		return err
	}
	return hint.With(fmt.Errorf("%s is deleted", config.File), "commit that yourself, or run 'git checkout HEAD -- %s'", config.File)
}

// lock excludes the clone's other processes while the branch is read and moved.
func (b *Base) lock(ctx context.Context) (gitstore.Unlock, error) { return b.repo.Lock(ctx, "base") }

// lockQueue excludes them from reading the merge queue until what follows from it is written. Take it before lock.
func (b *Base) lockQueue(ctx context.Context) (gitstore.Unlock, error) {
	return b.repo.Lock(ctx, "landing")
}
