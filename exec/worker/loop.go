package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// tidyEvery is how many attempts a long run makes between two tidyings.
const tidyEvery = 25

// Work attempts ready beads until none is left or something stops it. An error means that it could
// not begin, and has changed nothing; what stops it later is in the summary.
func Work(ctx context.Context, w *Worker) (Summary, error) {
	if err := CanWork(ctx, w); err != nil {
		return Summary{}, err
	}
	within, err := scopeOf(w.Project, w.Options)
	if err != nil {
		return Summary{}, err
	}
	if err := w.Start(ctx); err != nil {
		return Summary{}, err
	}
	defer w.Stop()

	l := &loop{
		w: w, summary: Summary{ProjectRoot: w.Project.Repo.Root, Results: []refs.Result{}, Unfinished: []Leftover{}},
		reports: make(chan attempt.Report), queued: make(chan bead.ID, maxInHand(w.Options.Jobs)),
		running: map[bead.ID]bool{}, waiting: map[bead.ID]bool{}, attempted: map[bead.ID]bool{},
		started: map[bead.ID]bool{}, scope: within, setbacks: newSetbacks(w.Options), gate: &baseGate{w: w},
	}
	if w.Options.For > 0 {
		l.deadline = time.Now().Add(w.Options.For)
	}
	_ = clearLastStop(w.Project.Repo) // only 'status' reads it
	l.run(ctx)
	l.finish(ctx)
	return l.summary, nil
}

// CanWork returns the reason why beads would never be seen, or why no agent can run if there is or
// may come to be work for one.
func CanWork(ctx context.Context, w *Worker) error {
	if err := bead.InWorkingTree(w.Project.Repo).Committable(ctx); err != nil {
		return err
	}
	if _, err := scopeOf(w.Project, w.Options); err != nil {
		return err
	}
	noAgent := w.Settings.Current().NoAgent
	if noAgent == nil || w.Options.PollInterval > 0 {
		return noAgent
	}
	view, err := w.Project.Queue.View()
	if err != nil {
		return err
	}
	items, err := view.Workable()
	if slices.ContainsFunc(items, func(item *queue.Item) bool { return item.State == queue.Ready }) {
		return noAgent
	}
	return err
}

// loop hands beads to attempts. Only its own goroutine touches it.
type loop struct {
	w       *Worker
	scope   scope
	summary Summary
	reports chan attempt.Report
	// queued names the running beads as their results come to wait in the merge queue.
	queued   chan bead.ID
	setbacks *setbacks
	gate     *baseGate
	// deadline is when to stop starting attempts, or the zero time.
	deadline time.Time
	// tip is the base as last seen.
	tip land.Tip

	running map[bead.ID]bool
	// waiting are the running beads that need no job any longer.
	waiting map[bead.ID]bool
	// started are all the beads that have been attempted, and attempted those of them that did not close.
	started, attempted map[bead.ID]bool
	// alone is set if the bead that started last runs by itself, so that no other can use up its last attempt by killing the worker.
	alone    bool
	hotFiles hotFiles
	// viewMaxAge is how old a fetch the next dispatch may use.
	viewMaxAge time.Duration
	// lostRace is set once another worker has taken a bead that this one went for.
	lostRace bool
	// contested is set if the last dispatch left a bead to wait for its files, which it has done since contestedAt.
	contested   bool
	contestedAt time.Time
	// streak is the latest run of identical agent failures.
	streak []refs.Result
}

func (l *loop) polling() bool { return l.w.Options.PollInterval > 0 }
func (l *loop) stopped() bool { return l.summary.StopReason != "" }
func (l *loop) timeUp() bool  { return !l.deadline.IsZero() && !time.Now().Before(l.deadline) }

// full reports whether the run may take no further bead.
func (l *loop) full() bool {
	taken := len(l.started)
	for id := range l.running {
		if !l.started[id] { // it is about to be claimed
			taken++
		}
	}
	return l.w.Options.MaxBeads > 0 && taken >= l.w.Options.MaxBeads
}

func (l *loop) hasFreeJob() bool {
	jobs := max(l.w.Options.Jobs, 1)
	if l.alone && len(l.running) > 0 {
		return false
	}
	return !l.stopped() && !l.timeUp() && len(l.running)-len(l.waiting) < jobs && len(l.running) < maxInHand(jobs)
}

// maxInHand bounds the attempts of a run, those that only wait included, since each has a worktree.
func maxInHand(jobs int) int { return 8 + 3*max(jobs, 1) }

