package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/refs"
)

// wideLog is the width from which an attempt fits on one line.
const wideLog = 130

func newLogCmd(a *app) *cobra.Command {
	var f seeFlags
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
	return a.sees(cmd, &f, func(_ context.Context, p exec.Project, args []string) error {
		results, err := report.Log(p, first(args), f.start(), a.warn)
		if *limit > 0 && *limit < uint(len(results)) {
			results = results[:*limit]
		}
		switch {
		case err != nil:
			return err
		case f.json:
			return a.out.JSON(results)
		case len(results) == 0:
			a.notef("No attempts%s.", describeSince(f.start()))
		}
		a.printLog(results)
		return nil
	})
}

func (a *app) printLog(results []refs.Result) {
	columns, _ := a.out.Size()
	narrow := columns > 0 && columns < wideLog
	rows, stories := make([][]string, len(results)), make([]string, len(results))
	for i, r := range results {
		mark, style := statusMark(r)
		who, took, cost := ui.Line(r.By), "", ""
		if r.Harness != "" {
			who, took = tierName(r.Harness, r.Model, r.Power), resultTime(r)
			cost = briefCost(report.Cost{CostUSD: r.CostUSD, UnbilledUSD: r.UnbilledUSD, CostUnknown: r.CostUnknown})
		}
		if stories[i] = ui.Line(r.Title); !r.Status.Closes() {
			stories[i] = ui.Cut(stories[i], columns/4) + a.out.Paint(ui.Dim, ": "+ui.Line(r.Detail))
		}
		id := a.out.Paint(style, mark) + " " + a.out.Paint(ui.Yellow, ui.Line(report.ShortID(r.AttemptID)))
		when, bead, status := a.out.Paint(ui.Dim, ui.Ago(r.StartedAt)), a.out.Paint(ui.Bold, ui.Line(r.BeadID)), a.out.Paint(style, ui.Line(r.Status))
		if rows[i] = []string{id, when, bead, status, who, took, cost, stories[i]}; narrow {
			rows[i], stories[i] = []string{id, when, status, who, took, cost}, "    "+bead+"  "+stories[i]
		}
	}
	var lines []string
	for i, line := range ui.Align(rows) {
		if lines = append(lines, a.out.Fit(line)); narrow {
			lines = append(lines, a.out.Fit(stories[i]))
		}
	}
	a.out.Lines(lines)
}
