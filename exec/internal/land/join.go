package land

import (
	"context"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/mergequeue"
)

// keepPlaces gets our results places in the queue, and keeps or gives up those that they have. It
// makes one write at most, and reports whether it has.
func (l *lander) keepPlaces(ctx context.Context, v view, line line) (wrote bool, err error) {
	for _, p := range line.held {
		if p.holder != nil {
			return true, v.queue.Leave(ctx, p.entry.Change.Lease)
		}
	}
	var joiners []refs.Joiner
	due, joining := false, false
	for _, p := range line.places {
		e := p.entry
		isNew := p.action == mergequeue.Join && (p.holder == nil || p.holder.Queued.Patch != e.patch.id)
		if isNew { // what goes out differs from the tip by this change and by nothing else
			if e.patch, err = writePatch(l.base.repo, v.commit.Tree, l.stacker.stack(ctx, v.commit.Tree, e.patch.id)); err != nil {
				return false, err
			}
		}
		if isNew || !p.renewal().IsZero() { // renewals ride along
			joiners = append(joiners, refs.Joiner{Lease: e.Change.Lease, Patch: e.patch.id})
			due = due || isNew || time.Now().After(p.renewal())
		}
		joining = joining || p.action == mergequeue.Join
	}
	switch {
	case due:
		// Among other workers the race for the order is often lost, and the winner places whatever is announced.
		alone := !slices.ContainsFunc(line.places, func(p place) bool { return p.entry == nil })
		return true, v.queue.Announce(ctx, joiners, joining && alone)
	case joining:
		return true, v.queue.Place(ctx)
	}
	return false, nil
}
