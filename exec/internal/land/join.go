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
	due, joining, rivals := false, false, v.queue.Rivals(l.entries[0].Worker)
	for _, p := range line.places {
		e := p.entry
		isNew := p.action == mergequeue.Join && (p.holder == nil || p.holder.Queued.Patch != e.patch.id || !e.shared)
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
		return true, l.announce(ctx, v, line, joiners, joining, rivals)
	case joining && l.placesNow(v):
		return true, v.queue.Place(ctx)
	}
	return false, nil
}

// placesNow reports whether it is this worker's turn to place the announced results. Were all to try, all but one
// would push in vain, so it falls to the owner of the first, and to the others only if that one is slow.
func (l *lander) placesNow(v view) bool {
	unplaced := v.queue.Entries[v.queue.Placed:]
	if len(unplaced) == 0 || unplaced[0].Holder().Worker == l.entries[0].Worker {
		return true
	}
	if first := unplaced[0].Holder().Token; first != l.unplaced {
		l.unplaced, l.unplacedSince = first, time.Now()
	}
	return time.Since(l.unplacedSince) > 2*time.Second+4*l.base.lastFetch().took
}

func (l *lander) announce(ctx context.Context, v view, line line, joiners []refs.Joiner, joining bool, rivals int) error {
	// Among other workers the race for the order is often lost, and the winner places whatever is announced.
	alone := rivals <= 1 && !slices.ContainsFunc(line.places, func(p place) bool { return p.entry == nil })
	// There is nobody to tell while no other worker holds a bead, and nobody else moves the branch.
	how := refs.Announcing{Here: rivals == 0 && v.tip.Onto == l.landed, Place: joining && alone}
	if joining && rivals > 1 { // the job that this frees is about to claim a bead
		how.Linger = min(l.base.lastFetch().took, time.Second)
		for _, p := range line.with(mergequeue.Join) {
			p.entry.Waiting("")
		}
	}
	err := v.queue.Announce(ctx, joiners, how)
	for _, e := range l.entries {
		if slices.ContainsFunc(joiners, func(j refs.Joiner) bool { return j.Lease == e.Change.Lease }) {
			e.shared = err == nil && !how.Here
		}
	}
	return err
}
