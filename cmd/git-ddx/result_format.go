package main

import (
	"errors"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/worker"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// tierName is short enough for a progress line: "haiku (3)".
func tierName(harness, model string, power config.Power) string {
	return ui.Tier(harness, model, int(power))
}

func describeCost(billed, unbilled float64, unknown bool) string {
	return ui.Cost(billed, unbilled, unknown)
}

func resultCost(r refs.Result) string { return describeCost(r.CostUSD, r.UnbilledUSD, r.CostUnknown) }

func resultTime(r refs.Result) string {
	return ui.Duration(time.Duration(r.DurationMS) * time.Millisecond)
}

// statusMark is a sign that reads without colour, and the colour to show it in.
func statusMark(r refs.Result) (string, ui.Style) {
	switch {
	case r.Status.Closes():
		return "✓", ui.Green
	case r.Status == refs.AwaitingReview, r.Status == refs.Split:
		return "…", ui.Magenta
	case r.Status == refs.NeedsInput:
		return "?", ui.Magenta
	case r.Fault != "":
		return "!", ui.Yellow
	}
	return "✗", ui.Red
}

// resultRow is one attempt in a table.
func resultRow(s *ui.Stream, r refs.Result) []string {
	mark, style := statusMark(r)
	detail := ui.Line(r.Detail)
	if r.Status.Closes() {
		detail = r.ResultRev.Short() + " " + ui.Line(r.Title)
	}
	return []string{s.Paint(style, mark) + " " + s.Paint(ui.Bold, ui.Line(r.BeadID)), s.Paint(style, ui.Line(r.Status)), detail}
}

// printText prints an agent's or a prompt's words: exactly into a pipe, and made safe for a terminal.
func (c *cli) printText(text string) {
	if c.out.TTY {
		text = ui.Text(text)
	}
	if text != "" {
		c.out.Printf("%s\n", strings.TrimSuffix(text, "\n"))
	}
}

// stopped prints what ended a run early, and returns the exit status for it.
func (c *cli) stopped(reason worker.StopReason, cause error) exitCode {
	code := exitError
	switch refs.Fault(reason) {
	case refs.FaultInterrupted:
		c.notef("interrupted")
		return exitInterrupted
	case refs.FaultBusy:
		if errors.Is(cause, gitstore.ErrLocked) {
			c.fail(hint.With(cause, "finish that git command, or remove the lock if none is running; then run 'git ddx work'"))
			return exitUnfinished
		}
		c.hintf("commit or move those changes, then run 'git ddx work'; the agent will not run again")
		return exitUnfinished
	case refs.FaultClaimLost, refs.FaultSuperseded, refs.FaultStopped, refs.FaultOffline:
		return exitUnfinished
	case refs.FaultCostCap, refs.FaultRateLimit, refs.FaultQuota:
		code = exitLimit
	case refs.Fault(worker.Failing), refs.FaultBase:
		code = exitUnfinished
	}
	c.fail(cause)
	if refs.Fault(reason) == refs.FaultCostCap && hint.Of(cause) == "" {
		c.hintf("run it again, or raise --max-cost; finished work is kept and will not be paid for twice")
	}
	return code
}
