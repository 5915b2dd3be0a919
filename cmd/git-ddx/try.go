package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/refs"
)

func newTryCmd(a *app) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:     "try ID",
		GroupID: groupWork,
		Short:   "Make one attempt at one bead",
		Long: `Make one attempt at one bead, as 'git ddx work' would, even if it is cooling down.
With --dry-run, print the exact prompt that the implementer would get.`,
		Args: needs("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := f.open(a, cmd)
			if err != nil {
				return err
			}
			if f.dryRun {
				return a.planTry(cmd.Context(), p, args[0], f)
			}
			progress := a.newProgress()
			outcome, err := exec.Try(cmd.Context(), p, args[0], f.Options, progress)
			if progress.close(); err != nil {
				return err
			}
			return a.printOutcome(outcome, f.json)
		},
	}
	f.bindAttempt(a, cmd)
	return cmd
}

// printOutcome prints one attempt's result, and returns its exit status.
func (a *app) printOutcome(outcome exec.Outcome, asJSON bool) error {
	if asJSON {
		if err := a.out.JSON(outcome.Result); err != nil {
			return err
		}
	} else if !a.out.TTY || !a.err.TTY { // on one screen the progress has just said it
		a.out.Table([][]string{resultRow(a.out, outcome.Result)})
	}
	switch {
	case outcome.Err != nil:
		return a.stopped(exec.StopReason(outcome.Fault), outcome.Err)
	case outcome.Status.Closes():
		return nil
	case outcome.Status != refs.AwaitingReview:
		a.hintf("run 'git ddx show %s' to look closer", outcome.AttemptID)
	}
	return exitUnfinished
}

func (a *app) planTry(ctx context.Context, p exec.Project, id string, f runFlags) error {
	step, err := exec.PlanTry(ctx, p, id, f.Options, a.notices())
	switch {
	case err != nil:
		return err
	case f.json:
		return a.out.JSON(step)
	}
	a.notef("%s: %s", step.BeadID, describeStep(step))
	a.printText(step.Prompt)
	return nil
}
