package queue

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

// The lines of a commit message that change a bead's state. They may be indented, as they are in
// the message of a squash merge.
const (
	closesLine  = "Closes:"
	attemptLine = "Ddx-Attempt-Id:"
	revertsLine = "This reverts commit "
)

// values returns what follows the prefix, in any letter case, on each line that has it.
func values(message, prefix string) []string {
	var found []string
	for line := range strings.Lines(message) {
		line = strings.TrimSpace(line)
		if len(line) >= len(prefix) && strings.EqualFold(line[:len(prefix)], prefix) {
			found = append(found, strings.TrimSpace(line[len(prefix):]))
		}
	}
	return found
}

// Closes lists the beads that a commit message closes. A line may list several; the list ends at
// the first word that is not shaped like an ID, so that a remark after it closes nothing. Nor does
// a commit that a squash merge quotes together with its revert.
func Closes(message string) []bead.ID {
	var ids []bead.ID
	for _, value := range values(unreverted(message), closesLine) {
		for i, word := range strings.Fields(strings.ReplaceAll(value, ",", " ")) {
			if word == "and" {
				continue
			}
			if i > 0 && !strings.Contains(word, "-") {
				break
			}
			ids = append(ids, bead.ID(strings.Trim(strings.TrimRight(word, ".;"), "`")))
		}
	}
	return ids
}

// Reverts reports whether a commit message is that of a revert.
func Reverts(message string) bool { return len(values(message, revertsLine)) > 0 }

// AttemptOf returns the attempt that landed a commit, or "" if the commit is not one landing.
func AttemptOf(message string) life.AttemptID {
	if attempts := values(message, attemptLine); len(attempts) == 1 && len(strings.Fields(attempts[0])) == 1 {
		return life.AttemptID(attempts[0])
	}
	return ""
}

// closedIn returns the attempt that is named on the line after a bead's "Closes:", or "".
func closedIn(message string, id bead.ID) life.AttemptID {
	previous := ""
	for line := range strings.Lines(message) {
		if attempt := AttemptOf(line); attempt != "" && len(Closes(previous)) == 1 && Closes(previous)[0] == id {
			return attempt
		}
		previous = line
	}
	return ""
}

// Fingerprint returns a short hash of some texts. It is not proof against an adversary.
func Fingerprint(texts ...string) string {
	return fmt.Sprintf("%016x", xxhash.Sum64String(strings.Join(texts, "\x00")))
}

// Trailers returns the lines with which a commit closes a bead. attempt may be empty.
func Trailers(id bead.ID, attempt life.AttemptID) string {
	if attempt == "" {
		return fmt.Sprintf("%s %s\n", closesLine, id)
	}
	return fmt.Sprintf("%s %s\n%s %s\n", closesLine, id, attemptLine, attempt)
}

// Defuse quotes each line of a title or an agent's words that would otherwise close or reopen a bead.
func Defuse(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if len(values(line, closesLine))+len(values(line, attemptLine))+len(values(line, revertsLine)) > 0 {
			lines[i] = `"` + strings.TrimSpace(line) + `"`
		}
	}
	return strings.Join(lines, "\n")
}

var hexPrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9a-f]{7,64}`) })

// revertTargets lists the commits, perhaps abbreviated, that a message says it reverts.
func revertTargets(message string) []gitstore.OID {
	var targets []gitstore.OID
	for _, value := range values(message, revertsLine) {
		if id := hexPrefix().FindString(value); id != "" {
			targets = append(targets, gitstore.OID(id))
		}
	}
	return targets
}
