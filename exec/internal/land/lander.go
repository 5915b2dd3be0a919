package land

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/mergequeue"
)

// lander takes all of this process's results through the merge queue, so that they share its fetches
// and pushes. Its goroutine runs while it has any.
type lander struct {
	base *Base
	wake chan struct{}

	mu      sync.Mutex
	inbox   []*entry
	running bool

	// The rest belongs to the goroutine.
	entries []*entry
	stacker stacker
	window  mergequeue.Window
	// seen is the queue as the last round read it.
	seen []refs.Held
	// outlook is what the first entry waits for. It has been so since changed.
	outlook mergequeue.Outlook
	changed time.Time
	// unplaced is another worker's result that has been the first without a place since unplacedSince.
	unplaced      life.AttemptID
	unplacedSince time.Time
	// landed is where this worker last moved the branch to.
	landed gitstore.OID
	// lost counts the races lost in a row.
	lost int
	// oneByOne is set after a batch was refused, until it is known whose fault that was.
	oneByOne bool
}

func newLander(b *Base) *lander {
	return &lander{base: b, wake: make(chan struct{}, 1), stacker: stacker{repo: b.repo}}
}

func (l *lander) add(e *entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inbox = append(l.inbox, e)
	if l.running {
		l.wakeUp()
		return
	}
	l.running = true
	go l.run()
}

func (l *lander) wakeUp() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *lander) run() {
	for l.gather() {
		ctx := l.entries[0].ctx
		pause, err := l.round(ctx)
		if err != nil {
			pause = l.afterError(ctx, err)
		}
		if len(l.entries) == 0 {
			continue
		}
		select {
		case <-l.wake:
		case <-time.After(pause):
		}
	}
}

// gather takes in new entries, interruptions and finished jobs, and reports whether any entry is left.
func (l *lander) gather() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries, l.inbox = append(l.entries, l.inbox...), nil
	l.endIf(func(e *entry) error {
		if e.ctx.Err() != nil || e.job == nil || !e.job.finished() {
			return context.Cause(e.ctx)
		}
		l.changed = time.Now()
		judged := e.job.action == mergequeue.Judge
		err := e.collect(l.base.repo)
		if err != nil && judged {
			l.window = l.window.Wasted()
		}
		return err
	})
	l.running = len(l.entries) > 0
	if !l.running {
		l.oneByOne, l.lost, l.seen = false, 0, nil
	}
	return l.running
}

// endIf ends each entry for which test returns an error.
func (l *lander) endIf(test func(*entry) error) {
	for _, e := range slices.Clone(l.entries) {
		if err := test(e); err != nil {
			l.end(e, verdict{err: err})
		}
	}
}

func (l *lander) end(e *entry, v verdict) {
	l.entries = slices.DeleteFunc(l.entries, func(other *entry) bool { return other == e })
	e.end(v)
}

// afterError deals with a round that failed, and returns how long to wait before the next.
func (l *lander) afterError(ctx context.Context, err error) time.Duration {
	switch {
	case ctx.Err() != nil:
		return 0
	case isRace(err) || errors.Is(err, life.ErrLost): // the next round finds out whose lease is lost
		l.lost++
		return retry.Races().Delay(l.lost)
	case errors.Is(err, gitstore.ErrUnreachable) && slices.ContainsFunc(l.entries, func(e *entry) bool { return e.job != nil }):
		return mergequeue.PollDelay(mergequeue.Outlook{Checking: true, Stalled: time.Since(l.changed)}) // it may be back in time
	}
	l.endIf(func(*entry) error { return err })
	return 0
}

func isRace(err error) bool {
	return retry.On(refs.ErrBehind, refs.ErrQueueMoved, life.ErrOtherRequest, gitstore.ErrMoved)(err)
}
