package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/worker"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

var errDeclined = errors.New("nothing was run")

func newCompareCmd(c *cli) *cobra.Command {
	f := newRunFlags()
	var comparison worker.Comparison
	var yes bool
	cmd := &cobra.Command{
		Use:     "compare [BEAD...]",
		GroupID: groupReport,
		Short:   "Compare models on beads that have landed",
		Long: `Have each tier, or the model that you name, do landed beads again. Each run starts
at the commit before the landing, sees nothing later, and is judged by the tests
that landed. A bead whose tests did not fail before its change is skipped.

It shows the expected cost and asks first. Nothing lands, and no bead changes.
Runs are remembered for a week, so after an interruption just run it again.`,
		Example: `  git ddx compare --last 20
  git ddx compare app-4f2a app-77c1 --harness codex --model gpt-5.4 --yes`,
	}
	f.bindAgent(cmd)
	flags := cmd.Flags()
	flags.IntVar(&comparison.Last, "last", 10, "take the last `N` beads that landed")
	flags.IntVarP(&f.options.Jobs, "jobs", "j", f.options.Jobs, "make up to `N` runs at once")
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask before spending")
	flags.BoolVar(&comparison.Again, "again", false, "pay again for the runs that are remembered")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case comparison.Last < 1:
			return app.Usagef("--last must be at least 1")
		case len(args) > 0 && flags.Changed("last"):
			return app.Usagef("give beads or --last, not both")
		}
		p, err := f.open(c, cmd)
		if err != nil {
			return err
		}
		ctx := cmd.Context()
		comparison.Beads, comparison.Progress = args, c.printReplay
		comparison.Confirm = func(o worker.Outlook) error { return c.confirmComparison(ctx, o, yes) }
		compared, err := exec.Compare(ctx, p, comparison, f.options, c.notices())
		if errors.Is(err, errDeclined) {
			c.notef("Nothing was run.")
			return nil
		}
		if f.json && compared.Tiers != nil {
			err = errors.Join(err, c.out.JSON(compared))
		} else {
			c.printCompared(compared.Tiers)
		}
		if failure := run.FailureIn(err); failure != nil {
			return c.stopped(worker.StopReason(failure.Fault), failure.Cause)
		}
		return err
	}
	return cmd
}

func (c *cli) confirmComparison(ctx context.Context, o worker.Outlook, yes bool) error {
	text := fmt.Sprintf("%s on %s: %s, expected to cost up to %s", ui.Count(o.Tiers, "tier"), ui.Count(o.Beads, "bead"),
		ui.Count(o.Runs, "run"), ui.Money(o.ExpectedUSD))
	if o.Remembered > 0 {
		text += fmt.Sprintf(", besides %d paid for already", o.Remembered)
	}
	c.notef("%s.", text)
	if yes {
		return nil
	}
	if !ui.NewStream(os.Stdin).TTY {
		return hint.With(app.Usagef("there is no terminal to ask on"), "add --yes to spend that")
	}
	c.err.Printf("Go on? [y/N] ")
	if answer, err := readAnswer(ctx, bufio.NewReader(os.Stdin)); err != nil || answer != "y" && answer != "yes" {
		return errDeclined
	}
	return nil
}

func (c *cli) printReplay(r worker.Replay) {
	verdict := c.err.Paint(ui.Red, "failed")
	if r.Passed {
		verdict = c.err.Paint(ui.Green, "passed")
	}
	c.err.Printf("[%d/%d] %s  %s  %s  %s\n", r.Done, r.All, ui.Line(r.Bead),
		tierName(r.Tier.Harness, r.Tier.Model, r.Tier.Power),
		verdict, describeCost(r.CostUSD, r.UnbilledUSD, r.CostUnknown))
}

func (c *cli) printCompared(tiers []worker.ComparedTier) {
	rows := [][]string{c.headings("tier", "passed", "rate (95% interval)", "cost", "cost of a pass")}
	for _, t := range tiers {
		if t.Tasks == 0 {
			continue
		}
		cost, perPass := report.Cost{CostUSD: t.CostUSD, UnbilledUSD: t.UnbilledUSD, CostUnknown: t.CostUnknown}, "-"
		if share := cost.Per(t.Passed); share != nil {
			perPass = briefCost(*share)
		}
		rows = append(rows, []string{
			strings.TrimSpace(tierName(t.Harness, t.Model, t.Power) + " " + ui.Line(t.Effort)),
			fmt.Sprintf("%d/%d", t.Passed, t.Tasks),
			fmt.Sprintf("%3.0f%% %s", 100*float64(t.Passed)/float64(t.Tasks),
				c.interval(report.IntervalOf(t.Passed, t.Tasks))),
			briefCost(cost), perPass,
		})
	}
	if len(rows) > 1 {
		c.out.Table(rows)
	}
}
