package secret

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// minURLPassword is the shortest password in a URL that is taken for a real one. Examples and tests are full of shorter
// ones.
const minURLPassword = 12

var (
	// wordGoesOn matches the end of a text after which a token's prefix is only the middle of a word, or of encoded
	// data.
	wordGoesOn = pattern(`(?:^|[^\\])[A-Za-z0-9]$`)
	base64Line = pattern(`[A-Za-z0-9+/]{16,}`)
	// quotedBreak is what source code puts between the lines of a key that it spells as several strings.
	quotedBreak = pattern(`(?:\\[nr])*["'` + "`" + `][ \t]*[+,.]?[ \t]*(\r?\n)[ \t]*[+.]?[ \t]*["'` + "`" + `]`)
)

// Credential is something in a file that is shaped like one.
type Credential struct {
	// Kind names it, as in "a GitHub token".
	Kind string
	Line int
	// Parts are its value: one text, or each line of a private key.
	Parts []string
}

// Scan finds what is shaped like a credential in a file, in the order of its lines.
func Scan(content []byte) (found []Credential) {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	if strings.Contains(text, "PRIVATE KEY") {
		text = quotedBreak().ReplaceAllString(text, "$1")
	}
	likely := func(m match) bool {
		value := text[m.start:m.end]
		if m.kind == passwordInURL {
			return len(value) >= minURLPassword && hasLetterAndDigit(value)
		}
		return value[0] == '-' || !wordGoesOn().MatchString(text[max(m.start-2, 0):m.start])
	}
	line, counted := 1, 0
	for _, m := range matches(text, likely) {
		line, counted = line+strings.Count(text[counted:m.start], "\n"), m.start
		parts := []string{text[m.start:m.end]}
		if strings.HasPrefix(parts[0], "-----") {
			parts = base64Line().FindAllString(strings.NewReplacer(`\n`, "\n", `\r`, "\n").Replace(parts[0]), -1)
		}
		found = append(found, Credential{m.kind, line, parts})
	}
	return found
}
