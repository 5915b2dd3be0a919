package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/pool"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

const (
	// maxPause is the longest that a polling worker waits for a remote which is down.
	maxPause = 5 * time.Minute
	// tidyEvery is how many attempts a long run makes between two tidyings.
	tidyEvery = 25
)

// Work attempts ready beads until none is left or something stops it. An error means that it could
// not begin, and has changed nothing; what stops it later is in the summary. When ctx ends, it stops
// the agents, keeps their work and releases the claims.
func Work(ctx context.Context, p Project, o Options, observer Observer) (Summary, error) {
	w, err := newWorker(ctx, p, o, observer)
	if err != nil {
		return Summary{}, err
	}
	if err := w.canWork(ctx); err != nil {
		return Summary{}, err
	}
	if err := w.start(ctx); err != nil {
		return Summary{}, err
	}
	defer w.stop()

	l := &loop{
		worker: w, summary: Summary{ProjectRoot: p.Repo.Root, Results: []refs.Result{}, Unfinished: []Leftover{}},
		reports: make(chan report), running: map[bead.ID]bool{}, waiting: map[bead.ID]string{}, attempted: map[bead.ID]bool{},
		setAside: map[bead.ID]bool{},
	}
	l.run(ctx)
	l.windUp(ctx)
	return l.summary, nil
}

// Check reports what would keep [Work] from beginning, and changes nothing.
func Check(ctx context.Context, p Project, o Options, observer Observer) error {
	w, err := newWorker(ctx, p, o, observer)
	if err != nil {
		return err
	}
	return w.canWork(ctx)
}

// canWork returns the reason why beads would never be seen, or why no agent can run if there is or
// may come to be work for one.
func (w *worker) canWork(ctx context.Context) error {
	if err := bead.InWorkingTree(w.Repo).Committable(ctx); err != nil {
		return err
	}
	noAgent := w.settings.Load().noAgent
	if noAgent == nil || w.options.PollInterval > 0 {
		return noAgent
	}
	view, err := w.Queue.View()
	if err != nil {
		return err
	}
	items, err := view.Workable()
	if slices.ContainsFunc(items, func(item *queue.Item) bool { return item.State == queue.Ready }) {
		return noAgent
	}
	return err
}

// arrive does what every run does first: it saves what dead workers left, and commits pending beads.
func (w *worker) arrive(ctx context.Context) ([]string, error) {
	if err := w.pool.Abandoned(func(slot *pool.Slot) error { return w.salvage(ctx, slot) }); err != nil {
		return nil, err
	}
	committed, err := w.base.CommitPending(ctx)
	if others := slices.DeleteFunc(slices.Clone(committed), func(path string) bool { return strings.HasPrefix(path, bead.Folder+"/") }); len(others) > 0 {
		w.notice("committed " + describeFiles(others))
	}
	return committed, err
}

func describeFiles(paths []string) string {
	const named = 4
	if len(paths) > named {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:named-1], ", "), len(paths)-named+1)
	}
	return strings.Join(paths, ", ")
}

// loop hands beads to attempts. Only its own goroutine touches it.
type loop struct {
	*worker
	summary Summary
	reports chan report
	tip     land.Tip

	running   map[bead.ID]bool
	attempted map[bead.ID]bool
	// waiting holds the beads whose landing the user's uncommitted work is in the way of, each with
	// the state of that work. They are left alone until it changes.
	waiting map[bead.ID]string
	// setAside holds the beads that this run cannot land, and refusal the remote's latest reason.
	setAside map[bead.ID]bool
	refusal  *ending
	// streak is the latest run of identical agent failures.
	streak []refs.Result
	// pause is how long to wait before the next poll, if longer than usual.
	pause time.Duration
}

