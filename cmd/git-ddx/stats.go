package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

func newStatsCmd(c *cli) *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "stats",
		Short: "Compare the tiers: success rate, time and cost",
		Long: `Compare the tiers: how often each one's work passes, what it spends for each pass, and
what a closed bead costs with all of its attempts. A cheap tier saves money while
it spends less for each pass than the tier above it does.

A run that met an outage, an interrupt or a conflict, or that still waits for a
verdict, counts towards the cost but not the success rate. Costs include review.
A cost in brackets is subscription or local use, which is not billed.`,
		Args: needs(),
	}
	f.bindSince(cmd, "")
	return c.reports(cmd, &f, func(_ context.Context, p run.Project, _ []string) error {
		stats, err := report.StatsOf(p, f.start(), c.Warn)
		switch {
		case err != nil:
			return err
		case f.json:
			return c.out.JSON(stats)
		case len(stats.Tiers) == 0 && stats.Spent.CostUSD+stats.Spent.UnbilledUSD == 0:
			c.notef("No attempts%s.", describeSince(f.start()))
		default:
			c.printStats(stats, f.start())
		}
		return nil
	})
}

func (c *cli) printStats(s report.Stats, since time.Time) {
	c.out.Lines(c.out.Wrap(fmt.Sprintf("%s closed in %s%s, for %s and %s of work.", ui.Count(s.Closed, "bead"), ui.Count(s.Runs, "run"),
		describeSince(since), totalCost(s.Spent), costTime(s.Spent)), "", 0))
	columns, _ := c.out.Size()
	width := min(max((columns-70)/3, 8), 24)
	perPass := c.costChart(s.Tiers, width, func(t report.Tier) *report.Cost { return t.PerPass })
	perClosed := c.costChart(s.Tiers, width, func(t report.Tier) *report.Cost { return t.PerClosed })

	runs := [][]string{c.headings("tier", "passed", "success rate", "spent", "spent per pass")}
	closed := [][]string{c.headings("closed by", "beads", "time each", "cost each, with all attempts")}
	for i, t := range s.Tiers {
		name, rate := tierLabel(s.Tiers, t), "-"
		if t.SuccessRate != nil {
			rate = fmt.Sprintf("%s %3.0f%% %s", c.out.Bar(ui.Green, *t.SuccessRate, width), *t.SuccessRate*100,
				c.interval(t.Interval))
		}
		runs = append(runs, []string{name, fmt.Sprintf("%d/%d", t.Passed, t.Passed+t.Failed), rate, briefCost(t.Spent), perPass[i]})
		if t.PerClosed != nil {
			closed = append(closed, []string{name, strconv.Itoa(t.Closed), costTime(*t.PerClosed), perClosed[i]})
		}
	}
	if len(runs) > 1 {
		c.out.Printf("\n")
		c.out.Table(runs)
	}
	if len(closed) > 1 {
		c.out.Printf("\n")
		c.out.Table(closed)
	}
	if s.Ladder != nil {
		c.out.Printf("\n")
		c.out.Lines(c.out.Wrap(describeLadder(*s.Ladder), "", 0))
	}
	if len(s.FlakyChecks) > 0 {
		flaky := [][]string{c.headings("flakes", "last in", "flakiest checks")}
		for _, check := range firstOf(s.FlakyChecks, 5) {
			flaky = append(flaky, []string{strconv.Itoa(check.Flakes), ui.Line(report.ShortID(check.Last)), ui.Line(check.Check)})
		}
		c.out.Printf("\n")
		c.out.Table(flaky)
	}
	var notes []string
	if len(s.Tiers) > 0 {
		notes = append(notes, "After each rate is its 95% interval.")
	}
	if unjudged := s.Runs - s.Passed - s.Failed; unjudged > 0 {
		notes = append(notes, "The rates leave out "+ui.Count(unjudged, "run")+" with no verdict (a fault, a conflict, a wait).")
	}
	if s.Errands != (report.Cost{}) {
		notes = append(notes, totalCost(s.Errands)+" went to plan, run and other commands that work on no bead.")
	}
	if s.Unrecorded.CostUSD > 0 {
		notes = append(notes,
			totalCost(s.Unrecorded)+" went to attempts whose worker has died, or whose clone has not synced.")
	}
	if s.Spent.UnbilledUSD > 0 {
		notes = append(notes, "Brackets hold subscription or local use, which is not billed.")
	}
	if s.Spent.CostUnknown {
		notes = append(notes,
			"? marks a cost that is partly a guess, because some runs reported too little or had no price.")
	}
	for i, note := range notes {
		if i == 0 {
			c.out.Printf("\n")
		}
		c.out.Lines(c.out.Wrap(c.out.Paint(ui.Dim, note), "", 0))
	}
}

func (c *cli) interval(i *report.Interval) string {
	if i == nil {
		return ""
	}
	return c.out.Paint(ui.Dim, fmt.Sprintf("(%.0f–%.0f)", i[0]*100, i[1]*100))
}

func describeLadder(l report.Ladder) string {
	powers := make([]string, len(l.Powers))
	for i, power := range l.Powers {
		powers[i] = strconv.Itoa(int(power))
	}
	text := "Preferred ladder: " + strings.Join(powers, " → ")
	switch {
	case l.LandingUSD == nil:
		return text + ", since " + l.Doubt + "."
	case l.Routing == config.RoutingLadder:
		return text + ", at about " + ui.Money(*l.LandingUSD) +
			" a landing. 'routing: ladder' takes each tier in turn instead."
	}
	return text + ", at about " + ui.Money(*l.LandingUSD) + " a landing."
}

func costTime(c report.Cost) string {
	return ui.Duration(time.Duration(c.DurationMS) * time.Millisecond)
}

// tierLabel names the harness too where two tiers would otherwise look alike.
func tierLabel(tiers []report.Tier, t report.Tier) string {
	name := tierName(t.Harness, t.Model, t.Power)
	if slices.ContainsFunc(tiers, func(o report.Tier) bool {
		return o.Harness != t.Harness && tierName(o.Harness, o.Model, o.Power) == name
	}) {
		return ui.Line(t.Harness) + " " + name
	}
	return name
}

func (c *cli) headings(names ...string) []string {
	for i, name := range names {
		names[i] = c.out.Paint(ui.Bold, name)
	}
	return names
}

// costChart returns a bar and a figure for each tier, on one scale.
func (c *cli) costChart(tiers []report.Tier, width int, of func(report.Tier) *report.Cost) []string {
	var most float64
	for _, t := range tiers {
		if cost := of(t); cost != nil {
			most = max(most, cost.CostUSD+cost.UnbilledUSD)
		}
	}
	cells := make([]string, len(tiers))
	for i, t := range tiers {
		cells[i] = "-"
		if of(t) != nil {
			cells[i] = c.out.Bar(ui.Yellow, (of(t).CostUSD+of(t).UnbilledUSD)/most, width) + " " + briefCost(*of(t))
		}
	}
	return cells
}
