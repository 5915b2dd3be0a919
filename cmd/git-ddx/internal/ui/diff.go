package ui

import "strings"

// Diff prints a patch in git's colours, made safe as [Text] does.
func (s *Stream) Diff(patch string) {
	var b strings.Builder
	for line := range strings.Lines(Text(patch)) {
		style := Plain
		switch {
		case strings.HasPrefix(line, "diff "), strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
			style = Bold
		case strings.HasPrefix(line, "@@"):
			style = Cyan
		case strings.HasPrefix(line, "+"):
			style = Green
		case strings.HasPrefix(line, "-"):
			style = Red
		}
		b.WriteString(s.Paint(style, strings.TrimSuffix(line, "\n")) + "\n")
	}
	s.Printf("%s", b.String())
}
