package web

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

const (
	// maxLog and maxLogLines are how much of a log is on one page.
	maxLog      = 256 << 10
	maxLogLines = 2000
)

// attemptView is one attempt, with one part of its evidence.
type attemptView struct {
	judged
	// Part is the one that is shown.
	Part       report.Part
	Tabs       []link
	Acceptance string
	// Awaited is set if this is the result that waits for a person.
	Awaited bool
	// Concern is why it waits, if not for the setting alone, and OldOutput what the old tests printed if they failed.
	Concern, OldOutput string
	// Newer is the result that waits, if that is another.
	Newer life.AttemptID
	// Absent says why there is no such part.
	Absent *problem
	// Findings are the review's, with links to their lines if the diff is shown.
	Findings []finding
	Diff     *diffView
	Log      []logLine
	Pager    pager
}

// logLine is a line of a transcript. Its class says whether an agent's tool was called, or what else it is.
type logLine struct {
	Number      int
	Class, Text string
}

func attemptPage(v *visit) (page, error) {
	p, id := v.site.project.Exec(), bead.ID(v.PathValue("bead"))
	attempts, err := report.AttemptsAt(p, id, v.Warn)
	if err != nil {
		return page{}, err
	}
	at := slices.IndexFunc(attempts, func(a report.Attempt) bool { return string(a.AttemptID) == v.PathValue("attempt") })
	if at < 0 {
		return page{}, fmt.Errorf("%w: this clone knows of no attempt '%s' at '%s'", errNoPage, v.PathValue("attempt"), id)
	}
	t, err := v.site.project.Tracker()
	if err != nil {
		return page{}, err
	}
	a := attemptView{judged: judgeAll(t.View, attempts)[at]}
	if err := a.readBead(v, t); err != nil {
		v.Warn(err.Error())
	}
	if a.Part, err = a.chooseTab(v); err != nil {
		return page{}, err
	}
	if a.Review != nil {
		for _, f := range a.Review.Findings {
			a.Findings = append(a.Findings, finding{Finding: f})
		}
	}
	if a.Part == report.Diff {
		err = a.readDiff(v)
	} else {
		err = a.readLog(v, a.Part)
	}
	if errors.Is(err, gitstore.ErrMissing) {
		a.Absent, err = new(problemOf(err)), nil
	}
	shown := page{template: "attempt", Title: fmt.Sprintf("%s, attempt %s", id, report.ShortID(a.AttemptID)), Section: "Attempts", data: a}
	if a.Running != nil {
		shown.updates = everySecond
	}
	return shown, err
}

// readBead adds what the bead asks for, and whether it waits for a verdict on this result.
func (a *attemptView) readBead(v *visit, t app.Tracker) error {
	item, err := t.View.Item(a.BeadID)
	if err != nil {
		return err
	}
	b, err := t.View.Load(a.BeadID)
	if err != nil {
		return err
	}
	awaited := v.site.awaitedResult(item)
	a.Acceptance, a.Awaited = b.Text(bead.KeyAcceptance), awaited == a.AttemptID
	if a.Awaited {
		a.Concern, a.OldOutput = item.Claim.Kept.Concern, item.Claim.Kept.OldOutput
	} else if awaited != a.Resumed {
		a.Newer = awaited
	}
	return nil
}

func (a *attemptView) chooseTab(v *visit) (report.Part, error) {
	fallback := report.Diff
	if a.ResultRev == "" {
		fallback = report.AgentLog
	}
	chosen := cmp.Or(report.Part(v.query.Get("tab")), fallback)
	names := map[report.Part]string{
		report.Diff: "Diff", report.AgentLog: "Agent's log", report.Checks: "Checks", report.ReviewLog: "Reviewer's log", report.Prompt: "Prompt",
	}
	if names[chosen] == "" {
		return "", fmt.Errorf("%w: an attempt has no '%s'", errNoPage, chosen)
	}
	for _, part := range []report.Part{report.Diff, report.AgentLog, report.Checks, report.ReviewLog, report.Prompt} {
		a.Tabs = append(a.Tabs, link{names[part], v.with("tab", string(part)), part == chosen})
	}
	return chosen, nil
}

// readLog pages a prompt from its start, and a log from its end, which is where the news is.
func (a *attemptView) readLog(v *visit, part report.Part) error {
	text, err := a.Read(v.Context(), v.site.project.Exec(), part)
	if err != nil {
		return err
	}
	colours := regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")
	var lines []string
	for line := range strings.Lines(colours.ReplaceAllString(text, "")) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	perPage := max(min(maxLogLines, maxLog*len(lines)/(len(text)+1)), 1)
	if len(text) <= maxLog {
		perPage = maxLogLines
	}
	start, end, pages := v.paginate(len(lines), perPage)
	if part != report.Prompt {
		start, end = len(lines)-end, len(lines)-start
		pages = pager{start + 1, end, len(lines), pages.Next, pages.Previous}
	}
	for i, line := range lines[start:end] {
		a.Log = append(a.Log, logLine{start + i + 1, classOf(line, part), clip(maxLog, line)})
	}
	a.Pager = pages
	return nil
}

// classOf reads the marks that transcripts and the log of the checks put before a line.
func classOf(line string, part report.Part) string {
	switch {
	case part == report.Prompt && strings.HasPrefix(line, "#"), part == report.Checks && strings.HasPrefix(line, "$ "):
		return "call"
	case part == report.Prompt, part == report.Checks:
		return ""
	case strings.HasPrefix(line, "> "):
		return "call"
	case strings.HasPrefix(line, "! "):
		return "trouble"
	case strings.HasPrefix(line, "    "):
		return "output"
	}
	return ""
}

// finding is a reviewer's, with the address of its line if the diff has that.
type finding struct {
	life.Finding
	URL string
}
