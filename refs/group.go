package refs

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/retry"
)

// Writes are committed in groups, as a database does: whoever has the turn pushes all that are ready.

// maxWait is how long a write waits for the push before it, which a slow pre-push hook may hold up.
const maxWait = 2 * time.Second

// write is one caller's changes, which take effect together or not at all.
type write struct {
	ctx     context.Context
	changes []Change
	// branch goes with them. Without a commit it is only fetched if they lose a race.
	branch *BranchPush

	// records are what the last plan would push.
	records map[string]gitstore.OID
	// claims and err may be read once done is closed.
	claims []Claim
	err    error
	done   chan struct{}
}

func newWrite(ctx context.Context, branch *BranchPush, changes ...Change) *write {
	return &write{ctx: ctx, changes: changes, branch: branch, claims: make([]Claim, len(changes)), done: make(chan struct{})}
}

func (w *write) end(err error) {
	w.err = err
	close(w.done)
}

func (w *write) ended() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

func (w *write) movesBranch() bool { return w.branch != nil && w.branch.Commit != "" }

func (w *write) branches() []BranchPush {
	if w.branch == nil {
		return nil
	}
	return []BranchPush{*w.branch}
}

// clashes reports whether two writes cannot be in one push.
func (w *write) clashes(other *write) bool {
	return w.movesBranch() && other.movesBranch() || slices.ContainsFunc(w.changes, func(a Change) bool {
		return slices.ContainsFunc(other.changes, func(b Change) bool { return a.name == b.name })
	})
}

// writer holds the writes that wait for a push.
type writer struct {
	// turn is full while a group is being pushed.
	turn  chan struct{}
	mu    sync.Mutex
	ready []*write
}

// take removes, from the writes that are ready and wanted, those that can go together.
func (q *writer) take(wanted func(*write) bool) (group []*write) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var left []*write
	for _, w := range q.ready {
		if wanted(w) && !slices.ContainsFunc(group, w.clashes) {
			group = append(group, w)
		} else {
			left = append(left, w)
		}
	}
	q.ready = left
	return group
}

// submit returns once some writes have ended. For as long as linger, it leaves them for others to take along.
func (l *Ledger) submit(linger time.Duration, writes ...*write) {
	q := &l.writer
	q.mu.Lock()
	q.ready = append(q.ready, writes...)
	q.mu.Unlock()
	if linger > 0 {
		select {
		case <-writes[0].done:
		case <-time.After(linger):
		}
	}
	for _, w := range writes {
		for !w.ended() {
			select {
			case <-w.done:
			case q.turn <- struct{}{}:
				group := q.take(func(*write) bool { return true })
				l.commitGroup(group)
				<-q.turn
				if len(group) == 0 { // somebody who gave up waiting has it
					<-w.done
				}
			case <-time.After(maxWait):
				l.commitGroup(q.take(func(other *write) bool { return slices.Contains(writes, other) }))
			}
		}
	}
}

// commitGroup ends each of some writes, in one push unless that loses a race. One that is refused, by its
// events or by the remote, does not hold up the rest.
func (l *Ledger) commitGroup(group []*write) {
	if len(group) == 0 {
		return
	}
	ctx := group[0].ctx
	if len(group) > 1 { // one caller's interrupt must not leave the outcome of the others unknown
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 30*time.Minute)
		defer cancel()
	}
	err := retry.Races().Do(ctx, retry.On(gitstore.ErrMoved), func() (err error) {
		group, err = l.pushGroup(ctx, group)
		return err
	})
	for _, w := range group {
		if len(group) > 1 && !errors.Is(err, gitstore.ErrUnreachable) && !errors.Is(err, gitstore.ErrDenied) {
			l.commitGroup([]*write{w}) // to learn whose failure it was
		} else {
			w.end(err)
		}
	}
}

// pushGroup makes one try, and returns the writes that have not ended.
func (l *Ledger) pushGroup(ctx context.Context, group []*write) (left []*write, _ error) {
	records := map[string]gitstore.OID{}
	var branches []BranchPush
	for _, w := range group {
		switch err := l.plan(w, true); {
		case errors.Is(err, gitstore.ErrMoved):
			return slices.DeleteFunc(group, (*write).ended), err
		case err != nil || len(w.records) == 0 && !w.movesBranch():
			w.end(err)
		default:
			left, branches = append(left, w), append(branches, w.branches()...)
			maps.Copy(records, w.records)
		}
	}
	if len(left) == 0 {
		return nil, nil
	}
	pushErr, several := l.push(ctx, records, branches...), len(left) > 1
	for _, w := range left {
		// On a host without atomic pushes, a part of the group may have arrived.
		settled, err := pushErr == nil, error(nil)
		if !settled && several {
			settled, err = l.pushOutcome(w.records, slices.DeleteFunc(w.branches(), func(b BranchPush) bool { return b.Commit == "" }))
		}
		if settled && err == nil {
			for name, rev := range w.records {
				_ = l.advance(name, rev) // the remote has decided, and the next fetch would bring the record too
			}
		}
		if settled && !errors.Is(err, gitstore.ErrMoved) {
			w.end(err)
		}
	}
	left = slices.DeleteFunc(left, (*write).ended)
	if several && errors.Is(pushErr, ErrBehind) { // that was one write's own, and the rest go again
		pushErr = gitstore.ErrMoved
	}
	return left, pushErr
}
