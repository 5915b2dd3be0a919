package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs"
)

// evidenceFlag asks for one part of an attempt's evidence.
type evidenceFlag struct {
	part          report.Part
	name, heading string
	wanted        *bool
}

func newShowCmd(c *cli) *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "show [ATTEMPT]",
		Short: "Show one attempt, or its prompt, log, diff, checks or review",
		Long: `Show one attempt, or parts of its evidence. ATTEMPT is an ID from 'git ddx log', a
commit that an attempt made, or a bead, which stands for its latest attempt.
The default is the latest of all. One that is still running in this clone can be shown too.`,
		Example: `  git ddx show 5f3a9c1e
  git ddx show app-4f2a --diff --review`,
		Args:        optional,
		Annotations: paged(),
	}
	flag := func(part report.Part, name, heading, usage string) evidenceFlag {
		return evidenceFlag{part, name, heading, cmd.Flags().Bool(name, false, usage)}
	}
	flags := []evidenceFlag{
		flag(report.Prompt, "prompt", "Prompt", "print what the implementer was told"),
		flag(report.AgentLog, "log", "Log", "print what the implementer said and did"),
		flag(report.Diff, "diff", "Diff", "print the change"),
		flag(report.Checks, "checks", "Checks", "print the output of 'setup' and the checks"),
		flag(report.ReviewLog, "review", "Review", "print the verdict and findings; with --verbose, the reviewer's log too"),
	}
	return c.reports(cmd, &f, func(ctx context.Context, p run.Project, args []string) error {
		attempt, err := report.Find(ctx, p, first(args), c.Warn)
		wanted := slices.DeleteFunc(flags, func(flag evidenceFlag) bool { return !*flag.wanted })
		switch {
		case err != nil:
			return err
		case f.json:
			return c.printAttemptJSON(ctx, p, attempt, wanted)
		case len(wanted) == 0:
			c.printAttempt(attempt)
			return nil
		}
		return c.printEvidence(ctx, p, attempt, wanted)
	})
}

func (c *cli) printAttemptJSON(ctx context.Context, p run.Project, attempt report.Attempt, wanted []evidenceFlag) error {
	evidence := map[report.Part]*string{}
	for _, flag := range wanted {
		text, err := attempt.Read(ctx, p, flag.part)
		evidence[flag.part] = &text
		if errors.Is(err, gitstore.ErrMissing) {
			evidence[flag.part] = nil
		} else if err != nil {
			return err
		}
	}
	return c.out.JSON(struct {
		report.Attempt
		Evidence map[report.Part]*string `json:"evidence,omitempty"`
	}{attempt, evidence})
}

// printEvidence prints one part bare, so that it can be piped, and several under headings.
func (c *cli) printEvidence(ctx context.Context, p run.Project, attempt report.Attempt, wanted []evidenceFlag) error {
	for i, flag := range wanted {
		if len(wanted) > 1 {
			c.out.Printf("%s%s\n", strings.Repeat("\n", min(i, 1)), c.out.Paint(ui.Bold, "== "+flag.heading+" =="))
		}
		verdict := flag.part == report.ReviewLog && attempt.Review != nil
		if verdict {
			c.out.Lines(c.reviewLines(*attempt.Review, ""))
			if !c.verbose {
				continue
			}
		}
		switch text, err := attempt.Read(ctx, p, flag.part); {
		case errors.Is(err, gitstore.ErrMissing) && (len(wanted) > 1 || verdict):
			c.out.Printf("%s\n", c.out.Paint(ui.Dim, "("+ui.Line(err.Error())+")"))
		case err != nil:
			return fmt.Errorf("cannot show the %s of attempt %s: %w", flag.name, report.ShortID(attempt.AttemptID), err)
		case flag.part == report.Diff && (c.out.TTY || c.out.Color):
			c.out.Diff(text)
		default:
			c.printText(text)
		}
	}
	return nil
}

