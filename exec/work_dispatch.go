package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// dispatch starts as many attempts as there are free jobs and workable beads.
func (l *loop) dispatch(ctx context.Context) error {
	if l.options.PollInterval > 0 {
		if err := l.pickUpChanges(ctx); err != nil {
			return err
		}
	}
	for collisions := 0; ; collisions++ {
		view, items, err := l.look(ctx)
		if err != nil {
			return err
		}
		collided, err := l.startSome(ctx, view, items)
		if err != nil || !collided || len(l.running) > 0 {
			return err
		}
		// Others took all that we saw. They may have finished some since, and freed more.
		if err := refs.Backoff(ctx, collisions); err != nil {
			return err
		}
	}
}

// pickUpChanges takes in the beads and settings that the user has written since the last poll.
func (l *loop) pickUpChanges(ctx context.Context) error {
	if !l.base.CheckedOut(ctx) { // another branch's settings are not ours
		return nil
	}
	last := l.settings.Load()
	if err := l.reload(); err != nil { // perhaps half edited, and so not to be committed
		l.notice("keeping the last good settings: " + err.Error())
		return nil
	}
	if l.Repo.IndexLocked() || !l.base.CheckedOut(ctx) { // 'git switch' writes the files first
		l.settings.Store(last)
	}
	_, err := l.arrive(ctx)
	return err
}

// look returns the beads to try now, in order.
func (l *loop) look(ctx context.Context) (*queue.View, []*queue.Item, error) {
	tip, _, err := l.refresh(ctx, land.Policy{Land: l.settings.Load().Land}, nil)
	if err != nil {
		return nil, nil, err
	}
	l.tip = tip
	view, err := l.Queue.ViewAt(tip.Commit)
	if err != nil {
		return nil, nil, err
	}
	items, err := view.Workable()
	if err != nil {
		return nil, nil, err
	}
	damaged, err := view.Damaged()
	for _, damage := range damaged {
		l.notice(damage.Error())
	}
	checkout := ""
	if len(l.waiting) > 0 {
		checkout = l.checkoutState(ctx)
	}
	// A bead that failed in what looked like an outage may have been the cause, so the others go first.
	slices.SortStableFunc(items, func(a, b *queue.Item) int { return cmp.Compare(a.Claim.Forgiven, b.Claim.Forgiven) })
	return view, slices.DeleteFunc(items, func(item *queue.Item) bool {
		return l.running[item.ID] || l.setAside[item.ID] || !hasLabels(item, l.options.Labels) || checkout != "" && l.waiting[item.ID] == checkout
	}), err
}

func (l *loop) checkoutState(ctx context.Context) string {
	dirty, _ := l.Repo.Dirty(ctx)
	branch, _ := l.Repo.Branch(ctx)
	return queue.Fingerprint(branch, l.Repo.Unfinished(), strings.Join(dirty, "\x00"))
}

// startSome claims beads from the front of the list. A limit or the cost cap holds up only the beads
// that need an agent, so its error is returned once the rest have had their chance.
func (l *loop) startSome(ctx context.Context, view *queue.View, items []*queue.Item) (collided bool, held error) {
	for i := 0; i < len(items) && len(l.running) < max(l.options.Jobs, 1) && l.summary.StopReason == ""; i++ {
		a, err := l.claim(ctx, l.tip, view, items[i])
		var end *ending
		switch {
		case err == nil:
			l.running[a.bead.ID], l.attempted[a.bead.ID] = true, true
			go func() { l.reports <- a.run(ctx) }()
			if l.options.Once {
				l.summary.StopReason = Once
			}
		case errors.Is(err, errTaken):
			collided = true
			spread(items[i+1:])
		case errors.As(err, new(*unworkableError)):
			l.notice(fmt.Sprintf("skipping %s: %v", items[i].ID, err))
		case errors.As(err, new(*route.Limit)), errors.As(err, &end) && end.fault == refs.FaultCostCap:
			held = cmp.Or(held, err)
		default:
			return collided, err
		}
		if ctx.Err() != nil {
			return collided, ctx.Err()
		}
	}
	return collided, held
}

// spread shuffles beads of equal priority, so that workers which have collided do not all go on to the same one.
func spread(items []*queue.Item) {
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	slices.SortStableFunc(items, func(a, b *queue.Item) int { return cmp.Compare(a.Priority, b.Priority) })
}