func (l *loop) run(ctx context.Context) {
	if _, err := l.arrive(ctx); err != nil {
		l.stopFor(classify(ctx, err))
	}
	for {
		var obstacle *ending
		if l.summary.StopReason == "" && len(l.running) < max(l.options.Jobs, 1) {
			obstacle = l.meet(ctx, l.dispatch(ctx))
		}
		if len(l.running) == 0 && l.summary.StopReason != "" {
			return
		}
		if len(l.running) == 0 && l.options.PollInterval == 0 {
			if obstacle = cmp.Or(obstacle, l.refusal); obstacle != nil {
				l.stopFor(obstacle)
			} else if committed, _ := l.base.CommitPending(ctx); len(committed) == 0 { // beads written meanwhile
				l.summary.StopReason = Drained
			}
			continue
		}
		l.wait(ctx)
	}
}

// wait returns when an attempt has ended or it is time to poll.
func (l *loop) wait(ctx context.Context) {
	var poll <-chan time.Time
	var interrupt <-chan struct{}
	if l.summary.StopReason == "" {
		if interrupt = ctx.Done(); l.options.PollInterval > 0 {
			poll = time.After(max(l.options.PollInterval, l.pause))
		}
	}
	select {
	case r := <-l.reports:
		if l.absorb(ctx, r); l.summary.Attempts%tidyEvery == 0 && ctx.Err() == nil {
			l.tidyUp(ctx)
		}
	case <-interrupt:
		l.stopFor(classify(ctx, nil))
	case <-poll:
	}
}

// meet deals with what kept beads from being handed out. It returns an obstacle that may yet pass.
func (l *loop) meet(ctx context.Context, err error) *ending {
	if err == nil {
		l.pause = 0
		return nil
	}
	obstacle := classify(ctx, err)
	switch passing := errors.As(err, new(*route.Limit)) || obstacle.fault == refs.FaultNetwork; {
	case !passing || ctx.Err() != nil:
		l.stopFor(obstacle)
	case l.options.PollInterval > 0:
		l.notice("waiting: " + obstacle.Error())
		if obstacle.fault == refs.FaultNetwork {
			l.pause = min(max(l.pause, l.options.PollInterval)*2, maxPause)
		}
	}
	return obstacle
}

// windUp says what is left, and tidies.
func (l *loop) windUp(ctx context.Context) {
	s := &l.summary
	s.NoReadyWork = s.Attempts == 0 && s.StopReason == Drained
	if err := l.listLeftovers(); err != nil {
		l.stopFor(classify(context.WithoutCancel(ctx), err))
	}
	if s.Attempts > 0 && ctx.Err() == nil {
		l.tidyUp(ctx)
	}
}

func (l *loop) tidyUp(ctx context.Context) {
	if err := l.tidy(ctx); err != nil {
		l.notice("cannot tidy up: " + err.Error())
	}
}

func (l *loop) listLeftovers() error {
	tip, err := l.latestTip()
	if err != nil {
		return err
	}
	view, err := l.Queue.ViewAt(tip)
	if err != nil {
		return err
	}
	closed := map[bead.ID]bool{}
	for _, result := range l.summary.Results {
		closed[result.BeadID] = result.Status.Closes()
	}
	left, err := leftovers(view, l.options.Labels, func(id bead.ID) bool { return l.attempted[id] })
	l.summary.Unfinished = append(l.summary.Unfinished, slices.DeleteFunc(left, func(b Leftover) bool { return closed[b.BeadID] })...)
	return err
}

// latestTip is the local branch, unless the user's uncommitted work has kept that behind the last tip we saw.
func (l *loop) latestTip() (gitstore.OID, error) {
	local, err := l.base.Local()
	if err != nil || l.tip.Commit == "" {
		return local, err
	}
	if behind, err := l.Repo.Contains(l.tip.Commit, local); err != nil || behind {
		return l.tip.Commit, err
	}
	return local, nil
}

func (l *loop) tidy(ctx context.Context) error {
	_, err := l.pool.Trim(max(l.options.Jobs, 1), false)
	return errors.Join(err, l.Ledger.ForgetDeadWorkers(), l.foldIfPiledUp(ctx), l.Repo.Maintain(ctx))
}
