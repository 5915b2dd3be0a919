package refs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

// A merge queue has two parts. Each holder announces its result on its own claim, for which nobody
// competes. Any of them then places all announced results in the order that the branch's record holds.
// The order only says what to build on: a landing is safe because of the branch's own compare-and-swap.

// queueTerm is the longest that a dead machine keeps its place.
const queueTerm = 2 * time.Minute

// ErrQueueMoved reports a merge queue whose order has changed since it was read. The claims and the
// branch have been fetched again.
var ErrQueueMoved = errors.New("the merge queue has moved")

// Held is a bead with a live claim.
type Held struct {
	Bead bead.ID
	Claim
}

// Held returns the live claims as this clone last saw them. It skips those that cannot be read.
func (l *Ledger) Held() ([]Held, error) {
	pairs, err := l.pairs(claimsDir)
	if err != nil {
		return nil, err
	}
	var held []Held
	known, unheld := *cmp.Or(l.unheld.Load(), new(map[pair]bool)), map[pair]bool{}
	for name, p := range pairs {
		if known[p] {
			unheld[p] = true
			continue
		}
		c, _, err := l.resolve(name, p)
		if err == nil && c.Live() {
			held = append(held, Held{bead.DecodeID(strings.TrimPrefix(name, claimsDir)), c})
		}
		unheld[p] = err == nil && c.Holder() == nil && (p.local == p.remote || p.local == "" || p.remote == "")
	}
	l.unheld.Store(&unheld)
	return held, nil
}

// MergeQueue is the results that wait to land on one branch, as read at one moment.
type MergeQueue struct {
	// Entries is in the order of landing. The first Placed of them keep their order; the rest have
	// only been announced.
	Entries []Held
	Placed  int
	// Others are the live claims that are not in the queue.
	Others []Held

	ledger *Ledger
	branch string
	// upstream is nil for a queue that is this clone's alone.
	upstream *gitstore.Upstream
	// ordered is set if a record holds the order, and rev is that record. Otherwise time decides.
	ordered bool
	rev     gitstore.OID
}

// MergeQueue reads the queue of results for an upstream or, if that is nil, for a branch of this clone.
func (l *Ledger) MergeQueue(branch string, upstream *gitstore.Upstream) (*MergeQueue, error) {
	q := &MergeQueue{ledger: l, branch: branch, upstream: upstream}
	held, err := l.Held()
	if err != nil {
		return nil, err
	}
	order, err := q.readOrder()
	if err != nil {
		return nil, err
	}
	locks := l.repo.Locks()
	for _, h := range held {
		queued := h.Holder().Queued
		if queued == nil || queued.Branch != q.branch || queued.Local != (upstream == nil) || time.Now().After(queued.Expires) ||
			queued.Local && !slices.Contains(locks, lockOf(h.Holder().Worker)) {
			q.Others = append(q.Others, h)
			continue
		}
		q.Entries = append(q.Entries, h)
		if !q.ordered || slices.Contains(order, h.Holder().Token) {
			q.Placed++
		}
	}
	rank := func(h Held) uint { return uint(slices.Index(order, h.Holder().Token)) } //nolint:gosec // -1 is meant to come last
	slices.SortFunc(q.Entries, func(a, b Held) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Holder().Queued.Since.Compare(b.Holder().Queued.Since), cmp.Compare(a.Holder().Token, b.Holder().Token))
	})
	return q, nil
}

func (q *MergeQueue) readOrder() ([]life.AttemptID, error) {
	if q.upstream == nil {
		return nil, nil
	}
	q.branch = strings.TrimPrefix(q.upstream.Ref, "refs/heads/")
	name := landingName(q.branch)
	p, err := q.ledger.pair(name)
	if err != nil || q.ledger.withoutJunkOrder(name, p) != p {
		return nil, err
	}
	record, _, err := q.ledger.resolve(name, p)
	q.ordered, q.rev = true, record.Rev
	return record.Order, err
}

