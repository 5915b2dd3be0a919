package personas

import (
	"fmt"
	"slices"
	"strings"
)

// The limits on a prompt's parts, in bytes. A token is about four.
const (
	maxNote     = 8 << 10
	maxField    = 32 << 10
	maxFindings = 64 << 10
	maxDiff     = 256 << 10
)

type prompt struct{ parts []string }

func (p *prompt) add(text string) { p.parts = append(p.parts, text) }

// section adds nothing if the body is blank.
func (p *prompt) section(heading, body string, limit int) {
	body = strings.TrimSpace(body)
	if body != "" {
		p.add("# " + heading + "\n\n" + truncate(body, limit))
	}
}

// list adds a section that quotes some lines, if there are any.
func (p *prompt) list(heading, introduction string, lines []string) {
	if len(lines) > 0 {
		p.add("# " + heading + "\n\n" + introduction + "\n\n" + fence("text", truncate(strings.Join(lines, "\n"), maxNote)))
	}
}

func (p *prompt) String() string { return strings.Join(p.parts, "\n\n") + "\n" }

func truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s\n[cut: %d more bytes are not shown]", strings.ToValidUTF8(text[:limit], ""), len(text)-limit)
}

// fence quotes text between lines that the text cannot contain.
func fence(language, text string) string {
	mark := "```"
	for strings.Contains(text, mark) {
		mark += mark
	}
	return mark + language + "\n" + strings.TrimRight(strings.ToValidUTF8(text, "\uFFFD"), "\n") + "\n" + mark
}

// truncateDiff cuts the largest files of a diff first, so that one generated file cannot crowd out the rest.
func truncateDiff(diff string, limit int) string {
	if len(diff) <= limit {
		return diff
	}
	const boundary = "\ndiff --git "
	files := strings.Split(diff, boundary)
	sizes := make([]int, len(files))
	for i, file := range files {
		sizes[i] = len(file)
	}
	slices.Sort(sizes)
	share, room := 0, limit
	for i, size := range sizes {
		share = room / (len(sizes) - i)
		if size > share {
			break
		}
		room -= size
	}
	for i, file := range files {
		if header, _, _ := strings.Cut(file, "\n"); len(file) > max(share, len(header)) {
			files[i] = truncate(file, max(share, len(header))) + " Read this file in the current directory."
		}
	}
	return truncate(strings.Join(files, boundary), 2*limit) // even the headers may be too many
}
