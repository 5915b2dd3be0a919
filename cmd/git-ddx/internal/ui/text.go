package ui

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"
)

// Text makes users' and agents' words safe to print: line breaks and tabs stay, and every other
// character that could move the cursor, repaint the terminal or reorder a line is shown as an escape.
// So is a byte that is not UTF-8, so that two texts which differ in one do not look the same.
func Text[T ~string](text T) string {
	var b strings.Builder
	lines := strings.ReplaceAll(string(text), "\r\n", "\n")
	for i, r := range lines {
		switch {
		case r == unicode.ReplacementChar && !strings.HasPrefix(lines[i:], string(r)):
			fmt.Fprintf(&b, `\x%02x`, lines[i])
		case r == '\n' || r == '\t':
			b.WriteRune(r)
		case unicode.IsControl(r):
			fmt.Fprintf(&b, `\x%02x`, r)
		case r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069: // direction overrides
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Line is [Text] on one line.
func Line[T ~string](text T) string {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == ' ' && (i == 0 || i == len(text)-1 || text[i-1] == ' ') {
			return strings.Join(strings.Fields(Text(text)), " ")
		}
	}
	return string(text)
}

// Indent puts a prefix before each line that is not empty.
func Indent(text, prefix string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = prefix + line
		}
	}
	return strings.Join(lines, "\n")
}

// Count returns "1 bead" or "3 beads".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Money returns an amount in dollars, with more digits for one that would otherwise round to zero.
func Money(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Cost describes a cost in words. An unknown price is never shown as zero.
func Cost(billed, unbilled float64, unknown bool) string {
	cost := Money(billed)
	switch {
	case unknown && billed == 0:
		cost = "cost unknown"
	case unknown:
		cost = "about " + cost
	}
	if unbilled > 0 {
		cost += " (+" + Money(unbilled) + " unbilled)"
	}
	return cost
}

// Tier is short enough for a progress line: "haiku (3)".
func Tier(harness, model string, power int) string {
	if harness == "" {
		return ""
	}
	return fmt.Sprintf("%s (%d)", Line(cmp.Or(model[strings.LastIndex(model, "/")+1:], harness)), power)
}

// Duration returns a length of time in its two largest units.
func Duration(d time.Duration) string {
	switch s := int(d.Seconds()); {
	case s < 10:
		return fmt.Sprintf("%.1fs", max(d.Seconds(), 0))
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 86400:
		return fmt.Sprintf("%dh%02dm", s/3600, s%3600/60)
	default:
		return fmt.Sprintf("%dd%02dh", s/86400, s%86400/3600)
	}
}

// Ago returns how long ago a time was, in its largest unit.
func Ago(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%dm ago", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh ago", int(d.Hours()))
	default:
		return fmt.Sprintf("%dd ago", int(d.Hours()/24))
	}
}

// Sprintf formats a message that holds users' text, and makes it safe as [Text] does.
func Sprintf(format string, args ...any) string { return Text(fmt.Sprintf(format, args...)) }
