package web

import (
	"cmp"
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func (s *site) parseTemplates() (*template.Template, error) {
	return template.New("").Funcs(template.FuncMap{
		"base":       func() string { return s.base },
		"beadURL":    s.beadURL,
		"attemptURL": s.attemptURL,
		"graphURL":   func(id bead.ID) string { return s.base + "/graph?bead=" + url.QueryEscape(string(id)) },
		"run":        func(id bead.ID, attempt life.AttemptID) runningAttempt { return runningAttempt{id, attempt} },
		"markdown":   newMarkdown().render,
		"words":      words,
		"clip":       clip,
		"count":      ui.Count,
		"money":      ui.Money,
		"cost":       ui.Cost,
		"ago":        ui.Ago,
		"since":      func(t time.Time) string { return ui.Duration(time.Since(t).Truncate(time.Second)) },
		"lasted":     milliseconds,
		"moment":     func(t time.Time) string { return t.Local().Format("Mon 2 Jan 2006, 15:04:05") },
		"short":      report.ShortID,
		"tier":       tierName,
		"stateName":  stateName,
		"percent":    func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) },
	}).ParseFS(files, "templates/*.html")
}

// runningAttempt is what the button that stops it is about.
type runningAttempt struct {
	BeadID bead.ID
	Seen   life.AttemptID
}

func milliseconds(ms int64) string { return ui.Duration(time.Duration(ms) * time.Millisecond) }

func tierName(harness, model string, power config.Power) string {
	return ui.Tier(harness, model, int(power))
}

// clip shortens a text to about so many bytes.
func clip(limit int, text string) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

func stateName(state queue.State) string {
	return cmp.Or(map[queue.State]string{
		queue.Created: "Waiting", queue.Ready: "Ready", queue.InProgress: "In progress", queue.Review: "In review",
		queue.Closed: "Closed", queue.Blocked: "Blocked", queue.Declined: "Declined",
	}[state], string(state))
}

// badge is a few words in one of the stylesheet's colours, which are named after the states.
type badge struct {
	Text   string
	Colour queue.State
}

// words turns a name such as REQUEST_CHANGES into plain words.
func words(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", " ")) }