func (l *loop) run(ctx context.Context) {
	if !l.polling() {
		l.begin(ctx)
	}
	for {
		var obstacle *run.Failure
		if !l.stopped() && l.timeUp() {
			l.summary.StopReason = TimeLimit
		}
		if l.hasFreeJob() {
			obstacle = l.afterDispatch(ctx, l.dispatch(ctx))
		}
		switch {
		case len(l.running) == 0 && l.stopped():
			return
		case len(l.running) == 0 && l.full() && !l.contested && cmp.Or(obstacle, l.setbacks.unsettled()) == nil:
			l.summary.StopReason = MaxBeads
		case len(l.running) == 0 && !l.polling() && (!l.contested || obstacle != nil):
			l.stopIfDrained(ctx, cmp.Or(obstacle, l.setbacks.unsettled()))
		default:
			l.wait(ctx)
		}
	}
}

// begin takes in what was left before a run that does not poll. If a git command of the user's
// keeps pending beads from being committed, the others go first.
func (l *loop) begin(ctx context.Context) {
	err := l.w.Recover(ctx)
	if err == nil {
		_, err = l.w.CommitPending(ctx)
	}
	if err != nil && !errors.Is(err, gitstore.ErrLocked) {
		l.stopFor(run.Classify(ctx, err))
	}
}

// stopIfDrained ends a run that has nothing left to start, unless the user has written beads meanwhile.
func (l *loop) stopIfDrained(ctx context.Context, obstacle *run.Failure) {
	if obstacle != nil {
		l.stopFor(obstacle)
		return
	}
	switch committed, err := l.w.Begin(ctx); {
	case err != nil:
		l.stopFor(run.Classify(ctx, err))
	case len(committed) == 0:
		l.summary.StopReason = Drained
	}
}

// wait returns when an attempt has ended or it is time to poll.
func (l *loop) wait(ctx context.Context) {
	var poll, timeUp <-chan time.Time
	var interrupt <-chan struct{}
	if !l.stopped() {
		interrupt = ctx.Done()
		if pause := l.untilNextLook(); pause > 0 {
			poll = time.After(pause)
		}
		if !l.deadline.IsZero() {
			timeUp = time.After(time.Until(l.deadline))
		}
	}
	select {
	case <-timeUp:
	case id := <-l.queued:
		l.noteQueued(id)
		l.viewMaxAge = time.Second // the merge queue has just fetched
	case report := <-l.reports:
		l.takeReports(ctx, report)
	case <-interrupt:
		l.stopFor(run.Classify(ctx, nil))
	case <-poll:
		l.w.Notices.NextPoll()
	}
}

// takeReports takes in an attempt that has ended, and any others that have ended with it, so that one push refills their jobs.
func (l *loop) takeReports(ctx context.Context, report attempt.Report) {
	l.viewMaxAge = 0
	for {
		l.afterAttempt(ctx, report)
		if len(l.summary.Results)%tidyEvery == 0 {
			l.tidy(ctx)
		}
		select {
		case report = <-l.reports:
		default:
			return
		}
	}
}

// untilNextLook is how long to wait before looking for work though no attempt has ended, or 0 for ever.
func (l *loop) untilNextLook() time.Duration {
	if !l.contested || l.contestedAt.IsZero() {
		l.contestedAt = time.Now()
	}
	switch {
	case !l.hasFreeJob():
		return 0
	case l.polling():
		return l.setbacks.untilNextPoll()
	case l.contested: // perhaps by another worker, whose landing this one would not hear of
		return min(max(time.Since(l.contestedAt)/4, 500*time.Millisecond), 30*time.Second)
	}
	return 0
}

// noteQueued frees the jobs of a bead, and of any others that have come to wait with it.
func (l *loop) noteQueued(id bead.ID) {
	for {
		if l.running[id] {
			l.waiting[id] = true
		}
		select {
		case id = <-l.queued:
		default:
			return
		}
	}
}

// afterDispatch deals with what kept beads from being handed out, and returns it.
func (l *loop) afterDispatch(ctx context.Context, err error) *run.Failure {
	var obstacle *run.Failure
	if err != nil {
		obstacle = run.Classify(ctx, err)
	}
	switch {
	case obstacle != nil && obstacle.Fault == refs.FaultCostCap && len(l.running) > 0: // they may spend less than they reserved
	case l.setbacks.afterDispatch(obstacle):
		l.stopFor(obstacle)
	case obstacle != nil && l.polling():
		l.w.Notices.Condition("waiting: " + obstacle.Error())
	}
	return obstacle
}

