package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/retry"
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
		tip, view, err := l.w.lookSince(ctx, l.viewMaxAge)
		l.viewMaxAge = 0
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
