package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/worker"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// These keep a summary under the 1 MiB that GitHub Actions accepts.
const (
	maxSummaryRows = 200
	maxSummaryCell = 200
)

// writeJobSummary adds a run's summary to the job's page, if this is a job on GitHub Actions.
func writeJobSummary(s worker.Summary) error {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(jobSummary(s))
	return errors.Join(err, file.Close())
}

func jobSummary(s worker.Summary) string {
	text := fmt.Sprintf("### git ddx work\n\n%s closed in %s, %s.\n\n", ui.Count(s.Successes, "bead"), ui.Count(s.Attempts, "attempt"),
		describeCost(s.CostUSD, s.UnbilledUSD, s.CostUnknown))
	if s.Err != nil {
		text += "**Stopped:** " + strings.TrimSpace(markdownText(s.StopDetail)+". "+markdownText(hint.Of(s.Err))) + "\n\n"
	}
	var attempts, open [][]string
	for _, r := range s.Results {
		mark, _ := statusMark(r)
		attempts = append(attempts, []string{
			mark + " " + string(r.BeadID), r.Title, cmp.Or(tierName(r.Harness, r.Model, r.Power), "kept result"), resultTime(r), resultCost(r), r.Detail,
		})
	}
	for _, b := range s.Unfinished {
		open = append(open, []string{string(b.BeadID), b.Title, string(b.State), b.Why})
	}
	return text + markdownTable([]string{"Attempt at", "Title", "Tier", "Time", "Cost", "Outcome"}, attempts) +
		markdownTable([]string{"Still open", "Title", "State", "Why"}, open)
}

func markdownTable(head []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	var table strings.Builder
	fmt.Fprintf(&table, "| %s |\n|%s\n", strings.Join(head, " | "), strings.Repeat("---|", len(head)))
	for _, row := range rows[:min(len(rows), maxSummaryRows)] {
		cells := slices.Clone(row)
		for i, cell := range cells {
			cells[i] = markdownText(cell)
		}
		fmt.Fprintf(&table, "| %s |\n", strings.Join(cells, " | "))
	}
	if more := len(rows) - maxSummaryRows; more > 0 {
		fmt.Fprintf(&table, "\nAnd %d more.\n", more)
	}
	return table.String() + "\n"
}

// markdownText returns one line that Markdown shows as it is.
func markdownText(text string) string {
	var escaped strings.Builder
	for i, r := range []rune(ui.Line(text)) {
		if i == maxSummaryCell {
			return escaped.String() + "…"
		}
		if strings.ContainsRune("\\`*_~[]<>&|!#$@:", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}
