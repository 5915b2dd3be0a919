// Package ui prints to the terminal.
package ui

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/clipperhouse/displaywidth"
	"github.com/mattn/go-isatty"
	"golang.org/x/term"
)

// Style is a colour or weight.
type Style string

// The styles.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Dim     Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Magenta Style = "35"
	Cyan    Style = "36"
)

// Stream is stdout or stderr. It remembers the first write that failed, for [Stream.Err].
type Stream struct {
	// To receives the output: the file, or a pager in front of it.
	To io.Writer
	// TTY is set if the file is a terminal.
	TTY   bool
	Color bool

	file *os.File
	err  error
}

// NewStream returns a stream without colour.
func NewStream(file *os.File) *Stream {
	return &Stream{To: file, file: file, TTY: isatty.IsTerminal(file.Fd()) && os.Getenv("TERM") != "dumb"}
}

func (s *Stream) Write(p []byte) (int, error) {
	n, err := s.To.Write(p)
	if s.err == nil {
		s.err = err
	}
	return n, err
}

// Err returns the first write error, such as a full disk.
func (s *Stream) Err() error { return s.err }

// Printf prints without escaping anything. Pass users' text through [Text] or [Line] first.
func (s *Stream) Printf(format string, args ...any) { _, _ = fmt.Fprintf(s, format, args...) }

// JSON prints one value.
func (s *Stream) JSON(value any) error {
	encoder := json.NewEncoder(jsonWriter{s})
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// Paint styles text if the stream has colour.
func (s *Stream) Paint(style Style, text string) string {
	if !s.Color || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[m"
}

// Size returns the terminal's columns and rows as they are now, or zeros if it is not one.
func (s *Stream) Size() (columns, rows int) {
	if s.TTY {
		columns, rows, _ = term.GetSize(int(s.file.Fd()))
	}
	return columns, rows
}

// painted measures text that may have colours in it.
var painted = displaywidth.Options{ControlSequences: true}

// Fit cuts a line, which may be painted, to the terminal's width. It cuts nothing in a pipe.
func (s *Stream) Fit(line string) string {
	if columns, _ := s.Size(); columns > 0 {
		return painted.TruncateString(line, columns, "…")
	}
	return line
}

// Table prints rows of cells, which may be painted, in aligned columns that fit the terminal.
func (s *Stream) Table(rows [][]string) {
	var b strings.Builder
	for _, line := range Align(rows) {
		b.WriteString(s.Fit(line))
		b.WriteByte('\n')
	}
	_, _ = io.WriteString(s, b.String()) // Err reports it
}

// Align lays rows of cells out in columns, and leaves out a column that is empty throughout.
func Align(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		widths = append(widths, make([]int, max(len(row)-len(widths), 0))...)
	}
	for _, row := range rows {
		for i, cell := range row {
			if i < len(widths)-1 { // nothing follows the last column, which is the longest to measure
				widths[i] = max(widths[i], painted.String(cell))
			}
		}
	}
	lines := make([]string, len(rows))
	var line []byte
	for n, row := range rows {
		line = line[:0]
		for i, cell := range row {
			line = append(line, cell...)
			if widths[i] > 0 && i < len(row)-1 {
				line = append(line, strings.Repeat(" ", widths[i]-painted.String(cell)+2)...)
			}
		}
		lines[n] = strings.TrimRight(string(line), " ")
	}
	return lines
}
