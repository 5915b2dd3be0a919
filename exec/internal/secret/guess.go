package secret

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// pattern compiles on first use, so that commands which mask nothing do not pay for it at start-up.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	secretWord = pattern(`(?i)secret|passw(or)?d|passphrase|credential|token([^si]|$)|(api|access|private)keys?|` +
		`(^|[^a-z])(keys?|pass|auth|authorization|pat|dsn|cookie|salt|webhook)([^a-z]|$)|_pwd$|(?-i:[a-z]Key)`)
	aboutASecret = pattern(`(?i)^GIT_CONFIG_KEY_|(public|publishable)_?key|[_.-](file|path|dir|sock|env|name|user|username|type|method|mode|provider)$`)
	plainWord    = pattern(`^[A-Za-z][a-z]{0,10}$`)
)

func secretName(name string) bool {
	return secretWord().MatchString(name) && !aboutASecret().MatchString(name)
}

// isSwitch reports a value that turns something on or off, or is too short to be any secret.
func isSwitch(value string) bool {
	return len(value) < 4 || slices.Contains([]string{"true", "false", "none", "null"}, strings.ToLower(value))
}

// isOrdinary reports a value that is likely to occur in text which has nothing to do with it.
func isOrdinary(value string) bool { return len(value) < 8 || plainWord().MatchString(value) }

// isPath asks the file system, because a base64 key can begin with a slash too.
func isPath(value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Lstat(value)
	return err == nil
}

// isOpaque reports a value that looks generated: long, unbroken, and of both letters and digits.
func isOpaque(value string) bool {
	return len(value) >= 20 && !strings.ContainsAny(value, " \t") && hasLetterAndDigit(value)
}

func hasLetterAndDigit(value string) bool {
	return strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter)
}
