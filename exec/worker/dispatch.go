package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// dispatch starts as many attempts as there are free jobs and workable beads.
func (l *loop) dispatch(ctx context.Context) error {
	var locked error
	l.contested = false
	if l.polling() {
		if err := l.w.PickUpChanges(ctx); errors.Is(err, gitstore.ErrLocked) {
			locked = err // only the pending beads wait
		} else if err != nil {
			return err
		}
	}
	// If others took all that we saw, they may have finished some since, and freed more.
	err := retry.Races().Do(ctx, retry.On(attempt.ErrTaken, errRestored), func() error {
		tip, view, err := l.w.Look(ctx)
		if err != nil {
			return err
		}
		l.tip = tip
		items, err := l.workable(ctx, view)
		if err != nil || len(items) == 0 {
			return err
		}
		return l.startIfBasePasses(ctx, view, items)
	})
	return cmp.Or(err, locked)
}

// startIfBasePasses starts beads from the list. While the base fails, it starts one that may mend it, and
// those that are not known to touch what fails.
func (l *loop) startIfBasePasses(ctx context.Context, view *queue.View, items []*queue.Item) error {
	open, err := view.Unfinished()
	if err != nil {
		return err
	}
	cfg := l.w.Settings.Current().Config
	red, err := l.gate.check(ctx, l.tip, open, cfg.Preflight)
	if err != nil {
		return err
	}
	if red == nil {
		return l.startSome(ctx, view, items, func(*queue.Item) bool { return false })
	}
	then, err := l.w.Project.Queue.ViewAt(red.Commit)
	isNew := func(id bead.ID) bool {
		if err != nil { // that commit is gone, so every bead counts as older
			return false
		}
		_, missing := then.Load(id)
		return errors.Is(missing, bead.ErrNotFound)
	}
	var free, held []*queue.Item
	for _, item := range items {
		if l.gate.holds(*red, item) {
			held = append(held, item)
		} else {
			free = append(free, item)
		}
	}
	fixer := baseFixer(open, held, cfg.MaxAttempts, isNew)
	if fixer != nil {
		free = slices.Insert(free, 0, fixer)
	}
	err = l.startSome(ctx, view, free, func(item *queue.Item) bool { return item == fixer || isNew(item.ID) })
	if err != nil || len(l.running) > 0 || len(held) == 0 || fixer != nil {
		return err
	}
	return gate.ExplainRedBase(l.w.Base.Branch, *red)
}

// workable returns the beads to try now, in order.
func (l *loop) workable(ctx context.Context, view *queue.View) ([]*queue.Item, error) {
	items, err := view.Workable()
	if err != nil {
		return nil, err
	}
	inScope, err := l.scope.in(view)
	if err != nil {
		return nil, err
	}
	damaged, err := view.Damaged()
	for _, damage := range damaged {
		l.w.Notices.Condition(damage.Error())
	}
	checkout := sync.OnceValue(func() string { return l.checkoutState(ctx) })
	return slices.DeleteFunc(items, func(item *queue.Item) bool {
		return l.running[item.ID] || !inScope(item) || l.setbacks.holds(item.ID, time.Now(), checkout)
	}), err
}

// checkoutState changes when the user's uncommitted work does.
func (l *loop) checkoutState(ctx context.Context) string {
	repo := l.w.Project.Repo
	dirty, _ := repo.Dirty(ctx)
	branch, _ := repo.Branch(ctx)
	return queue.Fingerprint(branch, repo.Unfinished(), strings.Join(dirty, "\x00"))
}

// startSome claims beads from the front of the list. A limit or the cost cap holds up only the beads
// that need an agent, so its error is returned once the rest have had their chance. If other
// workers took every bead that could be started, the error is attempt.ErrTaken.
func (l *loop) startSome(
	ctx context.Context, view *queue.View, items []*queue.Item, mayMendBase func(*queue.Item) bool,
) error {
	var held, taken error
	for i := 0; i < len(items) && l.hasFreeJob(); i++ {
		if l.full() && !l.started[items[i].ID] {
			continue
		}
		if items[i].Claim.LastChance() && len(l.running) > 0 {
			continue
		}
		err := l.start(ctx, view, items[i], mayMendBase(items[i]))
		switch f := run.FailureIn(err); {
		case err == nil:
		case errors.Is(err, attempt.ErrTaken):
			taken = err
			spread(items[i+1:])
		case errors.Is(err, land.ErrContested):
			l.contested = true
		case errors.As(err, new(*attempt.UnworkableError)):
			l.w.Notices.Condition(fmt.Sprintf("skipping %s: %v", items[i].ID, err))
		case errors.As(err, new(*route.Limit)), f != nil && f.Fault == refs.FaultCostCap:
			held = cmp.Or(held, err)
		default:
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if len(l.running) > 0 {
		return held
	}
	return cmp.Or(held, taken)
}

func (l *loop) start(ctx context.Context, view *queue.View, item *queue.Item, mayMendBase bool) error {
	next, err := view.Next(item)
	if err != nil {
		return err
	}
	plan, err := l.w.Attempts.Plan(l.w.Settings.Current(), view, item, next.Step)
	if err != nil {
		return err
	}
	plan.MayMendBase = mayMendBase
	claimed, err := l.w.Attempts.Claim(ctx, plan, l.tip, view)
	if err != nil {
		return err
	}
	l.running[item.ID], l.attempted[item.ID], l.started[item.ID] = true, true, true
	l.alone = item.Claim.LastChance()
	go func() { l.reports <- claimed.Run(ctx, func() { l.queued <- item.ID }) }()
	if l.w.Options.Once {
		l.summary.StopReason = Once
	}
	return nil
}

// spread shuffles beads of equal priority, so that workers which have collided do not all go on to the same one.
func spread(items []*queue.Item) {
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	slices.SortStableFunc(items, func(a, b *queue.Item) int { return cmp.Compare(a.Priority, b.Priority) })
}
