package harness

import "strings"

var tags = []struct{ open, close string }{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"[THINK]", "[/THINK]"},
}

// WithoutThinking returns a reply without the reasoning at its start. If that never ends, nothing is left.
func WithoutThinking(reply string) string {
	for _, tag := range tags {
		if strings.HasPrefix(strings.TrimSpace(reply), tag.open) {
			_, answer, _ := strings.Cut(reply, tag.close)
			return WithoutThinking(strings.TrimSpace(answer))
		}
	}
	// Some chat templates put the opening tag in the prompt. After a code fence, the closing one may be a quotation.
	before, answer, found := strings.Cut(reply, "\n</think>")
	if found && !strings.Contains(before, "```") {
		return strings.TrimSpace(answer)
	}
	return reply
}
