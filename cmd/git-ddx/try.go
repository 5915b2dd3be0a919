package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/notify"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/worker"
	"github.com/git-ddx/git-ddx/refs"
)

func newTryCmd(c *cli) *cobra.Command {
	f := newRunFlags()
	cmd := &cobra.Command{
		Use:     "try ID",
		GroupID: groupWork,
		Short:   "Make one attempt at one bead",
		Long: `Make one attempt at one bead, as 'git ddx work' would, even if it is cooling down.
With --dry-run, print the exact prompt that the implementer would get.`,
		Args: needs("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := f.open(c, cmd)
			if err != nil {
				return err
			}
			if f.dryRun {
				return c.planTry(cmd.Context(), p, args[0], f)
			}
			progress := c.newProgress()
			notifier := notify.New(cmd.Context(), p, progress)
			outcome, err := exec.Try(cmd.Context(), p, args[0], f.options, notifier)
			notifier.Close()
			progress.close()
			if err != nil {
				return err
			}
			return c.printOutcome(outcome, f.json)
		},
	}
	f.bindAttempt(c, cmd)
	return cmd
}

// printOutcome prints one attempt's result, and returns its exit status.
func (c *cli) printOutcome(outcome worker.Outcome, asJSON bool) error {
	if asJSON {
		if err := c.out.JSON(outcome.Result); err != nil {
			return err
		}
	} else if !c.out.TTY || !c.err.TTY { // on one screen the progress has just said it
		c.out.Table([][]string{resultRow(c.out, outcome.Result)})
	}
	switch {
	case outcome.Err != nil:
		return c.stopped(worker.StopReason(outcome.Fault), outcome.Err)
	case outcome.Status.Closes():
		return nil
	case outcome.Status != refs.AwaitingReview && outcome.Status != refs.NeedsInput:
		c.hintf("run 'git ddx show %s' to look closer", outcome.AttemptID)
	}
	return exitUnfinished
}

func (c *cli) planTry(ctx context.Context, p run.Project, id string, f runFlags) error {
	step, err := exec.PlanTry(ctx, p, id, f.options, c.notices())
	switch {
	case err != nil:
		return err
	case f.json:
		return c.out.JSON(step)
	}
	c.notef("%s: %s", step.BeadID, describeStep(step))
	if step.Routing != "" {
		c.notef("Why that tier: %s.", step.Routing)
	}
	c.printText(step.Prompt)
	return nil
}
