package refs

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs/life"
)

// ErrUnshared reports a record that was written in this clone but has not reached the remote.
var ErrUnshared = errors.New("kept in this clone until the next sync")

// Change is what happens to one claim in a write.
type Change struct {
	name   string
	events []life.Event
	// admit, if not nil, may refuse the claim as it is found.
	admit func(Claim) error
	// order, if not nil, replaces a merge queue's order.
	order *[]life.AttemptID
	// always is set if the record is written even when it says nothing new.
	always bool
	// lease is set if the events are its holder's.
	lease *Lease
}

// On returns the change that some events make to a bead's claim.
func On(id bead.ID, events ...life.Event) Change { return Change{name: claimName(id), events: events} }

func (c Change) apply(claim *Claim) (err error) {
	if c.admit != nil {
		if err := c.admit(*claim); err != nil {
			return err
		}
	}
	if c.order != nil {
		claim.Order = *c.order
	}
	for _, event := range c.events {
		if claim.Record, err = life.Apply(claim.Record, event, time.Now().UTC()); err != nil {
			return err
		}
	}
	return nil
}

// Send applies an event to a bead's claim; see [Ledger.Write].
func (l *Ledger) Send(ctx context.Context, id bead.ID, event life.Event) error {
	return l.Write(ctx, On(id, event))
}

// Write makes changes. If the remote does not take them they are kept in this clone, for the next
// exchange, and the error matches ErrUnshared.
func (l *Ledger) Write(ctx context.Context, changes ...Change) error {
	err := l.writeOne(ctx, l.Online(), nil, changes...)
	if !IsRemoteError(err) {
		return err
	}
	if err := l.WriteHere(context.WithoutCancel(ctx), changes...); err != nil {
		return err
	}
	l.noteUnshared()
	return fmt.Errorf("%w: %w", ErrUnshared, err)
}

// WriteHere is [Ledger.Write] without the network: the records go out with the next exchange.
func (l *Ledger) WriteHere(ctx context.Context, changes ...Change) error {
	return l.writeOne(ctx, false, nil, changes...)
}

// Push fast-forwards a remote branch and makes changes, together or not at all, so that a worker which has
// lost its lease cannot land. If the branch has moved, the error is ErrBehind.
func (l *Ledger) Push(ctx context.Context, branch BranchPush, changes ...Change) error {
	return l.writeOne(ctx, true, &branch, changes...)
}

// write is the one way in which claims change: read, apply, commit and swap. After a lost race the events are applied
// again, to the rival's record. With share, the swap is a push.
func (l *Ledger) write(share bool, linger time.Duration, writes ...*write) {
	for _, w := range writes {
		for _, change := range w.changes { // only one goroutine passes the changes of several leases
			if change.lease != nil {
				change.lease.mu.Lock()
				defer change.lease.mu.Unlock()
			}
		}
	}
	if share {
		l.submit(linger, writes...)
		return
	}
	for _, w := range writes {
		w.end(retry.Races().Do(w.ctx, retry.On(gitstore.ErrMoved), func() error { return l.plan(w, false) }))
	}
}

func (l *Ledger) writeOne(ctx context.Context, share bool, branch *BranchPush, changes ...Change) error {
	w := newWrite(ctx, branch, changes...)
	l.write(share, 0, w)
	return w.err
}

// plan applies a write's events. It leaves in w.records what is to be pushed, and swaps the rest in this clone.
func (l *Ledger) plan(w *write, share bool) error {
	w.records = map[string]gitstore.OID{}
	for i, change := range w.changes {
		p, err := l.pair(change.name)
		if err != nil {
			return err
		}
		var changed bool
		switch w.claims[i], changed, err = l.nextClaim(change, p); {
		case err != nil:
			return err
		case !changed:
		case share && l.withoutJunkOrder(change.name, p).remote == p.remote: // nothing can be pushed over junk
			w.records[change.name] = w.claims[i].Rev
		default:
			if err := l.repo.SwapRef(Namespace+change.name, p.local, w.claims[i].Rev); err != nil {
				return err
			}
		}
	}
	return nil
}

// nextClaim stores the claim that follows from a change, unless that is the same one, and moves no ref.
func (l *Ledger) nextClaim(change Change, p pair) (next Claim, changed bool, err error) {
	before, heads, err := l.resolve(change.name, p)
	if err != nil {
		return Claim{}, false, err
	}
	next = before
	// An order is written even if it is the same, since that stops whoever has read the queue before.
	always := change.always || change.order != nil
	if err := change.apply(&next); err != nil || !always && reflect.DeepEqual(before.Store(), next.Store()) {
		return next, false, err
	}
	next.Rev, err = l.commit(next, heads)
	return next, true, err
}

func (l *Ledger) commit(c Claim, parents []gitstore.OID) (gitstore.OID, error) {
	message, err := c.message()
	if err != nil {
		return "", err
	}
	// A result in a shared queue travels as its claim's tree, so that other clones can build on it.
	if h := c.Holder(); h != nil && h.Queued != nil && !h.Queued.Local && l.repo.Has(h.Queued.Patch) {
		return l.repo.WriteCommit(h.Queued.Patch, message, parents...)
	}
	empty, err := l.repo.WriteTree(nil)
	if err != nil {
		return "", err
	}
	return l.repo.WriteCommit(empty, message, parents...)
}

// advance fast-forwards a local ref, and leaves alone one that is ahead or has diverged.
func (l *Ledger) advance(name string, next gitstore.OID) error {
	return retry.Races().Do(context.Background(), retry.On(gitstore.ErrMoved), func() error {
		old, err := l.repo.Ref(Namespace + name)
		if err != nil {
			return err
		}
		if old != "" {
			if forward, err := l.repo.Contains(next, old); err != nil || !forward || old == next {
				return err
			}
		}
		return l.repo.SwapRef(Namespace+name, old, next)
	})
}
