// Package planner words the request for a plan, and finds the plan in an agent's answer.
package planner

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/refs/queue"
)

//go:embed instructions.md
var instructions string

// Request is what to plan. It has a goal, a document, or both.
type Request struct {
	Goal     string
	Document queue.PlanFile
	// Existing are the unfinished beads, and Checks the project's.
	Existing []*queue.Item
	Checks   []string
}

// maxExisting is how many of the unfinished beads are listed, most urgent first.
const maxExisting = 200

// Prompt returns the first request.
func (r Request) Prompt() string {
	parts := []string{strings.TrimSpace(instructions)}
	if name := r.Document.Name; name != "" {
		parts[0] += fmt.Sprintf("\n- Give each bead a line `Source: %s#HEADING`, with the exact text of the heading in the document that asks for it. "+
			"Its agent is shown that section.", name)
	}
	if r.Goal != "" {
		parts = append(parts, "## The goal\n\n"+r.Goal)
	}
	if r.Document.Text != "" {
		parts = append(parts, strings.TrimSpace("## The document "+r.Document.Name)+"\n\n"+fenced(r.Document.Text))
	}
	if len(r.Checks) > 0 {
		parts = append(parts, "## The project's checks, which run for every bead\n\n"+fenced(strings.Join(r.Checks, "\n")))
	}
	var existing []string
	for _, item := range r.Existing[:min(len(r.Existing), maxExisting)] {
		existing = append(existing, fmt.Sprintf("- %s: %.200s", item.ID, strings.Join(strings.Fields(item.Title), " ")))
	}
	if len(existing) > 0 {
		parts = append(parts, fmt.Sprintf("## Existing beads (%d of %d unfinished)\n\n%s", len(existing), len(r.Existing), strings.Join(existing, "\n")))
	}
	return strings.Join(parts, "\n\n")
}

// Correction returns the request that sends a plan back. The agent remembers nothing, so it holds the first one.
func (r Request) Correction(plan string, fault error) string {
	return fmt.Sprintf("%s\n\n## Your last answer could not be read\n\nThe error was: %v\n\nCorrect that, and answer with the whole plan again. It was:\n\n%s",
		r.Prompt(), fault, fenced(plan))
}

func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}

// Extract returns the plan in an answer, without the words before it or a code fence around it.
func Extract(answer string) string {
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(answer, "\r\n", "\n")), "\n")
	start := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "# ") || strings.HasPrefix(line, "## ") })
	if start < 0 {
		return strings.Join(lines, "\n") + "\n"
	}
	fence := ""
	for _, line := range lines[:start] {
		switch marks := line[:len(line)-len(strings.TrimLeft(line, "`~"))]; {
		case len(marks) < 3:
		case fence == "":
			fence = marks
		default:
			fence = ""
		}
	}
	lines = lines[start:]
	for end := len(lines) - 1; fence != "" && end > 0; end-- {
		if strings.TrimRight(lines[end], " \t") == fence {
			lines = lines[:end]
			break
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n")) + "\n"
}
