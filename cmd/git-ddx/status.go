package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/exec/run"
)

// statusRows is how many of the beads that need nobody are listed under each heading.
const statusRows = 5

func newStatusCmd(c *cli) *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what needs you, what is running, what is ready and what landed",
		Long: `Show what needs you, with the command for each; what is running, and where; what is
ready; and what landed lately, with its cost. With --verbose, list every bead.

It needs no server. It fetches other clones' work first if its view is over 15 seconds
old, and waits at most 3 seconds for that.`,
		Args: needs(),
	}
	f.bindSince(cmd, app.DefaultSince)
	return c.reports(cmd, &f, func(ctx context.Context, p run.Project, _ []string) error { return c.status(ctx, p, f) })
}

func (c *cli) status(ctx context.Context, p run.Project, f reportFlags) error {
	s, err := report.StatusOf(ctx, p, f.start(), c.Warn)
	switch {
	case err != nil:
		return err
	case f.json:
		return c.out.JSON(s)
	}
	b := board{cli: c, rows: statusRows, needs: math.MaxInt, running: math.MaxInt}
	if c.verbose {
		b.rows = math.MaxInt
	}
	c.out.Lines(b.draw(s))
	switch {
	case len(s.NeedsYou)+len(s.Running)+len(s.Ready)+len(s.Waiting) == 0:
		c.hintf(`write down more with 'git ddx bead create "TITLE"'`)
	case len(s.Ready) > 0 && len(s.Running)+len(s.Workers) == 0:
		c.hintf("run 'git ddx work' to start on what is ready")
	}
	return nil
}

// board lays a status out, for status and for watch.
type board struct {
	cli *cli
	// The most entries to list: of needs, of running beads, and of each other kind.
	needs, running, rows int
	// live is set on a screen that is drawn again and again, and tight if it has no room for empty lines.
	live, tight bool
}

func (b board) draw(s report.Status) []string {
	head := b.cli.out.Paint(ui.Bold, ui.Line(filepath.Base(s.ProjectRoot))) + " on " + ui.Line(cmp.Or(s.Branch, "a detached HEAD"))
	if len(s.NeedsYou) == 0 {
		head += ": nothing needs you"
	}
	lines := []string{b.cli.out.Fit(head)}
	var workers [][]string
	for _, w := range firstOf(s.Workers, max(b.rows, 1)) {
		workers = append(workers, []string{"worker " + string(w.ID), b.cli.paintWorkerState(w.State) + " " + workerTime(w), b.cli.out.Paint(ui.Dim, workerCommand(w))})
	}
	lines = append(lines, b.table(workers)...)
	section := func(style ui.Style, heading, facts string, total, limit int, body []string) {
		if total == 0 && facts == "" {
			return
		}
		if !b.tight {
			lines = append(lines, "")
		}
		lines = append(append(lines, b.cli.out.Fit(b.cli.out.Paint(style, fmt.Sprintf("%s (%d)", heading, total))+facts)), body...)
		if total > limit && !b.live {
			lines = append(lines, b.cli.out.Paint(ui.Dim, fmt.Sprintf("  and %d more", total-limit)))
		}
	}
	section(ui.Red, "Needs you", "", len(s.NeedsYou), b.needs, b.needLines(firstOf(s.NeedsYou, b.needs)))
	section(ui.Cyan, "Running", "", len(s.Running), b.running, b.runningLines(firstOf(s.Running, b.running)))
	section(ui.Cyan, "Merge queue", "", len(s.Queue), b.running, b.queueLines(firstOf(s.Queue, b.running)))
	section(ui.Green, "Ready", "", len(s.Ready), b.rows, b.entryLines(firstOf(s.Ready, b.rows)))
	section(ui.Yellow, "Waiting", "", len(s.Waiting), b.rows, b.entryLines(firstOf(s.Waiting, b.rows)))
	if r := s.Recent; r.Attempts > 0 || r.CostUSD > 0 {
		facts := fmt.Sprintf("%s: %s, %s", describeSince(r.Since), ui.Count(r.Attempts, "attempt"), totalCost(r.Cost))
		section(ui.Green, "Landed", facts, len(r.Landed), b.rows, b.landedLines(firstOf(r.Landed, b.rows)))
	}
	return lines
}

func firstOf[T any](list []T, n int) []T { return list[:min(len(list), n)] }

func totalCost(c report.Cost) string { return describeCost(c.CostUSD, c.UnbilledUSD, c.CostUnknown) }

// describeSince returns " since Mon 09:00", or "" for all time.
func describeSince(t time.Time) string {
	switch age := time.Since(t); {
	case t.IsZero():
		return ""
	case age >= 0 && age < 6*24*time.Hour:
		return " since " + t.Local().Format("Mon 15:04")
	}
	return " since " + t.Local().Format("2006-01-02 15:04")
}

func (b board) table(rows [][]string) []string {
	lines := ui.Align(rows)
	for i, line := range lines {
		lines[i] = b.cli.out.Fit("  " + line)
	}
	return lines
}

