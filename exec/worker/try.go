package worker

import (
	"cmp"
	"context"
	"fmt"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Outcome is what came of one attempt that was asked for by name.
type Outcome struct {
	refs.Result
	// Err explains Result.Fault, with a hint, or is a failure to store the result.
	Err error
}

// Try makes one attempt at the bead that a user means by typed, even if it is cooling down. An
// error means that no attempt was made.
func Try(ctx context.Context, w *Worker, typed string) (Outcome, error) {
	if err := bead.InWorkingTree(w.Project.Repo).Committable(ctx); err != nil {
		return Outcome{}, err
	}
	view, err := w.Project.Queue.View()
	if err != nil {
		return Outcome{}, err
	}
	item, err := view.Find(typed)
	if err != nil {
		return Outcome{}, err
	}
	// What only the remote can settle is left until it has been asked.
	if !w.Project.Ledger.Online() {
		_, err = stepOf(view, item)
	}
	if err == nil && item.State == queue.Ready {
		err = w.Settings.Current().NoAgent
	}
	if err != nil {
		return Outcome{}, err
	}
	if err := w.Start(ctx); err != nil {
		return Outcome{}, err
	}
	defer w.Stop()
	return runOne(ctx, w, item.ID, false)
}

// LandApproved lands a bead's approved result, with a worker that has been started. If the bead has
// none, the error is an *attempt.UnworkableError.
func LandApproved(ctx context.Context, w *Worker, id bead.ID) (Outcome, error) {
	return runOne(ctx, w, id, true)
}

func runOne(ctx context.Context, w *Worker, id bead.ID, onlyLand bool) (Outcome, error) {
	if _, err := w.Begin(ctx); err != nil {
		return Outcome{}, err
	}
	var claimed *attempt.Attempt
	err := retry.Races().Do(ctx, retry.On(attempt.ErrTaken, errRestored), func() (err error) {
		claimed, err = claimOne(ctx, w, id, onlyLand)
		return err
	})
	if err != nil {
		return Outcome{}, err
	}
	report := claimed.Run(ctx, func() {})
	if report.Result.Status == refs.Redirected && report.Err == nil && !onlyLand {
		return runOne(ctx, w, id, false)
	}
	if report.Err == nil && report.Result.Fault == refs.FaultRules {
		return runOne(ctx, w, id, onlyLand)
	}
	if report.Err == nil && report.Result.Fault != "" {
		report.Err = report.Failure.Cause
	}
	return Outcome{report.Result, report.Err}, nil
}

func claimOne(ctx context.Context, w *Worker, id bead.ID, onlyLand bool) (*attempt.Attempt, error) {
	tip, view, err := w.Look(ctx)
	if err != nil {
		return nil, err
	}
	item, err := view.Item(id)
	if err != nil {
		return nil, err
	}
	step, err := stepOf(view, item)
	if err != nil {
		return nil, err
	}
	if item.Claim.RedBase != nil { // its tier may have been raised for nothing
		if _, err := (&baseGate{w: w}).check(ctx, tip, []*queue.Item{item}, false); err != nil {
			return nil, err
		}
	}
	plan, err := w.Attempts.Plan(w.Settings.Current(), view, item, step)
	plan.MayMendBase, plan.Urgent = true, true
	if onlyLand && step != life.Land {
		return nil, &attempt.UnworkableError{Err: fmt.Errorf("'%s' has no approved result to land", id)}
	} else if err != nil {
		return nil, err
	}
	offer, err := w.Attempts.Offer(ctx, plan, tip, view)
	if err != nil {
		return nil, err
	}
	attempts, errs := w.Attempts.Claim(ctx, view, offer)
	return attempts[0], errs[0]
}

// stepOf returns what a worker would do with a bead that the user has named, or why none would.
func stepOf(view *queue.View, item *queue.Item) (life.Step, error) {
	next, err := view.NextIfNamed(item)
	if err != nil || next.Workable() {
		return next.Step, err
	}
	if item.Claim.Stage() == life.Approved && next.Step == life.Wait && next.Reason != life.IsHeld {
		refusal := hint.With(fmt.Errorf("'%s' is %s", item.ID, next.Why), "'git ddx work' lands it once that is no longer so")
		return next.Step, &attempt.UnworkableError{Err: refusal}
	}
	advice := "run 'git ddx bead show %s'"
	switch {
	case item.State == queue.Blocked:
		advice = "run 'git ddx bead unblock %s' first"
	case item.State == queue.Closed || item.State == queue.Declined:
		advice = "run 'git ddx bead reopen %s' first"
	case item.Claim.Live() && !item.Claim.Running():
		advice = "its holder can run 'git ddx bead unclaim %s'"
	case next.Reason == life.NeedsReview:
		advice = "run 'git ddx review show %s'"
	}
	refusal := fmt.Errorf("cannot try '%s': %s", item.ID, cmp.Or(next.Why, "already closed"))
	return next.Step, &attempt.UnworkableError{Err: hint.With(refusal, advice, item.ID)}
}
