package harness

import (
	"encoding/json"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/clip"
)

// logHeader begins a CLI's log, followed by its command line. It tells whose events follow.
const logHeader = "[git-ddx runs] "

// shownOutput is how much of each tool's output a transcript holds.
const shownOutput = 2000

// Readable turns a stored log into a transcript. Whatever is not a CLI's event passes through.
func Readable(log string) string {
	var out strings.Builder
	r := &report{show: func(s step) { out.WriteString(s.String()) }}
	var speaker *cli
	for line := range strings.Lines(log) {
		if command, ok := strings.CutPrefix(line, logHeader); ok {
			name, _, _ := strings.Cut(command, " ")
			speaker, r = findCLI(name), &report{show: r.show}
			if name == acpName {
				speaker = &cli{read: readACP}
			}
		}
		if speaker != nil && strings.HasPrefix(line, "{") && json.Valid([]byte(line)) {
			speaker.read(r, []byte(line))
		} else {
			out.WriteString(line)
		}
	}
	return out.String()
}

// String returns a step as it appears in a transcript.
func (s step) String() string {
	text := strings.TrimRight(s.text, "\n")
	switch {
	case text == "":
		return ""
	case s.kind == called:
		return "> " + text + "\n"
	case s.kind == returned:
		return indented(clip.Text(text, shownOutput))
	case s.kind == troubled:
		return "! " + text + "\n"
	}
	return text + "\n"
}

func indented(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n    ") + "\n"
}
