package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// progress shows a run on stderr: on a terminal a live line for each running bead, below the lines
// that stay; otherwise a plain line for each step.
type progress struct {
	cli  *cli
	live bool
	stop chan struct{}

	mu      sync.Mutex
	running []run.Activity
	drawn   int // live lines on the screen
}

// notices returns an observer for a command that runs no attempts.
func (c *cli) notices() *progress { return &progress{cli: c} }

// newProgress returns an observer that must be closed before anything else is printed.
func (c *cli) newProgress() *progress {
	p := &progress{cli: c, live: c.err.TTY, stop: make(chan struct{})}
	if p.live {
		go p.tick()
	}
	return p
}

func (p *progress) tick() {
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-p.stop:
			return
		case <-ticker.C:
			p.mu.Lock()
			p.print()
			p.mu.Unlock()
		}
	}
}

func (p *progress) close() {
	close(p.stop)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = nil
	p.print()
}

// print adds lines that stay, and draws the live ones again below them, all in one write.
// The cursor rests above the live lines, because a resize may rewrap them into any number.
func (p *progress) print(lines ...string) {
	var b strings.Builder
	if p.drawn > 0 {
		b.WriteString("\r\x1b[2K\n\x1b[J\x1b[A") // some terminals save the screen if it is erased from its corner
	}
	p.drawn = 0
	if p.live {
		_, height := p.cli.err.Size()
		var rows [][]string
		for _, now := range p.running[:min(len(p.running), max(height-2, 1))] {
			rows = append(rows, activityRow(p.cli.err, now))
		}
		for _, line := range ui.Align(rows) {
			lines = append(lines, p.cli.err.Fit(line))
		}
		p.drawn = len(rows)
	}
	for _, line := range lines {
		b.WriteString(line + "\n")
	}
	if p.drawn > 0 {
		fmt.Fprintf(&b, "\x1b[%dA", p.drawn)
	}
	if b.Len() > 0 {
		p.cli.err.Printf("%s", b.String())
	}
}

// activityRow is one running attempt in a table.
func activityRow(s *ui.Stream, now run.Activity) []string {
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	elapsed := max(time.Since(now.StartedAt), 0)
	what := ui.Line(now.Title)
	if now.Doing != "" {
		what = s.Paint(ui.Dim, ui.Line(now.Doing))
	}
	return []string{
		s.Paint(ui.Cyan, string(spinner[int(elapsed/(200*time.Millisecond))%len(spinner)])) + " " + s.Paint(ui.Bold, ui.Line(now.BeadID)),
		s.Paint(ui.Cyan, ui.Line(now.Phase)), tierName(now.Harness, now.Model, now.Power),
		ui.Duration(elapsed), ui.Money(now.CostUSD), what,
	}
}

// Active implements run.Observer.
func (p *progress) Active(now run.Activity) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var before run.Activity
	if i := slices.IndexFunc(p.running, func(c run.Activity) bool { return c.AttemptID == now.AttemptID }); i >= 0 {
		before, p.running[i] = p.running[i], now
	} else {
		p.running = append(p.running, now)
	}
	id, tier := ui.Line(now.BeadID), tierName(now.Harness, now.Model, now.Power)
	switch {
	case now.Phase == before.Phase:
		if p.cli.verbose && now.Doing != "" && now.Doing != before.Doing {
			p.print(fmt.Sprintf("  %s  %s", id, ui.Line(now.Doing)))
		}
	case p.live && !p.cli.verbose:
	case now.Phase == run.Implementing:
		p.print(fmt.Sprintf("  %s  implementing with %s: %s", id, tier, ui.Line(now.Title)))
	case now.Phase == run.Reviewing:
		p.print(fmt.Sprintf("  %s  reviewing with %s", id, tier))
	case now.Phase == run.Checking || p.cli.verbose:
		p.print(fmt.Sprintf("  %s  %s", id, now.Phase))
	}
}

// Finished implements run.Observer.
func (p *progress) Finished(r refs.Result, next life.Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = slices.DeleteFunc(p.running, func(c run.Activity) bool { return c.AttemptID == r.AttemptID })
	row := resultRow(p.cli.err, r)
	facts := p.cli.err.Paint(ui.Dim, strings.Join([]string{tierName(r.Harness, r.Model, r.Power), resultTime(r), resultCost(r)}, "  "))
	if r.Status.Closes() {
		p.print(p.cli.err.Fit(strings.Join([]string{row[0], row[1], facts, row[2]}, "  ")))
		return
	}
	lines := append([]string{p.cli.err.Fit(strings.Join([]string{row[0], row[1], facts}, "  "))}, p.cli.err.Wrap(row[2], "    ", 0)...)
	if r.Review != nil && r.Review.Verdict != refs.Approve {
		for _, finding := range r.Review.Findings[:min(len(r.Review.Findings), 5)] {
			lines = append(lines, p.cli.err.Fit("    - "+ui.Line(finding.Summary)))
		}
	}
	if step := nextStep(r, next); step != "" {
		lines = append(lines, "    "+p.cli.err.Paint(ui.Dim, step))
	}
	p.print(lines...)
}

// nextStep says what follows an attempt that did not close its bead.
func nextStep(r refs.Result, next life.Record) string {
	switch parked, split := next.Parked(), next.Context.Split; {
	case r.Status == refs.Redirected:
		return "next: carry on from the work so far, with that"
	case r.Status == refs.Stopped:
		return "not counted against the bead; 'git ddx bead unblock " + ui.Line(r.BeadID) + "' lets it go on"
	case r.Status == refs.NeedsInput:
		return "not counted against the bead; reply with 'git ddx answer " + ui.Line(r.BeadID) + " TEXT'"
	case r.Status == refs.Split:
		return "next: those beads, and then this one again"
	case parked != nil && parked.For == life.KeptClashing:
		return "declined, and left for you"
	case parked != nil && next.Retry.Attempts == 0:
		return "parked, and left for you"
	case parked != nil:
		return "parked after " + ui.Count(next.Retry.Attempts, "attempt") + ", and left for you"
	case r.Fault != "" && r.PreserveRef != "":
		return "not counted against the bead; kept at " + ui.Line(r.PreserveRef)
	case r.Fault != "":
		return "not counted against the bead"
	case r.Status == refs.AwaitingReview:
		return ""
	case next.CoolingDown(time.Now()):
		return "next: try again after " + next.Retry.After.Local().Format("15:04")
	case next.Kept != nil && next.Kept.CutShort != "":
		return "next: carry on from the work so far"
	case split != nil && r.Resumed == split.Attempt:
		return "next: one more attempt, for what its parts left undone"
	case r.Status == refs.LandConflict:
		return "next: resolve the conflict on the new base"
	}
	return "next: try again, one tier up if there is one"
}

// Notice implements run.Observer.
func (p *progress) Notice(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.print(p.cli.err.Wrap(p.cli.err.Paint(ui.Yellow, "note:")+" "+ui.Line(text), "", 0)...)
}