func (c *cli) printAttempt(attempt report.Attempt) {
	r := attempt.Result
	mark, style := statusMark(r)
	status, detail := mark+" "+ui.Line(r.Status), r.Detail
	if now := attempt.Running; now != nil {
		status, detail, style = "running: "+ui.Line(now.Phase), now.Doing, ui.Cyan
	}
	if r.Fault != "" {
		status += " (" + ui.Line(r.Fault) + "; not counted against the bead)"
	}
	c.out.Printf("%s\n", c.out.Paint(ui.Yellow, "attempt "+ui.Line(r.AttemptID)))
	facts := factList{out: c.out}
	facts.add("bead", c.out.Paint(ui.Bold, ui.Line(r.BeadID))+"  "+ui.Line(r.Title))
	facts.add("status", c.out.Paint(style, status))
	if r.Review == nil || r.Status != refs.ReviewFailed { // otherwise it repeats the review's summary
		facts.add("detail", ui.Line(detail))
	}
	started := fmt.Sprintf("%s (%s)", beadTime(r.StartedAt), ui.Ago(r.StartedAt))
	if r.By != "" {
		started += strings.TrimSuffix(fmt.Sprintf(" by %s on %s", ui.Line(r.By), ui.Line(r.Host)), " on ")
	}
	facts.add("started", started)
	if r.Harness != "" {
		facts.add("agent", ui.Line(fmt.Sprintf("%s %s (power %d)", r.Harness, r.Model, r.Power)))
		facts.add("why", ui.Line(r.Routing))
		facts.add("resumes", ui.Line(r.Resumed))
		facts.add("took", resultTime(r))
		cost := resultCost(r)
		if r.InputTokens+r.OutputTokens > 0 {
			cost += fmt.Sprintf(", %d tokens in, %d out", r.InputTokens, r.OutputTokens)
		}
		facts.add("cost", cost)
	}
	facts.add("proof", r.Proof.Sentence())
	facts.add("base", ui.Line(r.BaseRev.Short()))
	facts.add("result", ui.Line(r.ResultRev.Short()))
	facts.add("kept at", ui.Line(r.PreserveRef))
	if r.RetryAfter != nil {
		facts.add("retry", "after "+beadTime(*r.RetryAfter))
	}
	c.out.Lines(facts.lines)
	if r.Review != nil {
		c.out.Printf("\n")
		c.out.Lines(c.reviewLines(*r.Review, "  "))
	}
	if r.Harness != "" {
		c.hintf("add --prompt, --log, --diff, --checks or --review to see the evidence")
	}
}

// factList is names and values, with long values wrapped under themselves.
type factList struct {
	out   *ui.Stream
	lines []string
}

func (f *factList) add(name, value string) {
	const indent = "           "
	if value != "" {
		wrapped := f.out.Wrap(value, indent, 0)
		wrapped[0] = "  " + f.out.Paint(ui.Dim, name) + wrapped[0][2+len(name):]
		f.lines = append(f.lines, wrapped...)
	}
}

func (c *cli) reviewLines(review refs.Review, indent string) []string {
	style := ui.Red
	if review.Verdict == refs.Approve {
		style = ui.Green
	}
	by := cmp.Or(ui.Line(review.By), tierName(review.Harness, review.Model, review.Power), "the reviewer")
	lines := []string{indent + c.out.Paint(style, ui.Line(review.Verdict)) + " from " + by}
	if review.Summary != "" {
		lines = append(lines, c.out.Wrap(ui.Line(review.Summary), indent+"  ", 0)...)
	}
	for _, finding := range review.Findings {
		text := joinWords(c.out.Paint(ui.Bold, ui.Line(finding.Severity)), c.out.Paint(ui.Cyan, ui.Line(finding.Location)), ui.Line(finding.Summary))
		wrapped := c.out.Wrap(text, indent+"    ", 0)
		wrapped[0] = indent + "  - " + wrapped[0][len(indent)+4:]
		lines = append(lines, wrapped...)
		if finding.Lesson != "" {
			lines = append(lines, c.out.Wrap("Lesson: "+ui.Line(finding.Lesson), indent+"    ", 0)...)
		}
	}
	return lines
}