// afterAttempt takes in an attempt that has ended, and decides whether the loop can go on.
func (l *loop) afterAttempt(ctx context.Context, report attempt.Report) {
	id := report.Result.BeadID
	delete(l.running, id)
	delete(l.waiting, id)
	l.noteQueued(id)
	l.summary.add(report.Result)
	if report.Result.Status.Closes() {
		delete(l.attempted, id)
	}
	if report.Result.Status == refs.Redirected && l.summary.StopReason == Once { // its one attempt is not over
		l.summary.StopReason = ""
	}
	l.noteFiles(report.Result)
	l.watchForOutage(ctx, report)
	failed := report.Failure
	if report.Err != nil {
		failed = run.ExternalFailure(refs.FaultEnvironment, report.Err)
	}
	if failed != nil && failed.Fault == refs.FaultCostCap && report.Result.CostUSD > 0 && !l.w.Options.Once {
		return // it had only a share, and the next dispatch finds out whether anything is left
	}
	if l.setbacks.afterAttempt(id, failed, time.Now(), func() string { return l.checkoutState(ctx) }) {
		l.stopFor(failed)
	}
}

// stopFor starts no more attempts. Those that are running go on to their end.
func (l *loop) stopFor(f *run.Failure) {
	reason := StopReason(f.Fault)
	if f.Fault == refs.FaultBase {
		reason = Failing
	}
	l.stopAs(reason, f.Cause)
}

func (l *loop) stopAs(reason StopReason, cause error) {
	if s := &l.summary; s.Err == nil || reason == StopReason(refs.FaultInterrupted) {
		s.StopReason, s.StopDetail, s.Err = reason, cause.Error(), cause
	}
}

// finish says what is left, and tidies.
func (l *loop) finish(ctx context.Context) {
	s := &l.summary
	s.NoReadyWork = s.Attempts == 0 && s.StopReason == Drained
	if errors.Is(context.Cause(ctx), run.ErrShutdown) {
		ids := make([]bead.ID, len(s.Results))
		for i, result := range s.Results {
			ids[i] = result.BeadID
		}
		l.w.Store.HandOver(ctx, ids...)
	}
	if err := l.listLeftovers(); err != nil {
		l.stopFor(run.Classify(context.WithoutCancel(ctx), err))
	}
	// A failing base has a record of its own, which lasts exactly as long as it fails.
	if s.Err != nil && s.StopReason != StopReason(refs.FaultInterrupted) && !errors.Is(s.Err, gate.ErrRedBase) {
		stop := LastStop{Reason: string(s.StopReason), Detail: s.Err.Error(), Hint: hint.Of(s.Err), At: time.Now().UTC()}
		_ = writeLastStop(l.w.Project.Repo, stop) // the disk may be what is wrong
	}
	if len(s.Results) > 0 {
		l.tidy(ctx)
	} else if ctx.Err() == nil { // a dead worker may have left more worktrees than this run needs
		_ = l.w.Store.Workspaces.Trim(max(l.w.Options.Jobs, 1))
	}
}

func (l *loop) tidy(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	if err := Tidy(ctx, l.w); err != nil {
		l.w.Notices.Condition("cannot tidy up: " + err.Error())
	}
}

func (l *loop) listLeftovers() error {
	tip, err := l.latestTip()
	if err != nil {
		return err
	}
	view, err := l.w.Project.Queue.ViewAt(tip)
	if err != nil {
		return err
	}
	closed := map[bead.ID]bool{}
	for _, result := range l.summary.Results {
		closed[result.BeadID] = result.Status.Closes()
	}
	left, err := leftovers(view, l.scope, func(id bead.ID) bool { return l.attempted[id] })
	l.summary.Unfinished = append(l.summary.Unfinished, slices.DeleteFunc(left, func(b Leftover) bool { return closed[b.BeadID] })...)
	return err
}

// latestTip is the local branch, unless the user's uncommitted work has kept that behind the last tip we saw.
func (l *loop) latestTip() (gitstore.OID, error) {
	local, err := l.w.Base.Local()
	if err != nil || l.tip.Commit == "" {
		return local, err
	}
	if behind, err := l.w.Project.Repo.Contains(l.tip.Commit, local); err != nil || behind {
		return l.tip.Commit, err
	}
	return local, nil
}

// noteFiles learns which files a result touched, where attempts run side by side.
func (l *loop) noteFiles(result refs.Result) {
	if l.w.Options.Jobs <= 1 || result.ResultRev == "" {
		return
	}
	changes, _ := change.ChangesIn(l.w.Project.Repo, result.ResultRev) // one that cannot be read teaches nothing
	var files []string
	for _, c := range changes {
		if _, isBead := bead.IDAt(c.Path); !isBead {
			files = append(files, c.Path)
		}
	}
	l.hotFiles.note(result.BeadID, files, result.Status == refs.LandConflict)
}
