package ui

import "strings"

// Wrap breaks one line of text between words to fit the terminal, and indents each part. What does
// not fit in limit lines is cut; 0 is no limit. It breaks and cuts nothing in a pipe.
func (s *Stream) Wrap(text, indent string, limit int) []string {
	columns, _ := s.Size()
	lines := []string{indent}
	for word := range strings.SplitSeq(text, " ") {
		switch last := &lines[len(lines)-1]; {
		case *last == indent:
			*last += word
		case columns == 0 || len(lines) == limit || painted.String(*last)+1+painted.String(word) <= columns:
			*last += " " + word
		default:
			lines = append(lines, indent+word)
		}
	}
	if len(lines) == limit {
		lines[limit-1] = s.Fit(lines[limit-1])
	}
	return lines
}

// Lines prints each line, in one write.
func (s *Stream) Lines(lines []string) {
	if len(lines) > 0 {
		s.Printf("%s\n", strings.Join(lines, "\n"))
	}
}

// Bar draws a share, from 0 to 1, in so many columns. Only a share of 0 is drawn empty.
func (s *Stream) Bar(style Style, share float64, width int) string {
	full := 0
	if share > 0 {
		full = max(int(min(share, 1)*float64(width)+0.5), 1)
	}
	return s.Paint(style, strings.Repeat("█", full)) + s.Paint(Dim, strings.Repeat("░", width-full))
}

// Cut shortens text, which may be painted, to so many columns; 0 is no limit.
func Cut(text string, columns int) string {
	if columns <= 0 {
		return text
	}
	return painted.TruncateString(text, columns, "…")
}
