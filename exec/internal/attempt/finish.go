package attempt

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// finishTimeout bounds the network's part in claiming and in finishing, which no interrupt cuts short.
const finishTimeout = 2 * time.Minute

// finish writes the evidence and releases the claim. The journal is cleared last, so that if this
// fails or the process dies, the next user of the workspace finishes in its place.
func (a *Attempt) finish(ctx context.Context, landing land.Landing, failed *run.Failure) Report {
	ctx, cancel := context.WithTimeout(ctx, finishTimeout)
	defer cancel()
	a.settleMoney()
	filed, failed := a.file(ctx, failed)
	result := a.journal.Result()
	if a.checks != nil && (len(a.checks.Flaky()) > 0 || landing.PassedOn != "") {
		result.Checks = &refs.Checks{Flaky: a.checks.Flaky(), PassedOn: landing.PassedOn}
	}
	var end life.Event // a landing has released the claim already
	var next life.Record
	var landedPin gitstore.OID
	if failed != nil {
		failed = a.refine(ctx, a.onRedBase(ctx, failed))
		result.Status, result.Fault = failed.Status, failed.Fault
		result.Detail = a.settings.Masker.Mask(clip.Text(failed.Error(), 2000))
		end = life.Finished{Token: a.id, Rules: a.settings.Rules(), Ending: a.ending(result, failed, filed)}
		next, _ = a.lease.Preview(end) // a lease that is lost changes nothing
		if next.CoolingDown(time.Now()) {
			result.RetryAfter = &next.Retry.After
		}
	} else {
		if result.Resumed == "" && !landing.Proposed {
			landedPin = result.ResultRev
		}
		result = a.landedResult(ctx, result, landing)
	}
	result.DurationMS = time.Since(result.StartedAt).Milliseconds()

	err := a.store(ctx, result, landedPin, end)
	if result.Status == refs.NeedsInput {
		a.runner.Requests.Ask(ctx, a.plan.Bead, result.Question)
	}
	a.runner.Observer.Finished(result, next)
	return Report{Result: result, Failure: failed, Advanced: a.handover.advanced, Err: err}
}

// ending is what an attempt that did not land has established.
func (a *Attempt) ending(result refs.Result, failed *run.Failure, filed []bead.ID) life.Ending {
	e := result.Ending()
	e.Setback = strings.TrimSpace(result.Detail + "\n\n" + a.settings.Masker.Mask(failed.Output))
	e.Finished, e.Unfinished, e.Account = a.kept, a.handover.unfinished, a.handover.account
	e.Filed, e.Parts, e.Confirming, e.Collides = filed, a.parts, a.plan.Confirms, failed.Collides
	if e.Verdict != nil {
		e.Verdict.Essence = a.essence
	}
	if failed.RedBase != nil {
		e.RedBase = failed.RedBase.Commit
	}
	if failed.Mendable {
		e.Cause = life.Wrong
	}
	if e.Cause == life.Crashed && a.handover.advanced && errors.Is(failed, run.ErrTimeout) {
		e.Cause = life.OutOfTime
	}
	return e
}

// store writes the evidence, sends the event that ends the claim, if there is one, and gives the workspace back.
func (a *Attempt) store(ctx context.Context, result refs.Result, landedPin gitstore.OID, end life.Event) (err error) {
	saved := !a.journal.Unsaved()
	if saved { // otherwise the record waits for the work to be recovered
		err = a.runner.Store.Record(ctx, a.settings, a.logs, result, landedPin)
	}
	if a.shuttingDown || a.kept != nil && a.kept.Stage == life.Human { // a person may look from any clone
		a.runner.Store.HandOver(ctx, a.plan.Bead.ID)
	}
	err = errors.Join(err, a.release(ctx, end))
	if a.workspace == nil {
		return err
	}
	defer a.workspace.Release()
	if err != nil || !saved {
		return err
	}
	return a.workspace.ClearJournal()
}

// onRedBase decides whether a failure that the base has too counts against the bead. It does for
// the one bead that finds out, since mending the base may be its job. That is never so for a result
// which has passed the checks before, and a failing 'setup' counts only for a bead that was let in to mend it.
func (a *Attempt) onRedBase(ctx context.Context, f *run.Failure) *run.Failure {
	if f.RedBase == nil {
		return f
	}
	branch := a.runner.Base.Branch
	news, err := gate.ReportRedBase(ctx, a.runner.Project.Repo, branch, *f.RedBase)
	if err != nil {
		return run.ExternalFailure(refs.FaultEnvironment, err)
	}
	if passedBefore := a.kept != nil && a.kept.Stage == life.Approved; passedBefore || (!news || f.RedBase.Setup) && !a.plan.MayMendBase {
		uncounted := gate.ExplainRedBase(branch, *f.RedBase)
		uncounted.Output = f.Output
		return uncounted
	}
	counted := *f
	counted.Cause = fmt.Errorf("%w; it fails on '%s' without this change too", f.Cause, branch)
	counted.Output = "Nothing can land until that passes. If mending it is part of this bead, mend it. If it is not, say so and leave it.\n\n" + f.Output
	return &counted
}

// refine gives a failure the status that fits how far the attempt had come.
func (a *Attempt) refine(ctx context.Context, f *run.Failure) *run.Failure {
	switch idle, held := a.journal.Result().Detail, a.lease.Held(); {
	case f.Fault == refs.FaultSuperseded && errors.As(held, new(*life.StoppedError)): // the block was noticed first
		return run.Classify(ctx, held)
	case f.Status == refs.NeedsInput:
		return run.BeadFailure(refs.NeedsInput, "", "asks: %s", a.journal.Result().Question)
	case a.kept == nil && idle != "" && f.Fault == "" && f.Status != refs.NoChanges:
		return run.BeadFailure(refs.NoChanges, f.Output, "%s; nor is the bead satisfied already: %v", idle, f)
	case a.kept != nil && a.kept.Stage == life.Approved && f.Fault != "" && f.Fault != refs.FaultClaimLost && !f.ByPerson() && f.Fault != refs.FaultRules:
		waiting := *f
		waiting.Status = refs.AwaitingReview
		return &waiting
	}
	return f
}

func (a *Attempt) landedResult(ctx context.Context, result refs.Result, landing land.Landing) refs.Result {
	result.BaseRev, result.ResultRev = landing.Onto, landing.Commit
	switch {
	case landing.Proposed:
		result = a.proposedResult(ctx, result, landing)
	case a.plan.Confirms:
		result.Status, result.Detail = refs.AlreadySatisfied, "its parts have landed; closed on "+landing.Branch
	case a.kept == nil:
		result.Status, result.Detail = refs.AlreadySatisfied, "already satisfied; closed on "+landing.Branch
	case landing.Upstream != nil:
		result.Status, result.Detail, result.PreserveRef = refs.Success, "landed on "+landing.Upstream.String(), ""
	default:
		result.Status, result.Detail, result.PreserveRef = refs.Success, "landed on "+landing.Branch, ""
	}
	if landing.PassedOn != "" {
		result.Detail += ", checked on " + landing.PassedOn.Short() + " and not again"
	}
	return result
}

func (a *Attempt) release(ctx context.Context, end life.Event) error {
	if end != nil {
		switch err := a.lease.End(ctx, end); {
		case errors.Is(err, refs.ErrUnshared):
			a.runner.Notices.Event(fmt.Sprintf("the release of %s is %v", a.plan.Bead.ID, refs.ErrUnshared))
		case err != nil:
			return fmt.Errorf("cannot release the claim on '%s': %w", a.plan.Bead.ID, err)
		}
	}
	a.runner.holding.Add(-1)
	return nil
}
