package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// The methods in this file change a bead's status and then its claim. An error that matches
// refs.ErrUnshared means that all was done, but that the remote has yet to hear of the claim.

// Close closes beads, all or none, and releases the user's own claims on them.
func (q *Queue) Close(ctx context.Context, reason string, ids ...bead.ID) error {
	return q.move(ctx, ids, bead.Closed, func(v *View, b *bead.Bead) (bead.Change, error) {
		return v.transition(b, bead.Closed, reason)
	})
}

// Delete deletes beads, all or none. Their files stay, so that no merge can bring them back.
func (q *Queue) Delete(ctx context.Context, reason string, ids ...bead.ID) error {
	return q.move(ctx, ids, bead.Deleted, func(v *View, b *bead.Bead) (bead.Change, error) {
		return v.transition(b, bead.Deleted, reason)
	})
}

// Block sets beads aside until they are unblocked.
func (q *Queue) Block(ctx context.Context, reason string, ids ...bead.ID) error {
	return q.steer(ctx, ids, func(v *View, b *bead.Bead) (bead.Change, error) {
		if v.status(&b.Head) == bead.Closed {
			return bead.Change{}, alreadyClosed(b.ID)
		}
		return v.transition(b, bead.Blocked, reason)
	})
}

func alreadyClosed(id bead.ID) error {
	return hint.With(fmt.Errorf("'%s' is closed", id), "run 'git ddx bead reopen %s' first", id)
}

// Reopen opens beads afresh, whatever closed, deleted, blocked or parked them, and gives up waiting
// for a result that is elsewhere, unless that is in an open request. A reason is kept as a comment.
func (q *Queue) Reopen(ctx context.Context, reason string, ids ...bead.ID) error {
	return q.move(ctx, ids, bead.Open, func(v *View, b *bead.Bead) (bead.Change, error) {
		c, err := v.transition(b, bead.Open, "")
		c.Add = q.remark(b.ID, reason)
		return c, err
	})
}

// Unblock lifts a block set by hand or by the loop. The bead gets a full count of attempts again,
// and keeps its tier, its findings and its last result.
func (q *Queue) Unblock(ctx context.Context, ids ...bead.ID) error {
	if err := q.refresh(ctx, ids); err != nil {
		return err
	}
	err := q.steer(ctx, ids, func(v *View, b *bead.Bead) (bead.Change, error) {
		switch v.status(&b.Head) {
		case bead.Closed:
			return bead.Change{}, alreadyClosed(b.ID)
		case bead.Blocked:
			c := bead.Change{Set: bead.Fields{bead.KeyStatus: bead.Value(bead.Open)}, Unset: []bead.Key{bead.KeyBlockReason}}
			rememberBlock(c, b)
			return c, nil
		}
		return bead.Change{}, nil
	})
	if err != nil && !errors.Is(err, refs.ErrUnshared) {
		return err
	}
	return cmp.Or(q.send(ctx, ids, life.Unblocked{}), err)
}

// Accept opens beads that are proposed, all or none. One that is open already stays so.
func (q *Queue) Accept(ctx context.Context, ids ...bead.ID) error {
	return q.steer(ctx, ids, func(v *View, b *bead.Bead) (bead.Change, error) {
		switch status := v.status(&b.Head); status {
		case bead.Open:
			return bead.Change{}, nil
		case bead.Proposed:
			return bead.Change{Set: bead.Fields{bead.KeyStatus: bead.Value(bead.Open)}}, nil
		default:
			return bead.Change{}, hint.With(fmt.Errorf("'%s' is not proposed: it is %s", b.ID, status), "run 'git ddx bead show %s'", b.ID)
		}
	})
}

// move edits beads that are going to a status, or to none, and then tells their claims.
func (q *Queue) move(ctx context.Context, ids []bead.ID, to bead.Status, decide func(*View, *bead.Bead) (bead.Change, error)) error {
	if to == bead.Open {
		if err := q.refresh(ctx, ids); err != nil {
			return err
		}
	}
	var changes []refs.Change
	err := q.edit(ctx, ids, func(v *View, b *bead.Bead) (bead.Change, error) {
		switch to {
		case bead.Open:
			changes = append(changes, refs.On(b.ID, life.Reopened{InRequest: v.CarriesOn(b.ID)}))
		case bead.Closed, bead.Deleted:
			changes = append(changes, refs.On(b.ID, life.ClosedByHand{By: q.user()}))
		}
		return decide(v, b)
	})
	if err != nil {
		return err
	}
	return q.ledger.Write(ctx, changes...)
}

