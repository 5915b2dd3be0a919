// Package attempt makes one try at one bead, from its claim to the claim's release.
package attempt

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/git-ddx/git-ddx/exec/internal/budget"
	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/internal/evidence"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// maxIgnoredNames is how much of a list of ignored files reaches the next agent, in bytes.
const maxIgnoredNames = 2000

// Attempt is a claimed bead, and what has come of it so far.
type Attempt struct {
	runner   *Runner
	plan     Plan
	settings *run.Settings
	id       life.AttemptID
	tip      land.Tip
	lease    *refs.Lease
	money    *budget.Reservation
	envelope personas.Envelope
	journal  *evidence.Journal
	logs     evidence.Folder
	watch    *land.Watch
	// reverted are the bead's earlier landings that were undone.
	reverted []gitstore.OID
	waiting  func()

	// workspace and checks are set by begin.
	workspace *workspace.Workspace
	checks    *gate.Runner
	// kept is the implementer's result, once there is one, at the stage that it has reached.
	kept *life.Kept
	// filings are what that result does to beads, and parts is set if it splits its own.
	filings change.Filings
	parts   *life.Parts
	// essence fingerprints the change that is under review.
	essence string
	// handover is what the implementer leaves for the next one.
	handover handover
	// shuttingDown is set if the work must leave this machine before the claim does.
	shuttingDown bool
}

// Report is how an attempt ended.
type Report struct {
	Result refs.Result
	// Failure is nil if the result landed.
	Failure *run.Failure
	// Advanced is set if an implementer that was cut short had got further than the last one.
	Advanced bool
	// Err is a failure to store the evidence or to release the claim.
	Err error
}

// Run makes the attempt. Whatever happens, it writes the evidence and releases the claim. waiting
// is called, once, if its result comes to wait for others in the merge queue.
func (a *Attempt) Run(ctx context.Context, waiting func()) Report {
	a.waiting = sync.OnceFunc(waiting)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stopRenewing := a.lease.Keep(ctx, cancel)
	stopWatching := a.watchOver(ctx, cancel)
	landing, err := a.steps(ctx)
	var failed *run.Failure
	if err != nil {
		failed = run.Classify(ctx, err)
	}
	stopWatching()
	stopRenewing()
	a.shuttingDown = errors.Is(context.Cause(ctx), run.ErrShutdown)
	return a.finish(context.WithoutCancel(ctx), landing, failed)
}

func (a *Attempt) steps(ctx context.Context) (_ land.Landing, err error) {
	if err := a.begin(ctx); err != nil {
		return land.Landing{}, err
	}
	var done work
	if a.plan.Resumed != nil {
		_, err = a.readFilings(a.kept.Commit)
	} else if !a.plan.Confirms {
		done, err = a.implement(ctx)
	}
	if err != nil {
		return land.Landing{}, err
	}
	if err := a.validate(ctx, done); err != nil {
		return land.Landing{}, err
	}
	if err := a.split(); err != nil {
		return land.Landing{}, err
	}
	candidate, judgement, err := a.check(ctx, done)
	if err != nil && a.passedOnOlderCode() {
		err = a.asConflict(err)
	}
	if err != nil {
		return land.Landing{}, err
	}
	done.passed = judgement
	if done.proved, err = a.prove(ctx, candidate); err != nil {
		return land.Landing{}, err
	}
	if err := a.review(ctx, candidate, done); err != nil {
		return land.Landing{}, err
	}
	landing, err := a.land(ctx, candidate, judgement)
	return landing, a.asConflict(err)
}

// begin takes a workspace, and starts the journal beside it.
func (a *Attempt) begin(ctx context.Context) (err error) {
	a.journal.Enter(run.Preparing)
	if a.workspace, err = a.runner.Store.TakeWorkspace(ctx, a.settings, a.tip.Commit); err != nil {
		return err
	}
	a.checks = &gate.Runner{
		Repo: a.runner.Project.Repo, Settings: a.settings, Memory: a.runner.Checks, Workspace: a.workspace,
		Bead: a.plan.Bead, Attempt: a.id, Logs: a.logs, Doing: a.journal.Doing,
	}
	if a.plan.Whole != nil {
		a.journal.PartOf(a.plan.Whole.ID)
	}
	return a.journal.Attach(a.workspace)
}

// validate refuses what must never land. What passes is checkpointed, so that no crash from here on
// makes an agent do it again.
func (a *Attempt) validate(ctx context.Context, done work) error {
	rules := change.Limits{Bead: a.plan.Bead.ID, MayEditDDx: a.envelope.MayEditDDx, Leaks: a.settings.Masker.Leaks}
	found, err := change.ProblemsIn(a.runner.Project.Repo, a.change().Snapshot, rules)
	switch problems := slices.Concat(done.violations, found); {
	case err != nil:
		return err
	case len(problems) > 0:
		return run.BeadFailure(refs.ValidationFailed, strings.Join(problems[1:], "\n"), "%s", problems[0])
	case a.kept == nil:
		return nil
	}
	if err := a.refuseCredentials(ctx); err != nil {
		return err
	}
	return a.lease.Checkpoint(ctx, *a.kept)
}

func (a *Attempt) change() land.Change {
	change := land.Change{Bead: a.plan.Bead, Attempt: a.id, Lease: a.lease, Checks: a.checks}
	change.Confirms = a.plan.Confirms
	if a.kept != nil {
		change.Snapshot, change.Model = a.kept.Commit, cmp.Or(a.kept.Model, a.kept.Harness)
	}
	return change
}

// check builds the commit that would land, and takes it through the gate.
func (a *Attempt) check(
	ctx context.Context, done work,
) (candidate land.Candidate, judgement gate.Judgement, err error) {
	if a.checks.HasCommands() {
		a.journal.Enter(run.Checking)
	}
	if candidate, err = a.runner.Base.Build(ctx, a.change(), a.tip); err == nil {
		judgement, err = a.change().Judge(ctx, candidate)
	}
	if f := run.FailureIn(err); f != nil && f.Status == refs.CheckFailed && len(done.ignored) > 0 {
		f.Output = "Git ignores these, which the last attempt wrote. " +
			"So the checks did not see them, and they are gone. " +
			"If the change needs one, write it again, and use `git add -f` or change .gitignore:\n" +
			clip.Text(strings.Join(done.ignored, "\n"), maxIgnoredNames) + "\n\n" + f.Output
	}
	return candidate, judgement, err
}

func (a *Attempt) land(ctx context.Context, candidate land.Candidate, passed gate.Judgement) (land.Landing, error) {
	a.settleMoney()
	a.journal.Enter(run.Landing)
	return a.runner.Base.Land(ctx, land.Request{
		Change: a.change(), Candidate: candidate, Tip: a.tip, Worker: a.runner.identity.ID, Round: a.round(passed),
		RenewAhead: a.runner.Options.Jobs <= 1,
		Waiting: func(why string) {
			a.waiting()
			if why != "" && a.journal.Activity().Doing != why {
				a.journal.Doing(why)
			}
		},
	})
}

// settleMoney gives back what no agent will spend now, and tells the claim what was spent, and on what.
func (a *Attempt) settleMoney() {
	a.money.Release()
	result := a.journal.Result()
	a.lease.Charge(result.CostUSD)
	a.lease.Tell(a.ran(result))
}