// reorder is the change that gives the branch's record an order, if it is still the record that was read.
func (q *MergeQueue) reorder(order []life.AttemptID) []Change {
	if !q.ordered {
		return nil
	}
	return []Change{{name: landingName(q.branch), order: &order, admit: func(c Claim) error {
		if c.Rev != q.rev {
			return ErrQueueMoved
		}
		return nil
	}}}
}

func landingName(branch string) string { return landingDir + bead.ID(branch).Encode() }

func (q *MergeQueue) tokens() (order []life.AttemptID) {
	for _, h := range q.Entries {
		order = append(order, h.Holder().Token)
	}
	return order
}

func (q *MergeQueue) write(ctx context.Context, changes ...Change) error {
	if q.upstream == nil {
		return q.ledger.WriteHere(ctx, changes...)
	}
	return q.ledger.Push(ctx, BranchPush{Upstream: *q.upstream}, changes...)
}

// Joiner is a result that asks for a place, or to keep the one that it has.
type Joiner struct {
	Lease *Lease
	Patch gitstore.OID
}

// Announcing says how results are announced.
type Announcing struct {
	// Here is set if there is nobody to tell. The announcement then only goes along with a later push.
	Here bool
	// Place does [MergeQueue.Place] in the same push, whose error may then be ErrQueueMoved.
	Place bool
	// Linger is how long to wait for another push to go along with.
	Linger time.Duration
}

// Announce tells the other workers of results, or that they are still there.
func (q *MergeQueue) Announce(ctx context.Context, joiners []Joiner, how Announcing) error {
	var changes []Change
	order, now := q.tokens(), time.Now().UTC()
	for i, j := range joiners {
		queued := life.Queued{Branch: q.branch, Local: q.upstream == nil, Patch: j.Patch, Since: now.Add(time.Duration(i)), Expires: now.Add(j.Lease.queueTerm())}
		if at := slices.Index(order, j.Lease.Token); at >= 0 && at < len(q.Entries) {
			queued.Since = q.Entries[at].Holder().Queued.Since
		} else {
			order = append(order, j.Lease.Token)
		}
		changes = append(changes, j.Lease.Change(j.Lease.Renewal(), life.Announced{Token: j.Lease.Token, Queued: &queued}))
	}
	if how.Here || q.upstream == nil {
		return q.ledger.WriteHere(ctx, changes...)
	}
	if how.Place {
		changes = append(changes, q.reorder(order)...)
	}
	w := newWrite(ctx, &BranchPush{Upstream: *q.upstream}, changes...)
	q.ledger.write(true, how.Linger, w)
	return w.err
}

func (s *Lease) queueTerm() time.Duration { return min(s.term, queueTerm) }

// AnnounceAgain returns when an announcement that this lease made should be made again.
func (s *Lease) AnnounceAgain(queued life.Queued) time.Time {
	return queued.Expires.Add(-s.queueTerm() / 2)
}

// Place fixes the order of all the results that have been announced, or returns ErrQueueMoved.
// Whoever has read the queue before can no longer land without joining it.
func (q *MergeQueue) Place(ctx context.Context) error {
	return q.write(ctx, q.reorder(q.tokens())...)
}

// Leave takes a result out of the queue, and keeps its claim.
func (q *MergeQueue) Leave(ctx context.Context, lease *Lease) error {
	return q.write(ctx, lease.Change(life.Announced{Token: lease.Token}))
}

// Rivals counts the workers that hold a bead, besides one.
func (q *MergeQueue) Rivals(ours life.WorkerID) int {
	workers := map[life.WorkerID]bool{}
	for _, h := range slices.Concat(q.Entries, q.Others) {
		if worker := h.Holder().Worker; worker != "" && worker != ours {
			workers[worker] = true
		}
	}
	return len(workers)
}

// Jump returns what must go with the landing of some results. One that has no place may land only if nobody
// has taken one meanwhile: otherwise the write gives ErrQueueMoved.
func (q *MergeQueue) Jump(ours life.WorkerID, landing []life.AttemptID) []Change {
	placed := q.tokens()[:q.Placed]
	if slices.ContainsFunc(landing, func(id life.AttemptID) bool { return !slices.Contains(placed, id) }) && q.Rivals(ours) > 0 {
		return q.reorder(nil)
	}
	return nil
}
