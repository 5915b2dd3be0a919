package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/refs"
)

// wideLog is the width from which an attempt fits on one line.
const wideLog = 130

func newLogCmd(c *cli) *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "log [BEAD]",
		Short: "List the attempts, newest first",
		Long: `List the attempts at one bead or at all of them, newest first: this clone's, and those
that 'git ddx sync' has fetched. Each begins with the ID that 'git ddx show' takes.
A cost in brackets is subscription or local use, which is not billed.`,
		Args:        optional,
		Annotations: paged(),
	}
	f.bindSince(cmd, "")
	limit := cmd.Flags().UintP("max-count", "n", 0, "list at most this `many`; 0 is all")
	return c.reports(cmd, &f, func(_ context.Context, p run.Project, args []string) error {
		results, err := report.Log(p, first(args), f.start(), c.Warn)
		if *limit > 0 && *limit < uint(len(results)) {
			results = results[:*limit]
		}
		switch {
		case err != nil:
			return err
		case f.json:
			return c.out.JSON(results)
		case len(results) == 0:
			c.notef("No attempts%s.", describeSince(f.start()))
		}
		c.printLog(results)
		return nil
	})
}

func (c *cli) printLog(results []refs.Result) {
	columns, _ := c.out.Size()
	narrow := columns > 0 && columns < wideLog
	rows, below := make([][]string, len(results)), make([][]string, len(results))
	for i, r := range results {
		mark, style := statusMark(r)
		who, took, cost := ui.Line(r.By), "", ""
		if r.Harness != "" {
			who, took = tierName(r.Harness, r.Model, r.Power), resultTime(r)
			cost = briefCost(report.Cost{CostUSD: r.CostUSD, UnbilledUSD: r.UnbilledUSD, CostUnknown: r.CostUnknown})
		}
		id := c.out.Paint(style, mark) + " " + c.out.Paint(ui.Yellow, ui.Line(report.ShortID(r.AttemptID)))
		when, bead, status := c.out.Paint(ui.Dim, ui.Ago(r.StartedAt)), c.out.Paint(ui.Bold, ui.Line(r.BeadID)), c.out.Paint(style, ui.Line(r.Status))
		title := ui.Line(r.Title)
		switch {
		case narrow:
			rows[i], below[i] = []string{id, when, status, who, took, cost}, []string{"  " + bead + "  " + title}
			if !r.Status.Closes() {
				below[i] = append(below[i], "  "+c.out.Paint(ui.Dim, ui.Line(r.Detail)))
			}
		case r.Status.Closes():
			rows[i] = []string{id, when, bead, status, who, took, cost, title}
		default:
			rows[i] = []string{id, when, bead, status, who, took, cost, ui.Cut(title, columns/6) + c.out.Paint(ui.Dim, ": "+ui.Line(r.Detail))}
		}
	}
	var lines []string
	for i, line := range ui.Align(rows) {
		lines = append(append(lines, line), below[i]...)
	}
	for i, line := range lines {
		lines[i] = ui.Cut(line, columns)
	}
	c.out.Lines(lines)
}
