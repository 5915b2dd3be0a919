// Package clip bounds output by dropping its middle, and says how much it dropped.
package clip

import (
	"fmt"
	"strings"
	"sync"
)

// Buffer keeps the start and the end of what is written to it. It is safe for concurrent use.
type Buffer struct {
	mu         sync.Mutex
	limit      int
	head, tail []byte
	total      int
}

// NewBuffer returns a Buffer that keeps about limit bytes: a third from the start, the rest from the end.
func NewBuffer(limit int) *Buffer { return &Buffer{limit: limit} }

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total += len(p)
	room := min(len(p), b.limit/3-len(b.head))
	b.head = append(b.head, p[:room]...)
	b.tail = append(b.tail, p[room:]...)
	if len(b.tail) > 2*b.limit {
		b.tail = append(b.tail[:0], b.tail[len(b.tail)-b.limit:]...)
	}
	return len(p), nil
}

// String returns what was kept. A cut falls between lines, or failing that between words, so that
// it does not leave half of a secret for masking to miss.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.total <= b.limit {
		return string(b.head) + string(b.tail)
	}
	head, tail := string(b.head), string(b.tail[len(b.tail)-(b.limit-len(b.head)):])
	for _, separator := range []string{"\n", " "} {
		if i := strings.LastIndex(head, separator); i >= len(head)/2 {
			head = head[:i]
			break
		}
	}
	for _, separator := range []string{"\n", " "} {
		if i := strings.Index(tail, separator); i >= 0 && i < len(tail)/2 {
			tail = tail[i+1:]
			break
		}
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[... %d bytes cut ...]\n%s", head, b.total-len(head)-len(tail), tail), "")
}

// Text bounds a string as a Buffer would.
func Text(text string, limit int) string {
	b := NewBuffer(limit)
	_, _ = b.Write([]byte(text))
	return b.String()
}

// LastLine returns the last line of text that is not blank, bounded to fit in a message.
func LastLine(text string) string {
	text = strings.TrimSpace(text)
	line := []rune(strings.TrimSpace(text[strings.LastIndex(text, "\n")+1:]))
	if len(line) > 200 {
		return string(line[:200]) + "…"
	}
	return string(line)
}
