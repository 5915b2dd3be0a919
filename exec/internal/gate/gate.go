// Package gate judges a commit by the rules of the branch that it is to land on. It runs 'setup', the
// commit hooks and the checks in a workspace that is as clean as a fresh clone. When one fails, it finds
// out by experiment who is to blame.
package gate

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/git-ddx/git-ddx/exec/internal/evidence"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Runner runs commands for one bead in one workspace.
type Runner struct {
	Repo *gitstore.Repo
	// Settings have the rules of the target's tip; see [run.Source.At].
	Settings  *run.Settings
	Memory    *Memory
	Workspace *workspace.Workspace
	// Bead is nil for a commit that closes none.
	Bead    *bead.Bead
	Attempt life.AttemptID
	// What the commands print goes to Output if that is set, and otherwise to Logs.
	Logs   evidence.Folder
	Output io.Writer
	// Doing is told the name of each command as it starts.
	Doing func(string)

	flaky []string
	// begun is what the last call left in the workspace for the next to carry on from, or nil.
	begun *checkout
}

// Subject is a commit to be judged.
type Subject struct {
	Commit gitstore.OID
	// Base is what the change is built on.
	Base gitstore.OID
	// Speculative is set if Base has not landed. Then the first failure is returned, and nobody is blamed.
	Speculative bool
}

// Judgement is the checks that a commit has passed.
type Judgement []Passed

// Passed is a check that succeeded.
type Passed struct {
	Command string
	// Output is masked. It is empty if the check was remembered to pass.
	Output string
}

// Flaky names the checks that have failed here and then passed, once for each time.
func (r *Runner) Flaky() []string { return r.flaky }

func (r *Runner) noteFlaky(s step) {
	r.flaky = append(r.flaky, r.nameOf(s))
	r.Memory.noteFlaky(r.nameOf(s))
}

// HasCommands reports whether a commit could fail at all.
func (r *Runner) HasCommands() bool {
	return len(r.Settings.Config.Setup)+len(r.Settings.Config.Checks)+len(r.verify()) > 0
}

// Judge is the gate: it runs the entries of 'setup' and 'checks' that a change needs, and the bead's
// 'verify', on the commit's own files. If one fails for a reason other than chance, the error is a
// *run.Failure that says who is to blame.
func (r *Runner) Judge(ctx context.Context, s Subject) (Judgement, error) {
	c := r.begun
	if r.begun = nil; c == nil || c.commit != s.Commit {
		c = r.checkoutOf(s.Commit, s.Base)
	}
	c.base = s.Base
	due, remembered, err := r.stepsFor(s)
	if err != nil {
		return nil, err
	}
	if err := r.pass(ctx, c, due, s.Speculative); err != nil {
		return nil, err
	}
	var judgement Judgement
	for _, step := range append(remembered, due...) {
		if step.kind != setupStep {
			judgement = append(judgement, Passed{r.Settings.Masker.Mask(step.String()), c.passed[step.key()]})
		}
	}
	return judgement, nil
}

// pass runs the steps that have not yet passed in a checkout, in order.
func (r *Runner) pass(ctx context.Context, c *checkout, steps []step, speculative bool) (err error) {
	for i, step := range steps {
		if c.failed == nil || c.failed.step.key() != step.key() {
			if c.failed, err = c.runOnce(ctx, step); err != nil {
				return err
			}
		}
		if c.failed != nil && speculative {
			r.begun = c
			return r.blamed(c.failed, c.base, nil)
		} else if c.failed != nil {
			if err := r.investigate(ctx, c, steps[:i+1]); err != nil {
				return err
			}
		}
		if step.Scoped() {
			r.Memory.notePassed(r.keyOf(step), c.commit)
		}
	}
	return nil
}

// investigate finds out why the last of some steps failed. It returns nil if that step is only flaky.
func (r *Runner) investigate(ctx context.Context, c *checkout, steps []step) (err error) {
	step := steps[len(steps)-1]
	name := r.nameOf(step)
	e := experiment{own: step.kind == verifyStep, mendable: step.kind == setupStep || step.Scoped()}
	var onBase *failedRun
	for err == nil {
		e.last, e.allowed = c.failed.outcome(), allowedReruns(r.Settings.Config.CheckRetries, r.Memory.isFlaky(name))
		switch judge(e) {
		case runAgain:
			e.reruns++
			c.failed, err = c.runAgain(ctx, step)
		case runOnBase:
			e.reruns = math.MaxInt // the workspace is about to lose the change
			if err = r.note("the same command on the base, unless its result there is known"); err == nil {
				onBase, err = r.onBase(ctx, r.checkoutOf(c.base, c.base), steps, 0)
				e.onBase = onBase.outcome()
			}
		case blameNobody:
			r.noteFlaky(step)
			return nil
		case blameSetup:
			return missingCommand(c.failed)
		case blameChange, blameBase:
			return r.blamed(c.failed, c.base, onBase)
		}
	}
	return err
}

// blamed describes a failure with a change. onBase is how the same thing fails without it, or nil.
func (r *Runner) blamed(with *failedRun, base gitstore.OID, onBase *failedRun) *run.Failure {
	f := run.BeadFailure(refs.CheckFailed, with.output, "%w", with.cause)
	if onBase != nil {
		f.RedBase = &run.RedBase{
			Commit: base, Cause: onBase.cause.Error(), Setup: onBase.step.kind == setupStep,
			Paths: r.reachOf(onBase.step),
		}
	} else if with.step.kind == setupStep {
		f.Cause = fmt.Errorf("with this change, %w", with.cause)
	}
	return f
}

func missingCommand(failed *failedRun) *run.Failure {
	return run.ExternalFailure(refs.FaultSetup,
		hint.With(failed.cause, "correct 'checks' in %s, or install what it needs with 'setup'", config.File))
}