// CarriesOn reports whether a bead has a request of its own that is still open, which reopening it does not give up.
func (v *View) CarriesOn(id bead.ID) bool {
	item, err := v.Item(id)
	if err != nil {
		return false
	}
	request, parked := v.Request(item), item.Claim.Parked()
	return request != nil && !request.Shared && (parked == nil || parked.For != life.ClosedRequest)
}

// transition returns the change that gives a bead a status; it is empty if there is nothing to say.
func (v *View) transition(b *bead.Bead, to bead.Status, reason string) (bead.Change, error) {
	c := bead.Change{Set: bead.Fields{bead.KeyStatus: bead.Value(to)}}
	reasonKey := map[bead.Status]bead.Key{
		bead.Closed: bead.KeyCloseReason, bead.Blocked: bead.KeyBlockReason, bead.Deleted: bead.KeyDeleteReason,
	}[to]
	switch {
	case to == bead.Closed && v.status(&b.Head) != bead.Closed:
		c = bead.Closing(v.now, reason, "")
	case to == bead.Closed:
		c.Set = bead.Fields{}
	case to == bead.Deleted:
		c.Set[bead.KeyDeletedAt] = bead.Value(v.now.UTC())
	default:
		var err error
		if c.Reopens, err = v.overridden(b, to); err != nil {
			return c, err
		}
		if b.Status == to && len(c.Reopens) == 0 {
			c.Set = bead.Fields{}
			break
		}
		c.Unset = without([]bead.Key{
			bead.KeyClosedAt, bead.KeyCloseReason, bead.KeyClosedVia, bead.KeyBlockReason, bead.KeyDeletedAt, bead.KeyDeleteReason,
		}, []bead.Key{reasonKey})
		if to != bead.Blocked {
			rememberBlock(c, b)
		}
	}
	if reason != "" && reason != b.Text(reasonKey) {
		c.Set[reasonKey] = bead.Value(reason)
	}
	return c, nil
}

// rememberBlock keeps the reason of a block that a change lifts, for the next attempt.
func rememberBlock(c bead.Change, b *bead.Bead) {
	if reason := b.Text(bead.KeyBlockReason); reason != "" {
		c.Set[bead.KeyLastBlockReason] = bead.Value(reason)
	}
}

// overridden returns the keys of the closings that a new status overrides and that the file does
// not list yet.
func (v *View) overridden(b *bead.Bead, to bead.Status) ([]string, error) {
	if to != bead.Open && v.status(&b.Head) != bead.Closed && b.Status != bead.Deleted {
		return nil, nil
	}
	claim, err := v.ledger.Claim(b.ID)
	keys := []string{b.ClosedVia}
	if landing := claim.Landing(); landing != nil && !v.CarriesOn(b.ID) {
		keys = append(keys, landing.Key)
	}
	for _, c := range v.Closings(b.ID) {
		keys = append(keys, c.Key)
	}
	slices.Sort(keys)
	return without(slices.Compact(keys), append([]string{""}, b.Reopened...)), err
}

// refresh fetches the claims if one of the beads has any. A remote that is away is no error: the
// write that follows says so.
func (q *Queue) refresh(ctx context.Context, ids []bead.ID) error {
	for _, id := range ids {
		if claim, err := q.ledger.Claim(id); err != nil || claim.Rev != "" {
			return q.fetch(ctx)
		}
	}
	return nil
}

func (q *Queue) fetch(ctx context.Context) error {
	if err := q.ledger.Fetch(ctx); !refs.IsRemoteError(err) {
		return err
	}
	return nil
}

// send applies one event to each bead's claim, in one write.
func (q *Queue) send(ctx context.Context, ids []bead.ID, event life.Event) error {
	changes := make([]refs.Change, len(ids))
	for i, id := range ids {
		changes[i] = refs.On(id, event)
	}
	return q.ledger.Write(ctx, changes...)
}
