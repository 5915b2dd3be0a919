package land

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// pushTimeout bounds a push, the user's pre-push hook included.
const pushTimeout = 30 * time.Minute

// move is a branch's move, with the events that go with it.
type move struct {
	branch string
	// upstream is where the branch moves, or nil for this clone. There it moves only from the commit in from, which
	// is "" for a new branch.
	upstream *gitstore.Upstream
	from, to gitstore.OID
	// leases must still be held for the branch to move.
	leases  []*refs.Lease
	changes []refs.Change
}

// moveOf returns a move of the base from this tip, that goes as far as a landing does.
func (t Tip) moveOf(branch string) move {
	if t.Push {
		return move{branch: branch, upstream: &t.Upstream}
	}
	return move{branch: branch, from: t.Onto}
}

// closes adds the event that ends a lease's attempt.
func (m *move) closes(lease *refs.Lease, event life.Event) {
	events := []life.Event{event}
	if m.upstream != nil { // the push itself is the test of the lease
		events = []life.Event{lease.Renewal(), event}
	}
	m.leases, m.changes = append(m.leases, lease), append(m.changes, lease.Change(events...))
}

// publish is the one way in which git-ddx puts commits on a branch for others. On a remote, the branch and the
// events go in one push. The caller must hold the base's lock. If the branch has moved meanwhile, the error is
// refs.ErrBehind or gitstore.ErrMoved.
func (b *Base) publish(ctx context.Context, m move) error {
	// An interrupt now would only leave the outcome unknown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pushTimeout)
	defer cancel()
	if m.upstream == nil {
		return b.publishHere(ctx, m)
	}
	if err := b.ledger.Push(ctx, refs.BranchPush{Upstream: *m.upstream, Commit: m.to}, m.changes...); err != nil {
		return err
	}
	if m.branch == b.Branch {
		b.followPush(ctx, *m.upstream, m.to)
	}
	return nil
}

// publishHere tests the leases, moves the branch, and then records the events. After a crash in between,
// the next run finds the commit on the branch.
func (b *Base) publishHere(ctx context.Context, m move) (err error) {
	for _, lease := range m.leases {
		if err := lease.Renew(ctx); err != nil {
			return err
		}
	}
	if m.from == "" {
		err = b.repo.SwapRef("refs/heads/"+m.branch, "", m.to)
	} else if m.from != m.to {
		err = b.repo.MoveBranch(ctx, m.branch, m.from, m.to)
	}
	if err != nil {
		return err
	}
	for _, change := range m.changes {
		if err := b.ledger.Write(ctx, change); err != nil && !errors.Is(err, life.ErrLost) {
			b.notices.Event(fmt.Sprintf("the record of %s on '%s': %v", m.to.Short(), m.branch, err))
		}
	}
	return nil
}

// locked runs a function with the clone's other processes kept from the base.
func (b *Base) locked(ctx context.Context, do func() error) error {
	unlock, err := b.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return do()
}

// followPush moves the local branch to a commit that has just been pushed. If it cannot follow now, the next refresh sees to it.
func (b *Base) followPush(ctx context.Context, upstream gitstore.Upstream, commit gitstore.OID) {
	if local, err := b.Local(); err == nil && local != commit {
		if forward, _ := b.repo.Contains(commit, local); forward {
			_, _ = b.follow(ctx, upstream, local, commit)
		}
	}
}
