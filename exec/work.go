package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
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
	if err := w.needsAgent(); err != nil {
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
	return w.needsAgent()
}

// needsAgent returns the reason why no agent can run, if there is or may come to be work for one.
func (w *worker) needsAgent() error {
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
	if err := l.reload(); err != nil { // perhaps half edited, and so not to be committed
		l.notice("keeping the last good settings: " + err.Error())
		return nil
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
