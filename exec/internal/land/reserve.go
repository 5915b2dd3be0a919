package land

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
)

// A worker that holds a bead whose landing has conflicted has that bead's files reserved. No other
// result that changes one of them joins the queue until it has joined, or has given up.

// ErrContested reports files that another bead has reserved, or is about to change.
var ErrContested = errors.New("another bead is changing the same files")

// reserves reports whether a live claim keeps any of the files from others.
func reserves(h refs.Held, files []string) bool {
	return h.Holder().Worker != "" && len(h.Retry.Collides) > 0 && overlap(h.Retry.Collides, files)
}

// reserver returns the bead that an entry must wait for, or "". Of two that have reservations, the earlier goes first.
func reserver(q *refs.MergeQueue, e *entry) bead.ID {
	held := slices.Concat(q.Entries, q.Others)
	own := slices.IndexFunc(held, func(h refs.Held) bool { return h.Bead == e.Change.Bead.ID })
	files := codePaths(e.patch.changes)
	for _, h := range q.Others {
		if h.Bead == e.Change.Bead.ID || !reserves(h, files) {
			continue
		}
		if own < 0 || len(held[own].Retry.Collides) == 0 || cmp.Or(h.Holder().Since.Compare(held[own].Holder().Since), cmp.Compare(h.Bead, held[own].Bead)) < 0 {
			return h.Bead
		}
	}
	return ""
}

// Available returns ErrContested if a bead could not have files to itself, as far as this clone knows.
func (b *Base) Available(tip Tip, id bead.ID, files []string) error {
	q, err := b.mergeQueue(tip)
	if err != nil {
		return err
	}
	return b.available(q, id, files)
}

func (b *Base) available(q *refs.MergeQueue, id bead.ID, files []string) error {
	changes := func(h refs.Held) bool {
		p, err := readPatch(b.repo, h.Holder().Queued.Patch)
		return err == nil && overlap(codePaths(p.changes), files)
	}
	if slices.ContainsFunc(q.Entries, changes) ||
		slices.ContainsFunc(slices.Concat(q.Entries, q.Others), func(h refs.Held) bool { return h.Bead != id && reserves(h, files) }) {
		return ErrContested
	}
	return nil
}

// Reserve confirms that a bead which has just been claimed has its files to itself, and returns the tip
// after which no worker changes them. Otherwise the error is ErrContested.
func (b *Base) Reserve(ctx context.Context, s *run.Settings, id bead.ID, files []string) (tip Tip, err error) {
	unlock, err := b.lockQueue(ctx)
	if err != nil {
		return tip, err
	}
	defer unlock()
	err = retry.Races().Do(ctx, retry.On(refs.ErrQueueMoved), func() error {
		v, err := b.view(ctx, Refresh{Settings: s})
		if err == nil {
			err = b.available(v.queue, id, files)
		}
		if err != nil {
			return err
		}
		tip = v.tip
		return v.queue.Place(ctx) // which stops a landing by anybody who has yet to see the claim
	})
	return tip, err
}