func (b board) id(e report.Entry) string { return b.cli.out.Paint(ui.Bold, ui.Line(e.BeadID)) }

func (b board) needLines(needs []report.Need) (lines []string) {
	rows := make([][]string, len(needs))
	for i, need := range needs {
		rows[i] = []string{b.cli.out.Paint(ui.Red, string(need.Kind)), joinWords(b.id(need.Entry), ui.Line(need.Title))}
		if need.HoldsUp > 0 {
			rows[i][1] = joinWords(rows[i][1], b.cli.out.Paint(ui.Dim, "(holds up "+ui.Count(need.HoldsUp, "bead")+")"))
		}
	}
	for i, heading := range b.table(rows) {
		commands := needs[i].Commands
		lines = append(lines, heading)
		switch {
		case b.live && needs[i].Kind == report.Question:
			lines = append(lines, b.cli.out.Wrap(ui.Line(needs[i].Why), "    ", 1)...)
		case b.live:
			commands = commands[:1]
		case needs[i].Kind == report.Question:
			for line := range strings.Lines(needs[i].Why) {
				lines = append(lines, b.cli.out.Wrap(ui.Line(line), "    ", 0)...)
			}
		default:
			lines = append(lines, b.cli.out.Wrap(ui.Line(needs[i].Why), "    ", 3)...)
		}
		for _, command := range commands { // never cut or broken, so that it can be copied
			if rest, ours := strings.CutPrefix(command, canonicalName); ours {
				command = b.cli.name + rest
			}
			lines = append(lines, "    "+b.cli.out.Paint(ui.Dim, "$")+" "+b.cli.out.Paint(ui.Cyan, strings.ReplaceAll(ui.Text(command), "\n", `\n`)))
		}
	}
	return lines
}

func (b board) runningLines(running []report.Running) (lines []string) {
	var rows [][]string
	for _, r := range running {
		if now := r.Activity; now != nil {
			row := activityRow(b.cli.out, *now)
			if !b.live {
				row[0] = b.id(r.Entry)
			}
			rows = append(rows, append(row[:len(row)-1], ui.Line(r.Title)))
		}
	}
	for i, here := 0, b.table(rows); len(here) > 0; i++ {
		if now := running[i].Activity; now != nil {
			lines, here = append(lines, here[0]), here[1:]
			if now.Doing != "" {
				lines = append(lines, b.cli.out.Fit("    "+b.cli.out.Paint(ui.Dim, ui.Line(now.Doing))))
			}
		}
	}
	rows = nil
	for _, r := range running {
		switch {
		case r.Activity != nil:
		case r.Holder != nil:
			rows = append(rows, []string{b.id(r.Entry), ui.Line(r.Holder.String()), ui.Duration(time.Since(r.Holder.Since)), ui.Line(r.Title)})
		default:
			rows = append(rows, []string{b.id(r.Entry), ui.Line(r.Why), "", ui.Line(r.Title)})
		}
	}
	return append(lines, b.table(rows)...)
}

func (b board) queueLines(queue []report.Queued) []string {
	rows := make([][]string, len(queue))
	for i, q := range queue {
		rows[i] = []string{fmt.Sprintf("%d.", q.Position), b.id(q.Entry), ui.Line(q.Holder.String()), ui.Duration(time.Since(q.Since)), ui.Line(q.Title)}
	}
	return b.table(rows)
}

func (b board) entryLines(entries []report.Entry) []string {
	rows := make([][]string, len(entries))
	for i, e := range entries {
		rows[i] = []string{b.id(e), ui.Line(e.Title)}
		if e.Why != "" {
			columns, _ := b.cli.out.Size()
			rows[i] = []string{b.id(e), ui.Cut(ui.Line(e.Title), columns*2/5), b.cli.out.Paint(ui.Dim, ui.Line(e.Why))}
		}
	}
	return b.table(rows)
}

func (b board) landedLines(landed []report.Landed) []string {
	rows := make([][]string, len(landed))
	for i, l := range landed {
		rows[i] = []string{b.id(l.Entry), b.cli.out.Paint(ui.Yellow, ui.Line(l.Commit.Short())), b.cli.out.Paint(ui.Dim, ui.Ago(l.At)), briefCost(l.Cost), ui.Line(l.Title)}
	}
	return b.table(rows)
}

// briefCost is short enough for a column. Brackets hold what was not billed.
func briefCost(c report.Cost) string {
	cost := ui.Money(c.CostUSD)
	switch {
	case c.CostUnknown && c.CostUSD == 0:
		cost = "$?"
	case c.CostUnknown:
		cost += "?"
	case c.CostUSD == 0 && c.UnbilledUSD > 0:
		cost = ""
	}
	if c.UnbilledUSD > 0 {
		cost += " (" + ui.Money(c.UnbilledUSD) + ")"
	}
	return strings.TrimSpace(cost)
}
