package land

import (
	"context"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/mergequeue"
)

// place is one result in a line.
type place struct {
	// entry is nil for another worker's result, and holder for one of ours that is not announced.
	entry  *entry
	holder *life.Holder
	// now is how one of ours would land, if it fits.
	now        stacked
	state      mergequeue.Entry
	action     mergequeue.Action
	reservedBy bead.ID
}

// renewal returns when one of our announcements must be made again, or the zero time.
func (p place) renewal() time.Time {
	if p.entry == nil || p.holder == nil {
		return time.Time{}
	}
	return p.entry.Change.Lease.AnnounceAgain(*p.holder.Queued)
}

// line is the queue, followed by those of our results that have yet to join it.
type line struct {
	places []place
	// held are ours that stay out while a bead that is resolving a conflict has their files reserved.
	held []place
}

// lineUp stacks each result on those ahead of it.
func (l *lander) lineUp(ctx context.Context, v view) (result line, err error) {
	l.stacker.nextRound()
	tree := v.commit.Tree
	for _, p := range l.places(v.queue) {
		var next gitstore.OID
		if e := p.entry; e == nil {
			next = l.stacker.stack(ctx, tree, p.holder.Queued.Patch)
		} else if l.stacker.stack(ctx, v.commit.Tree, e.patch.id) == "" {
			p.state.Fit = mergequeue.ClashesBase
		} else if p.reservedBy = reserver(v.queue, e); p.reservedBy != "" {
			result.held = append(result.held, p)
			continue
		} else if next = l.stacker.stack(ctx, tree, e.patch.id); next != "" {
			if p.now, err = newStacked(l.base.repo, tree, next); err != nil {
				return result, err
			}
		}
		if next != "" {
			tree = next
		} else if p.state.Fit == mergequeue.Fits {
			p.state.Fit = mergequeue.ClashesAhead
		}
		if p.entry != nil {
			p.state.Verdict, p.state.Job = p.entry.describe(l.base.repo, p.now)
		}
		result.places = append(result.places, p)
	}
	return result, nil
}

func (l *lander) places(q *refs.MergeQueue) (places []place) {
	unannounced, rivals := slices.Clone(l.entries), q.Rivals(l.entries[0].Worker)
	for i, h := range q.Entries {
		at := slices.IndexFunc(unannounced, func(e *entry) bool { return e.Change.Attempt == h.Holder().Token })
		switch {
		case at >= 0:
			e := unannounced[at]
			placed := (rivals == 0 || i < q.Placed && e.shared) && h.Holder().Queued.Patch == e.patch.id
			places = append(places, place{entry: e, holder: h.Holder(), state: mergequeue.Entry{Ours: true, Placed: placed, Crowded: rivals > 1}})
			unannounced = slices.Delete(unannounced, at, at+1)
		case h.Holder().Worker != l.entries[0].Worker: // one of ours would be on its way out
			places = append(places, place{holder: h.Holder()})
		}
	}
	for _, e := range unannounced {
		places = append(places, place{entry: e, state: mergequeue.Entry{Ours: true, Crowded: rivals > 1}})
	}
	return places
}

func (n line) decide(limits mergequeue.Limits) {
	states := make([]mergequeue.Entry, len(n.places))
	for i, p := range n.places {
		states[i] = p.state
	}
	for i, action := range mergequeue.Decide(states, limits) {
		n.places[i].action = action
	}
}

func (n line) with(action mergequeue.Action) []place {
	return slices.DeleteFunc(slices.Clone(n.places), func(p place) bool { return p.action != action })
}

// outlook says what our first result waits for.
func (n line) outlook() (o mergequeue.Outlook) {
	var last life.WorkerID
	for _, p := range n.places {
		switch {
		case p.entry != nil:
			o.Checking = p.entry.job != nil
			return o
		case p.holder.Worker != last && p.state.Fit == mergequeue.Fits:
			o.Turns, last = o.Turns+1, p.holder.Worker
		}
	}
	return mergequeue.Outlook{Turns: 1}
}
