package change

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// Account is an implementer's last answer, taken apart.
type Account struct {
	// Message is a whole commit message, and Body one that still needs a subject. At most one is set.
	Message, Body string
	// Notes are for the reviewer, and never land.
	Notes string
}

// heading matches the line that opens a part, in any of the ways that models decorate it. \x60 is a backtick.
var heading = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^[ \t>#*_\x60-]*(?:\d[.)][ *_\x60]+)?(commit message|notes? (?:for|to) (?:the )?reviewer|reviewer notes)[*_\x60 \t]*(?::(?:[*_]+|\x60\B)?[ \t]*|\r?$)`)
})

// ReadAccount takes an answer apart. What is not marked as either part is the message's body, unless
// the implementer was answering for an earlier attempt: then it may be a reply to the reviewer, and
// the earlier message, if there is one, stays.
func ReadAccount(answer string, revising bool, earlier string) Account {
	var message, notes string
	marks := heading().FindAllStringSubmatchIndex(answer, -1)
	unmarked := answer
	for i, mark := range marks {
		if i == 0 {
			unmarked = answer[:mark[0]]
		}
		end := len(answer)
		if i+1 < len(marks) {
			end = marks[i+1][0]
		}
		if part := answer[mark[1]:end]; strings.EqualFold(answer[mark[2]:mark[3]], "commit message") {
			message = withBareSubject(unfenced(part))
		} else {
			notes += unfenced(part) + "\n\n"
		}
	}
	unmarked = strings.TrimSpace(unmarked)
	if message == "" && !revising {
		return Account{Body: unmarked, Notes: strings.TrimSpace(notes)}
	}
	account := Account{Notes: strings.TrimSpace(unmarked + "\n\n" + notes)}
	switch {
	case message == "":
		account.Message = earlier
	case hasSubject(message):
		account.Message = message
	default:
		account.Body = message
	}
	return account
}

// unfenced removes the code fences and rules that a model puts around or between the parts.
func unfenced(part string) string {
	lines := strings.Split(strings.TrimSpace(part), "\n")
	for len(lines) > 0 && isOrnament(lines[0]) {
		lines = lines[1:]
	}
	for len(lines) > 0 && isOrnament(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// withBareSubject removes the marks of code or of bold type from around a message's first line.
func withBareSubject(message string) string {
	subject, _, _ := strings.Cut(message, "\n")
	subject = strings.TrimSpace(subject)
	for _, mark := range []string{"**", "`"} {
		if pieces := strings.Split(subject, mark); len(pieces) == 3 && pieces[0] == "" && pieces[2] == "" {
			return pieces[1] + strings.TrimPrefix(message, subject)
		}
	}
	return message
}

func isOrnament(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "```") || strings.Trim(line, "-") == ""
}

func hasSubject(message string) bool {
	first, rest, _ := strings.Cut(message, "\n")
	next, _, _ := strings.Cut(rest, "\n")
	first = strings.TrimSpace(first)
	return strings.TrimSpace(next) == "" && utf8.RuneCountInString(first) <= 100 && !strings.HasSuffix(first, ".")
}
