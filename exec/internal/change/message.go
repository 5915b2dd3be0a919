package change

import (
	"slices"
	"strings"
	"unicode"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

const (
	maxSubject = 200 // characters
	maxBody    = 4 << 10
	bodyWidth  = 72
)

// ComposeMessage returns the agent's own message if it made one commit or wrote one out, and otherwise the
// bead's title over the agent's account or its several messages. Nothing in it closes or reopens a bead,
// or an issue on a host.
func ComposeMessage(id bead.ID, title string, account Account, own []string) string {
	subject := []rune(strings.Join(strings.Fields(printable(title)), " "))
	if len(subject) > maxSubject {
		subject = append(subject[:maxSubject], '…')
	}
	message := string(subject) + "\n\n" + wrap(printable(account.Body))
	switch own = slices.DeleteFunc(slices.Clone(own), func(m string) bool { return strings.TrimSpace(m) == "" }); {
	case len(own) == 1:
		message = printable(own[0])
	case len(own) > 1:
		message = string(subject) + "\n\n* " + printable(strings.Join(own, "\n\n* "))
	case account.Message != "":
		first, body, _ := strings.Cut(printable(account.Message), "\n")
		message = first + "\n\n" + wrap(body)
	}
	message = withoutClosingPhrases(withoutNumbering(message), title)
	// The agent may have closed this bead itself, which the trailers do anyway.
	message = strings.ReplaceAll(message+"\n", "\n"+queue.Trailers(id, ""), "\n")
	return queue.Defuse(strings.TrimSpace(clip.Text(message, maxBody)))
}

// printable drops the control characters that 'git log' would send to a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.IsControl(r) {
			return -1
		}
		return r
	}, text)
}

// wrap breaks long lines of prose between words, and leaves indented lines alone.
func wrap(text string) string {
	var b strings.Builder
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		for len(line) > bodyWidth && !unicode.IsSpace(rune(line[0])) {
			cut := strings.LastIndex(line[:bodyWidth+1], " ")
			if cut < 0 {
				break
			}
			b.WriteString(line[:cut] + "\n")
			line = line[cut+1:]
		}
		b.WriteString(line + "\n")
	}
	return b.String()
}

// WithTrailers adds our trailers, to the message's own block of them if it ends with one.
func WithTrailers(message string, id bead.ID, attempt life.AttemptID) string {
	paragraphs := strings.Split(message, "\n\n")
	isProse := func(line string) bool {
		key, _, found := strings.Cut(line, ": ")
		return !found || !strings.Contains(key, "-") || strings.ContainsAny(key, " \t\"")
	}
	if len(paragraphs) == 1 || slices.ContainsFunc(strings.Split(paragraphs[len(paragraphs)-1], "\n"), isProse) {
		message += "\n"
	}
	return message + "\n" + queue.Trailers(id, attempt)
}

// WithModel adds, after our other trailers, the one that names the implementer's model.
func WithModel(message, model string) string {
	if model = strings.Join(strings.Fields(printable(model)), " "); model == "" {
		return message
	}
	return message + "Ddx-Model: " + model + "\n"
}

// ModelOf returns the model that [WithModel] named in a message, or "".
func ModelOf(message string) string {
	_, rest, _ := strings.Cut(message, "\nDdx-Model: ")
	model, _, _ := strings.Cut(rest, "\n")
	return model
}

// WithoutTrailers undoes WithTrailers for a snapshot, which names no attempt.
func WithoutTrailers(message string, id bead.ID) string {
	return strings.TrimSpace(strings.TrimSuffix(message+"\n", queue.Trailers(id, "")))
}

// FromFirstCommit rewrites the message that [Compose] makes of several commits, so that the first
// commit's subject is its subject. For any other message it returns "".
func FromFirstCommit(message string) string {
	_, body, _ := strings.Cut(message, "\n\n")
	if commits, several := strings.CutPrefix(body, "* "); several && strings.Contains(commits, "\n\n* ") {
		return commits
	}
	return ""
}
