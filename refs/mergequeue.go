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
)

// A merge queue has two parts. Each holder announces its result on its own claim, for which nobody
// competes. Any of them then places all announced results in the order that the branch's record holds.
// The order only says what to build on: a landing is safe because of the branch's own compare-and-swap.

// queueTerm is the longest that a dead machine keeps its place.
const queueTerm = 2 * time.Minute

// ErrQueueMoved reports a merge queue whose order has changed since it was read. The claims and the
// branch have been fetched again.
var ErrQueueMoved = errors.New("the merge queue has moved")

// Queued is a result's announcement.
type Queued struct {
	Branch string `json:"branch"`
	// Local is set if the result lands in its own clone alone.
	Local bool `json:"local,omitempty"`
	// Patch is a tree that holds the change. Unless Local is set, it is the tree of the claim's commit.
	Patch   gitstore.OID `json:"patch"`
	Since   time.Time    `json:"since"`
	Expires time.Time    `json:"expires"`
}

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
		if err == nil && c.Live {
			held = append(held, Held{bead.DecodeID(strings.TrimPrefix(name, claimsDir)), c})
		}
		unheld[p] = err == nil && c.Holder == nil && (p.local == p.remote || p.local == "" || p.remote == "")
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
		queued := h.Holder.Queued
		if queued == nil || queued.Branch != q.branch || queued.Local != (upstream == nil) || time.Now().After(queued.Expires) ||
			queued.Local && !slices.Contains(locks, h.Holder.Worker.lock()) {
			q.Others = append(q.Others, h)
			continue
		}
		q.Entries = append(q.Entries, h)
		if !q.ordered || slices.Contains(order, h.Holder.Token) {
			q.Placed++
		}
	}
	rank := func(h Held) uint { return uint(slices.Index(order, h.Holder.Token)) } //nolint:gosec // -1 is meant to come last
	slices.SortFunc(q.Entries, func(a, b Held) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Holder.Queued.Since.Compare(b.Holder.Queued.Since), cmp.Compare(a.Holder.Token, b.Holder.Token))
	})
	return q, nil
}

func (q *MergeQueue) readOrder() ([]AttemptID, error) {
	if q.upstream == nil {
		return nil, nil
	}
	q.branch = strings.TrimPrefix(q.upstream.Ref, "refs/heads/")
	name := landingName(q.branch)
	p, err := q.ledger.pair(name)
	if err != nil || q.ledger.withoutJunkTurn(name, p) != p {
		return nil, err
	}
	record, _, err := q.ledger.resolve(name, p)
	q.ordered, q.rev = true, record.Rev
	return record.Order, err
}

// reorder is the change that gives the branch's record an order, if it is still the record that was read.
func (q *MergeQueue) reorder(order []AttemptID) []recordChange {
	if !q.ordered {
		return nil
	}
	return []recordChange{{landingName(q.branch), func(c *Claim) error {
		if c.Rev != q.rev {
			return ErrQueueMoved
		}
		c.Order = order
		return nil
	}}}
}

func (q *MergeQueue) tokens() (order []AttemptID) {
	for _, h := range q.Entries {
		order = append(order, h.Holder.Token)
	}
	return order
}

func (q *MergeQueue) write(ctx context.Context, leases []*Lease, changes []recordChange) error {
	if q.upstream == nil {
		return q.ledger.writeLeased(ctx, false, leases, changes)
	}
	return q.ledger.writeLeased(ctx, true, leases, changes, BranchPush{Upstream: *q.upstream})
}

// Joiner is a result that asks for a place, or to keep the one that it has.
type Joiner struct {
	Lease *Lease
	Patch gitstore.OID
}

// Announce tells the other workers of results, or that they are still there. With place it does
// [MergeQueue.Place] in the same push, and its error may be ErrQueueMoved.
func (q *MergeQueue) Announce(ctx context.Context, joiners []Joiner, place bool) error {
	var leases []*Lease
	var changes []recordChange
	order, now := q.tokens(), time.Now().UTC()
	for i, j := range joiners {
		queued := Queued{Branch: q.branch, Local: q.upstream == nil, Patch: j.Patch, Since: now.Add(time.Duration(i)), Expires: now.Add(j.Lease.queueTerm())}
		if at := slices.Index(order, j.Lease.token); at >= 0 && at < len(q.Entries) {
			queued.Since = q.Entries[at].Holder.Queued.Since
		} else {
			order = append(order, j.Lease.token)
		}
		leases = append(leases, j.Lease)
		changes = append(changes, j.Lease.change(func(c *Claim) { c.Holder.Queued, c.Holder.Expires = &queued, now.Add(j.Lease.term) }))
	}
	if place {
		changes = append(changes, q.reorder(order)...)
	}
	return q.write(ctx, leases, changes)
}

func (s *Lease) queueTerm() time.Duration { return min(s.term, queueTerm) }

// Renewal returns when an announcement that this lease made should be made again.
func (s *Lease) Renewal(queued Queued) time.Time { return queued.Expires.Add(-s.queueTerm() / 2) }

// Place fixes the order of all the results that have been announced, or returns ErrQueueMoved.
// Whoever has read the queue before can no longer land without joining it.
func (q *MergeQueue) Place(ctx context.Context) error {
	return q.write(ctx, nil, q.reorder(q.tokens()))
}

// Leave takes a result out of the queue, and keeps its claim.
func (q *MergeQueue) Leave(ctx context.Context, lease *Lease) error {
	return q.write(ctx, []*Lease{lease}, []recordChange{lease.change(func(c *Claim) { c.Holder.Queued = nil })})
}

// Lander is a result that lands.
type Lander struct {
	Lease  *Lease
	Landed Landed
}

// Land pushes the last of the results' commits to the queue's upstream, and releases all of their
// claims in the same atomic push. It returns ErrBehind, with the leases still held, if the branch
// has moved. A result that has no place may land only if nobody has taken one meanwhile: otherwise
// the error is ErrQueueMoved.
func (q *MergeQueue) Land(ctx context.Context, results []Lander) error {
	var leases []*Lease
	var changes []recordChange
	unplaced := false
	for _, r := range results {
		leases, changes = append(leases, r.Lease), append(changes, r.Lease.landing(r.Landed))
		unplaced = unplaced || !slices.Contains(q.tokens()[:q.Placed], r.Lease.token)
	}
	if unplaced && q.hasRivals(leases[0].token) {
		changes = append(changes, q.reorder(nil)...)
	}
	return q.ledger.writeLeased(ctx, true, leases, changes, BranchPush{Upstream: *q.upstream, Commit: results[len(results)-1].Landed.Commit})
}

// hasRivals reports whether any worker holds a bead, besides the one that has this token.
func (q *MergeQueue) hasRivals(token AttemptID) bool {
	workers := map[WorkerID]bool{}
	for _, h := range slices.Concat(q.Entries, q.Others) {
		if h.Holder.Worker != "" || h.Holder.Token == token {
			workers[h.Holder.Worker] = true
		}
	}
	return len(workers) > 1
}
