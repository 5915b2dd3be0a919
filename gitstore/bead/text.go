package bead

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

var errNotText = errors.New("not UTF-8 text")

// The ways of saving a file that hide its lines or their beginnings.
var (
	ErrBareCR = hint.With(errors.New("its lines end in a carriage return (CR) alone"), `save it with LF or CRLF line ends, or convert it with: tr '\r' '\n'`)
	ErrColour = hint.With(errors.New("it has terminal colour codes (ANSI escape sequences)"), "write it again with colour off, for example with NO_COLOR=1")
)

// ErrCSV refuses a tracker's or a spreadsheet's export, whose columns and statuses differ from one team to the next.
var ErrCSV = hint.With(errors.New("this is a CSV table, such as Jira, Linear or a spreadsheet exports, and CSV "+
	"is not read"),
	"run 'git ddx plan --from FILE' to have an agent turn its open rows into beads, or write them as a Markdown "+
		"list for 'git ddx bead create --from-file'")

// IsCSV reports whether the start of a file has the header of a table of tasks.
func IsCSV(start []byte) bool {
	for line := range strings.Lines(strings.ToLower(string(start))) {
		columns := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(",;\t\r\n", r) })
		known := 0
		for _, column := range columns {
			if slices.Contains(columnNames, strings.Trim(column, `" `)) {
				known++
			}
		}
		if known >= 2 && !strings.ContainsAny(line[:1], "{[#-* ") && !strings.Contains(line, ", ") {
			return true
		}
	}
	return false
}

var columnNames = []string{
	"summary", "title", "name", "subject", "task", "task name", "card name", "content", "description", "notes",
	"id", "key", "issue key", "task id", "card id", "type", "issue type", "status", "state", "priority", "assignee",
	"labels",
}

// decoded drops a byte-order mark, and turns the UTF-16 that one may announce into UTF-8.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadText reads text that is to go into a bead, however an editor saved it.
func ReadText(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(decoded(r), MaxFileSize+1))
	switch text := string(data); {
	case err != nil:
		return "", err
	case len(text) > MaxFileSize:
		return "", errTooLarge
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return "", errNotText
	default:
		return strings.ReplaceAll(text, "\r\n", "\n"), nil
	}
}
