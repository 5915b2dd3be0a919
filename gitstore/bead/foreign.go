package bead

import (
	"slices"
	"strings"
)

// ForeignStatus reads the word that another tool, or a person, uses for a status. One that it
// does not know is kept, as a custom status.
func ForeignStatus(text string) Status {
	word := strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune(" \t_-'’", r) }), "")
	switch word {
	case "", "open", "opened", "todo", "pending", "new", "ready", "backlog", "notstarted", "planned":
		return Open
	case "done", "closed", "complete", "completed", "finished", "resolved", "merged", "implemented", "shipped", "fixed":
		return Closed
	case "cancelled", "canceled", "wontdo", "wontfix", "archived", "dropped", "rejected", "skipped", "duplicate", "obsolete":
		return Cancelled
	case "inprogress", "doing", "started", "wip", "review", "inreview":
		return InProgress
	case "deferred", "onhold", "paused", "draft", "icebox":
		return Deferred
	}
	return ParseStatus(text)
}

// Finished reports whether nobody is to work on a bead with the status again.
func (s Status) Finished() bool { return s == Closed || s == Cancelled || s == Deleted }

// ForeignPriority reads a priority as a word such as "high", or as [ParsePriority] does.
func ForeignPriority(text string) (Priority, bool) {
	for priority, names := range [][]string{{"critical", "urgent", "highest"}, {"high"}, {"medium", "normal"}, {"low"}, {"lowest"}} {
		if slices.Contains(names, strings.ToLower(strings.TrimSpace(text))) {
			return Priority(priority), true
		}
	}
	priority, err := ParsePriority(text)
	return priority, err == nil
}
