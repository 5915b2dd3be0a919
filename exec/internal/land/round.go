package land

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/mergequeue"
)

// view is the base and its queue as one round sees them.
type view struct {
	tip    Tip
	commit gitstore.Commit // tip.Onto
	queue  *refs.MergeQueue
}

// round reads the queue and does what is due. It returns how long the next round can wait.
func (l *lander) round(ctx context.Context) (time.Duration, error) {
	unlock, err := l.base.lockQueue(ctx)
	if err != nil {
		return 0, err
	}
	defer unlock()
	l.endIf(func(e *entry) error { return l.base.commitEdits(ctx, e.Change.Bead) })
	if len(l.entries) == 0 {
		return 0, nil
	}
	v, err := l.look(ctx)
	if err != nil {
		return 0, err
	}
	l.endIf(func(e *entry) error {
		defer func() { e.wantedAt = v.tip.Commit }()
		return l.base.confirm(ctx, e.Change, e.wantedAt, v.tip)
	})
	if len(l.entries) == 0 {
		return 0, nil
	}
	line, err := l.lineUp(ctx, v)
	if err != nil {
		return 0, err
	}
	line.decide(mergequeue.Limits{Window: l.window, Checks: l.entries[0].Change.Checks.Settings.Config.CheckJobs})
	before := len(l.entries)
	l.runJobs(v, line)
	switch batch := line.with(mergequeue.Land); {
	case len(batch) > 0:
		return l.land(ctx, v, batch)
	case len(l.entries) < before:
		return 0, nil
	}
	if wrote, err := l.keepPlaces(ctx, v, line); wrote || err != nil {
		return 0, err
	}
	l.lost = 0
	return l.pause(line), nil
}

// look brings the base up to date. It asks the remote only if that is due.
func (l *lander) look(ctx context.Context) (view, error) {
	newest, last := l.entries[len(l.entries)-1], l.base.lastFetch()
	r := Refresh{Settings: newest.Change.Checks.Settings, fetched: last.began.After(newest.since) && time.Now().Before(l.nextFetch())}
	v, err := l.base.view(ctx, r)
	if err == nil && l.missedLanding(v) {
		r.fetched = false
		v, err = l.base.view(ctx, r)
	}
	if err == nil {
		l.seen = v.queue.Entries
	}
	return v, err
}

// missedLanding reports whether a result has left the queue for a commit that the tip lacks. Claims
// can be newer than the branch, because a claim that loses a race fetches them alone.
func (l *lander) missedLanding(v view) bool {
	return v.tip.Push && slices.ContainsFunc(l.seen, func(was refs.Held) bool {
		if slices.ContainsFunc(v.queue.Entries, func(h refs.Held) bool { return h.Bead == was.Bead }) {
			return false
		}
		claim, err := l.base.ledger.Claim(was.Bead)
		if err != nil || claim.Landing() == nil {
			return false
		}
		has, _ := l.base.repo.Contains(v.tip.Onto, claim.Landing().Commit)
		return !has
	})
}

func (l *lander) nextFetch() time.Time {
	last, outlook := l.base.lastFetch(), l.outlook
	ended := last.began.Add(last.took)
	outlook.RoundTrip, outlook.Stalled = last.took, ended.Sub(l.changed)
	return ended.Add(mergequeue.PollDelay(outlook))
}

// runJobs starts and stops the work in the entries' workspaces.
func (l *lander) runJobs(v view, line line) {
	wasted := false
	for _, p := range line.places {
		var err error
		switch e := p.entry; p.action {
		case mergequeue.Cancel:
			wasted = wasted || !e.job.cancelled && e.job.action == mergequeue.Try
			e.job.cancelled = true
			e.job.cancel()
		case mergequeue.Rebuild:
			l.startRebuild(e, v.tip)
		case mergequeue.Judge:
			if err = e.countJudging(l.base.Branch); err == nil {
				err = l.startCheck(e, p.action, p.now, v.commit)
			}
		case mergequeue.Try:
			err = l.startCheck(e, p.action, p.now, v.commit)
		}
		if err != nil {
			l.end(p.entry, verdict{err: err})
		}
	}
	if wasted {
		l.window = l.window.Wasted()
	}
}

// pause tells the attempts what they wait for, and returns how long to do so.
func (l *lander) pause(line line) time.Duration {
	for i, p := range line.places {
		switch {
		case p.entry == nil || i == 0:
		case p.state.Fit != mergequeue.Fits: // it is about to need its job again
		case p.entry.job != nil:
			p.entry.Waiting("")
		default:
			p.entry.Waiting(fmt.Sprintf("number %d in the merge queue", i+1))
		}
	}
	for _, p := range line.held {
		p.entry.Waiting(fmt.Sprintf("waits for %s, which has some of its files reserved", p.reservedBy))
	}
	if outlook := line.outlook(); outlook != l.outlook || l.changed.IsZero() {
		l.outlook, l.changed = outlook, time.Now()
	}
	next := l.nextFetch()
	for _, p := range line.places {
		if due := p.renewal(); !due.IsZero() && due.Before(next) {
			next = due
		}
	}
	return time.Until(next)
}
