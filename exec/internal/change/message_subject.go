package change

import (
	"regexp"
	"strings"
	"sync"
)

// numbering matches a plan's "2.", "2.1", "T003" or "Step 2:" before a title. A bare number, or a
// dotted one before a small letter, is more likely a part of it: "404 page", "1.5 release notes".
var numbering = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:(?i:task|step|phase|part) \d+(?:\.\d+)*[a-z]?(?:[.:)]| [-–—])|\d{1,3}(?:\.\d+)*[.)]|T\d{3,4}:?) +(\S)|\d{1,3}(?:\.\d+)+:? +(\p{Lu}))`)
})

func withoutNumbering(subject string) string { return numbering().ReplaceAllString(subject, "$1$2") }

// closingPhrase matches the words by which GitHub, GitLab or Gitea close or reopen an issue.
var closingPhrase = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b((?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?|reopen(?:s|ed)?):?\s*(?:issues?\s+)?)` +
		`((?:[\w.-]+(?:/[\w.-]+)*)?[#!]\d+|GH-\d+|https?://\S+/(?:issues|work_items)/\d+)\b`)
})

// withoutClosingPhrases puts an issue's number in brackets where a host would otherwise close it,
// even in "does not fix #12". A phrase that the bead's title has too is the user's own, and stays.
func withoutClosingPhrases(text, title string) string {
	wanted := map[string]bool{}
	for _, phrase := range closingPhrase().FindAllStringSubmatch(title, -1) {
		wanted[phrase[2]] = true
	}
	subject, body, _ := strings.Cut(text, "\n")
	defuse := func(text string, keep map[string]bool) string {
		return closingPhrase().ReplaceAllStringFunc(text, func(phrase string) string {
			parts := closingPhrase().FindStringSubmatch(phrase)
			if keep[parts[2]] {
				return phrase
			}
			return parts[1] + "(" + parts[2] + ")"
		})
	}
	return defuse(subject, wanted) + "\n" + defuse(body, nil)
}
