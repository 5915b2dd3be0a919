package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// startSome claims beads from the front of the list, as many in one push as there are free jobs. A limit or the cost cap
// holds up only the beads that need an agent, so its error is returned once the rest have had their chance. If other
// workers took every bead that could be started, the error is attempt.ErrTaken.
func (l *loop) startSome(
	ctx context.Context, view *queue.View, items []*queue.Item, mayMendBase func(*queue.Item) bool,
) error {
	var held, taken, fatal error
	sortOut := func(item *queue.Item, err error) {
		switch f := run.FailureIn(err); {
		case errors.Is(err, attempt.ErrTaken):
			taken, l.lostRace = err, true
		case errors.Is(err, land.ErrContested):
			l.contested = true
		case errors.As(err, new(*attempt.UnworkableError)):
			l.w.Notices.Condition(fmt.Sprintf("skipping %s: %v", item.ID, err))
		case errors.As(err, new(*route.Limit)), f != nil && f.Fault == refs.FaultCostCap:
			held = cmp.Or(held, err)
		default:
			fatal = cmp.Or(fatal, err)
		}
	}
	for len(items) > 0 && l.hasFreeJob() && fatal == nil && ctx.Err() == nil {
		if l.lostRace {
			spread(items, l.rank(view))
		}
		var chosen []*queue.Item
		var offers []attempt.Offer
		for len(items) > 0 && l.hasFreeJob() && fatal == nil && !slices.ContainsFunc(offers, attempt.Offer.Excludes) {
			item := items[0]
			items = items[1:]
			if offer, ok, err := l.offer(ctx, view, item, mayMendBase(item)); err != nil {
				sortOut(item, err)
			} else if ok {
				chosen, offers = append(chosen, item), append(offers, offer)
			}
			if l.w.Options.Once && len(offers) > 0 {
				break
			}
		}
		attempts, errs := l.w.Attempts.Claim(ctx, view, offers...)
		for i, item := range chosen {
			if errs[i] != nil {
				delete(l.running, item.ID)
				l.alone = false
				sortOut(item, errs[i])
			} else {
				l.start(ctx, item.ID, attempts[i])
			}
		}
	}
	if len(l.running) > 0 {
		taken = nil
	}
	return cmp.Or(fatal, ctx.Err(), held, taken)
}

// offer gives a bead a job, unless it must not start now.
func (l *loop) offer(ctx context.Context, view *queue.View, item *queue.Item, mayMendBase bool) (_ attempt.Offer, ok bool, _ error) {
	if l.full() && !l.started[item.ID] || item.Claim.LastChance() && len(l.running) > 0 {
		return attempt.Offer{}, false, nil
	}
	next, err := view.Next(item)
	if err != nil {
		return attempt.Offer{}, false, err
	}
	hot := next.Step == life.Implement && l.likelyToConflict(view, item.ID)
	if hot && slices.ContainsFunc(slices.Collect(maps.Keys(l.running)), func(id bead.ID) bool { return l.likelyToConflict(view, id) }) {
		return attempt.Offer{}, false, nil
	}
	plan, err := l.w.Attempts.Plan(l.w.Settings.Current(), view, item, next.Step)
	if err != nil {
		return attempt.Offer{}, false, err
	}
	plan.MayMendBase = mayMendBase
	offer, err := l.w.Attempts.Offer(ctx, plan, l.tip, view)
	if err != nil {
		return offer, false, err
	}
	l.running[item.ID], l.alone = true, item.Claim.LastChance()
	return offer, true, nil
}

func (l *loop) likelyToConflict(view *queue.View, id bead.ID) bool {
	if len(l.hotFiles.hot) == 0 {
		return false
	}
	b, err := view.Load(id)
	return err == nil && l.hotFiles.likely(b.Title+" "+b.Text(bead.KeyDescription)+" "+b.Text(bead.KeyAcceptance))
}

func (l *loop) start(ctx context.Context, id bead.ID, claimed *attempt.Attempt) {
	l.attempted[id], l.started[id] = true, true
	go func() { l.reports <- claimed.Run(ctx, func() { l.queued <- id }) }()
	if l.w.Options.Once {
		l.summary.StopReason = Once
	}
}

// rank returns this worker's place among those that hold as few beads as it does, and so are about to claim one too.
// If it holds none, the others cannot count it, and its place is by chance.
func (l *loop) rank(view *queue.View) int {
	items, _ := view.Unfinished() // they have been read
	holds, own := map[life.WorkerID]int{}, l.w.Attempts.Worker()
	for _, item := range items {
		if item.Claim.Running() {
			holds[item.Claim.Holder().Worker]++
		}
	}
	if holds[own] == 0 {
		return rand.Int()
	}
	rank := 0
	for worker, beads := range holds {
		if worker < own && beads <= holds[own] {
			rank++
		}
	}
	return rank
}

// spread turns the most urgent beads by a worker's rank, so that workers which have collided do not go for the same one again.
func spread(items []*queue.Item, rank int) {
	equal := 1
	for equal < len(items) && items[equal].Priority == items[0].Priority && items[equal].Precedence() == items[0].Precedence() {
		equal++
	}
	copy(items, slices.Concat(items[rank%equal:equal], items[:rank%equal]))
}
