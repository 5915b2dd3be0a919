package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/worker"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// maxIdleReasons is how many beads are explained when nothing is ready.
const maxIdleReasons = 8

// printSummary says what closed, what did not and why, what it cost, and where to look next.
func (c *cli) printSummary(s worker.Summary) {
	if s.Attempts == 0 {
		if s.Err == nil {
			c.explainIdle(s.Unfinished)
		}
		return
	}
	last := map[bead.ID]refs.Result{}
	for _, r := range s.Results {
		last[r.BeadID] = r
	}
	open := slices.DeleteFunc(slices.Clone(s.Unfinished), func(b worker.Leftover) bool { return !b.Attempted })
	if len(open) > 0 {
		c.out.Printf("\n%s\n", c.out.Paint(ui.Red, "Not closed:"))
	}
	for _, b := range open {
		c.out.Printf("%s\n", c.out.Fit(fmt.Sprintf("  %s  %s  %s", ui.Line(b.BeadID), c.paintState(b.State), ui.Line(b.Title))))
		// How its last attempt ended has been printed already. Only a task for the user is worth saying again.
		r := last[b.BeadID]
		why := strings.TrimSuffix(b.Why, ": "+r.Detail)
		if !strings.Contains(r.Detail, why) || r.Status == refs.AwaitingReview && b.State == queue.Blocked {
			c.out.Lines(c.out.Wrap(ui.Line(why), "    ", 0))
		}
	}
	c.out.Printf("\n%s closed in %s, %s.", ui.Count(s.Successes, "bead"), ui.Count(s.Attempts, "attempt"), describeCost(s.CostUSD, s.UnbilledUSD, s.CostUnknown))
	if others := len(s.Unfinished) - len(open); others > 0 {
		c.out.Printf(" %d more still open.", others)
	}
	c.out.Printf("\n")
	c.suggestNext(open, last)
}

func (c *cli) suggestNext(open []worker.Leftover, last map[bead.ID]refs.Result) {
	if len(open) == 0 {
		c.hintf("run 'git ddx log' to look closer")
		return
	}
	switch r := last[open[0].BeadID]; {
	case r.Fault == refs.FaultBusy:
		c.hintf("commit or move those changes, then run 'git ddx work'; the agent will not run again")
	case r.Status == refs.AwaitingReview && r.Fault == "", r.Status == refs.NeedsInput:
		c.hintf("run 'git ddx status' to see what waits for you")
	default:
		c.hintf("run 'git ddx status' for what needs you, or 'git ddx show %s'", report.ShortID(r.AttemptID))
	}
}

func (c *cli) explainIdle(left []worker.Leftover) {
	if len(left) == 0 {
		c.out.Printf("Nothing to do: this run has no open bead to work.\n")
		c.hintf(`run 'git ddx bead list' to see the beads, or write one down with 'git ddx bead create "TITLE" --acceptance "HOW TO TELL IT IS DONE"'`)
		return
	}
	c.out.Printf("Nothing is ready:\n")
	var rows [][]string
	for _, b := range left[:min(len(left), maxIdleReasons)] {
		rows = append(rows, []string{"  " + ui.Line(b.BeadID), c.paintState(b.State), ui.Line(b.Why)})
	}
	c.out.Table(rows)
	if more := len(left) - len(rows); more > 0 {
		c.out.Printf("  and %d more\n", more)
	}
	c.hintf("run 'git ddx status' to see what needs you")
}

func (c *cli) planWork(ctx context.Context, p run.Project, f runFlags) error {
	plan, err := exec.PlanWork(ctx, p, f.options, c.notices())
	switch {
	case err != nil:
		return err
	case f.json:
		return c.out.JSON(plan)
	case len(plan.Steps) == 0:
		c.explainIdle(plan.Unfinished)
		return nil
	}
	rows := make([][]string, len(plan.Steps))
	for i, step := range plan.Steps {
		rows[i] = []string{fmt.Sprintf("%d.", i+1), c.out.Paint(ui.Bold, ui.Line(step.BeadID)), describeStep(step), ui.Line(step.Title)}
	}
	c.out.Table(rows)
	c.explainTiers(plan.Steps)
	return nil
}

// explainTiers gives each reason once, with the steps that it is for.
func (c *cli) explainTiers(steps []exec.Step) {
	const named = 3
	var reasons []string
	beads := map[string][]string{}
	for _, step := range steps {
		reason := tierName(step.Harness, step.Model, step.Power) + ": " + step.Routing
		if beads[reason] = append(beads[reason], ui.Line(step.BeadID)); len(beads[reason]) == 1 && step.Routing != "" {
			reasons = append(reasons, reason)
		}
	}
	for i, reason := range reasons {
		list := strings.Join(firstOf(beads[reason], named), ", ")
		if more := len(beads[reason]) - named; more > 0 {
			list += fmt.Sprintf(" and %d more", more)
		}
		c.out.Printf("%s", strings.Repeat("\n", max(1-i, 0)))
		c.out.Lines(c.out.Wrap(c.out.Paint(ui.Dim, "For "+list+", "+reason+"."), "", 0))
	}
}

func describeStep(step exec.Step) string {
	who := tierName(step.Harness, step.Model, step.Power)
	if step.Resumes != "" {
		who = "kept result"
	}
	if step.Reviewer != nil {
		return who + " → review " + tierName(step.Reviewer.Harness, step.Reviewer.Model, step.Reviewer.Power)
	}
	return who + " → review " + string(step.Review)
}
