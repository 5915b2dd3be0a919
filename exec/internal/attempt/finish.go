package attempt

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/policy"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/refs"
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
	outcome := policy.Outcome{
		Filed: filed, Parts: a.parts, Confirming: a.plan.Confirms,
		Result: a.journal.Result(), Finished: a.kept, Unfinished: a.handover.unfinished, Advanced: a.handover.advanced, Account: a.handover.account,
	}
	if a.checks != nil && (len(a.checks.Flaky()) > 0 || landing.PassedOn != "") {
		outcome.Checks = &refs.Checks{Flaky: a.checks.Flaky(), PassedOn: landing.PassedOn}
	}
	var landedPin gitstore.OID
	if failed != nil {
		failed = a.refine(a.onRedBase(ctx, failed))
		outcome.TimedOut, outcome.Collides = errors.Is(failed, run.ErrTimeout), failed.Collides
		if failed.RedBase != nil {
			outcome.RedBase = failed.RedBase.Commit
		}
		outcome.Status, outcome.Fault, outcome.Detail = failed.Status, failed.Fault, a.settings.Masker.Mask(clip.Text(failed.Error(), 2000))
		outcome.Setback = strings.TrimSpace(outcome.Detail + "\n\n" + a.settings.Masker.Mask(failed.Output))
	} else {
		if outcome.Resumed == "" && !landing.Proposed {
			landedPin = outcome.ResultRev
		}
		outcome.Result, outcome.Landed = a.landedResult(ctx, outcome.Result, landing), &landing.Landed
	}
	progress := policy.Next(a.plan.Claim.Progress, outcome, a.settings.Rules(), time.Now())
	result := outcome.Result
	if !progress.RetryAfter.IsZero() {
		result.RetryAfter = &progress.RetryAfter
	}
	result.DurationMS = time.Since(result.StartedAt).Milliseconds()

	var err error
	saved := !a.journal.Unsaved()
	if saved { // otherwise the record waits for the work to be recovered
		err = a.runner.Store.Record(ctx, a.settings, a.logs, result, landedPin)
	}
	if a.shuttingDown {
		a.runner.Store.HandOver(ctx, a.plan.Bead.ID)
	}
	err = errors.Join(err, a.release(ctx, progress, landing.Upstream != nil))
	if a.workspace != nil {
		if err == nil && saved {
			err = a.workspace.ClearJournal()
		}
		a.workspace.Release()
	}
	if result.Status == refs.NeedsInput {
		a.runner.Requests.Ask(ctx, a.plan.Bead, result.Question)
	}
	a.runner.Observer.Finished(result, progress)
	return Report{Result: result, Failure: failed, Advanced: outcome.Advanced, Err: err}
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
	if passedBefore := a.kept != nil && a.kept.Stage == refs.Approved; passedBefore || (!news || f.RedBase.Setup) && !a.plan.MayMendBase {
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
func (a *Attempt) refine(f *run.Failure) *run.Failure {
	switch idle := a.journal.Result().Detail; {
	case f.Status == refs.NeedsInput:
		return run.BeadFailure(refs.NeedsInput, "", "asks: %s", a.journal.Result().Question)
	case a.kept == nil && idle != "" && f.Fault == "" && f.Status != refs.NoChanges:
		return run.BeadFailure(refs.NoChanges, f.Output, "%s; nor is the bead satisfied already: %v", idle, f)
	case a.kept != nil && a.kept.Stage == refs.Approved && f.Fault != "" && f.Fault != refs.FaultClaimLost && f.Fault != refs.FaultSuperseded && f.Fault != refs.FaultRules:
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

// release gives up the claim, unless the landing's push has done so.
func (a *Attempt) release(ctx context.Context, progress refs.Progress, pushed bool) error {
	if !pushed {
		switch err := a.lease.Release(ctx, progress); {
		case errors.Is(err, refs.ErrUnshared):
			a.runner.Notices.Event(fmt.Sprintf("the release of %s is %v", a.plan.Bead.ID, refs.ErrUnshared))
		case err != nil && !errors.Is(err, refs.ErrLost):
			return fmt.Errorf("cannot release the claim on '%s': %w", a.plan.Bead.ID, err)
		}
	}
	a.runner.holding.Add(-1)
	return nil
}
