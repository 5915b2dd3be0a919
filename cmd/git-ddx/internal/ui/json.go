package ui

import (
	"bytes"
	"fmt"
	"io"
)

// jsonWriter escapes U+0080 to U+009F, which JSON allows in a string and some terminals obey.
// Each write must hold whole characters.
type jsonWriter struct{ to io.Writer }

func (w jsonWriter) Write(p []byte) (int, error) {
	const lead = 0xc2 // of U+0080 to U+00BF, whose second byte is the character's number
	var escaped []byte
	rest := p
	for i := bytes.IndexByte(rest, lead); i >= 0 && i+1 < len(rest); i = bytes.IndexByte(rest, lead) {
		if rest[i+1] < 0xa0 {
			escaped = fmt.Appendf(append(escaped, rest[:i]...), `\u%04x`, rest[i+1])
		} else {
			escaped = append(escaped, rest[:i+2]...)
		}
		rest = rest[i+2:]
	}
	if escaped != nil {
		rest = append(escaped, rest...)
	}
	if _, err := w.to.Write(rest); err != nil {
		return 0, err
	}
	return len(p), nil
}

// JSONLines prints JSONL that is already encoded.
func (s *Stream) JSONLines(lines []byte) { _, _ = jsonWriter{s}.Write(lines) } // Err reports a failure

// JSONList prints a JSON array of n values, one to a line. item appends the i'th, already encoded.
// After an error nothing has been printed.
func (s *Stream) JSONList(n int, item func(out []byte, i int) ([]byte, error)) (err error) {
	const chunkSize = 1 << 18
	var chunks [][]byte // so that a long list is never copied to make room
	out := append(make([]byte, 0, chunkSize), '[')
	for i := range n {
		if len(out) > chunkSize-chunkSize/16 {
			chunks, out = append(chunks, out), make([]byte, 0, chunkSize)
		}
		if out, err = item(append(out, "\n  "...), i); err != nil {
			return err
		}
		if i < n-1 {
			out = append(out, ',')
		} else {
			out = append(out, '\n')
		}
	}
	for _, chunk := range append(chunks, append(out, "]\n"...)) {
		_, _ = jsonWriter{s}.Write(chunk) // Err reports it
	}
	return nil
}
