package queue

import (
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
)

// squashed is one of the commits that a squash merge's message quotes.
type squashed struct {
	id      string // only git gives it
	subject string
	text    string
}

// splitSquash returns the commits in a message, newest first. git lists them in that order, each
// under "commit <id>" and indented; GitHub lists them oldest first, each as "* <subject>".
func splitSquash(message string) []*squashed {
	parts := []*squashed{{}}
	byGit := strings.Contains(message, "\ncommit ")
	for line := range strings.Lines(message) {
		part := parts[len(parts)-1]
		if id, ok := strings.CutPrefix(line, "commit "); ok && byGit {
			parts = append(parts, &squashed{id: strings.TrimSpace(id)})
		} else if subject, ok := strings.CutPrefix(line, "* "); ok && !byGit {
			parts = append(parts, &squashed{subject: strings.TrimSpace(subject)})
		} else {
			part.text += line
			if part.id != "" && part.subject == "" && line[0] == ' ' {
				part.subject = strings.TrimSpace(line)
			}
		}
	}
	if !byGit {
		slices.Reverse(parts)
	}
	return parts
}

// reverts matches by subject too, since GitHub lists no IDs and a rebase changes them.
func (s *squashed) reverts(older *squashed) bool {
	undone, isRevert := strings.CutPrefix(older.subject, "Revert ")
	return s.subject == `Revert "`+older.subject+`"` || isRevert && s.subject == "Reapply "+undone ||
		slices.ContainsFunc(revertTargets(s.text), func(target gitstore.OID) bool { return strings.HasPrefix(older.id, string(target)) })
}

// unreverted drops, from the message of a squash merge, the commits that others in it revert.
func unreverted(message string) string {
	if !Reverts(message) {
		return message
	}
	var kept strings.Builder
	var reverts []*squashed
	for _, part := range splitSquash(message) {
		if i := slices.IndexFunc(reverts, func(revert *squashed) bool { return revert.reverts(part) }); i >= 0 {
			reverts = slices.Delete(reverts, i, i+1)
			continue
		}
		kept.WriteString(part.text + "\n")
		if Reverts(part.text) {
			reverts = append(reverts, part)
		}
	}
	return kept.String()
}
