package harness

import (
	"bytes"
	"io"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// logger keeps a CLI's output.
type logger interface {
	line([]byte)
	flush()
}

type verbatim struct{ to io.Writer }

func (v verbatim) line(line []byte) { _, _ = v.to.Write(line) }
func (verbatim) flush()             {}

// joiningLog joins the fragments in which a message arrives. A secret split between two would not be masked.
type joiningLog struct {
	to io.Writer
	// kindOf returns "" unless an event is a fragment, whose text is at path. Fragments of one kind are joined.
	kindOf func(event []byte) string
	path   string

	first []byte
	text  strings.Builder
}

func (l *joiningLog) line(line []byte) {
	if !bytes.HasPrefix(line, []byte("{")) { // from stderr, perhaps in the middle of a message
		_, _ = l.to.Write(line)
		return
	}
	kind := l.kindOf(line)
	if l.first != nil && kind != l.kindOf(l.first) {
		l.flush()
	}
	if kind == "" {
		_, _ = l.to.Write(line)
		return
	}
	if l.first == nil {
		l.first = bytes.Clone(line)
	}
	l.text.WriteString(gjson.GetBytes(line, l.path).String())
}

func (l *joiningLog) flush() {
	if l.first == nil {
		return
	}
	whole, _ := sjson.SetBytes(bytes.TrimSpace(l.first), l.path, l.text.String()) // fails only for a bad path
	_, _ = l.to.Write(append(whole, '\n'))
	l.first = nil
	l.text.Reset()
}
