package secret

import (
	"maps"
	"slices"
	"strings"
)

// Stream masks the known secrets in text that comes in pieces, for readers who do not know them.
// What only has the shape of a secret is left to [Masker.Mask], which any reader can apply.
type Stream struct {
	masker *Masker
	held   string
}

// Stream returns a new stream.
func (m *Masker) Stream() *Stream { return &Stream{masker: m} }

// Next takes a piece, and returns what can be shown so far. It holds back an end that may begin a secret.
func (s *Stream) Next(piece string) string {
	text := s.held + piece
	s.masker.mu.Lock()
	spellings := slices.Collect(maps.Keys(s.masker.known))
	s.masker.mu.Unlock()
	cut := len(text)
	for moved := true; moved; {
		moved = false
		for _, spelling := range spellings {
			if start := startAcross(text, spelling, cut); start < cut {
				cut, moved = start, true
			}
		}
	}
	s.held = text[cut:]
	return s.masker.replace(text[:cut])
}

// Rest returns what has been held back, at the end of the text.
func (s *Stream) Rest() string {
	rest := s.held
	s.held = ""
	return s.masker.replace(rest)
}

// startAcross returns where a spelling begins that reaches past cut, or may yet do so, and otherwise cut.
func startAcross(text, spelling string, cut int) int {
	for start := max(cut-len(spelling)+1, 0); start < cut; start++ {
		if strings.HasPrefix(spelling, text[start:min(start+len(spelling), len(text))]) {
			return start
		}
	}
	return cut
}
