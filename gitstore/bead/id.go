package bead

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxEncodedID leaves room for suffixes within the 255 bytes that file systems allow a name.
const maxEncodedID = 200

// ID names a bead. It is opaque and case-sensitive.
type ID string

// NewID returns "<prefix>-<8 random hex digits>".
func NewID(prefix string) ID {
	var random [4]byte
	_, _ = rand.Read(random[:])
	return ID(prefix + "-" + hex.EncodeToString(random[:]))
}

// Validate refuses an ID that could not be typed, stored or named in a commit's "Closes:" line.
func (id ID) Validate() error {
	switch {
	case id == "":
		return errors.New("a bead needs an ID")
	case len(id.Encode()) > maxEncodedID:
		return fmt.Errorf("ID %.40q is longer than the limit of %d bytes", id, maxEncodedID)
	case !utf8.ValidString(string(id)) || strings.ContainsFunc(string(id), func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' || r == ',' }):
		return fmt.Errorf("ID %q contains a space, a comma or a control character", id)
	}
	return nil
}

// ValidateNew is [ID.Validate] for an ID that is being chosen, and not imported: it also refuses one
// that would be taken for a flag, or that a "Closes:" line would not give back.
func (id ID) ValidateNew() error {
	if err := id.Validate(); err != nil {
		return err
	}
	if id[0] == '-' || id == "and" || strings.Trim(strings.TrimRight(string(id), ".;"), "`") != string(id) {
		return fmt.Errorf("ID %q could not be named on a command line or in a commit message", id)
	}
	return nil
}

// Encode returns the ID as a name that is safe for a file or a ref on any system. Whatever is not a
// lower-case letter, a digit, '_', or a harmless '-' or '.' becomes %XX.
func (id ID) Encode() string {
	var name strings.Builder
	for i := range len(id) {
		c, rest := id[i], id[i+1:]
		plain := c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || c == '_' ||
			i > 0 && (c == '-' || c == '.' && rest != "" && rest[0] != '.' && rest != "lock")
		if plain {
			name.WriteByte(c)
		} else {
			fmt.Fprintf(&name, "%%%02X", c)
		}
	}
	return name.String()
}

// DecodeID reverses [ID.Encode].
func DecodeID(name string) ID {
	if id, err := url.PathUnescape(name); err == nil {
		return ID(id)
	}
	return ID(name)
}
