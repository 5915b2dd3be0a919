package bead

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errNotText = errors.New("not UTF-8 text")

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
