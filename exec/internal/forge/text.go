package forge

import (
	"regexp"
	"slices"
	"strings"
)

const markPrefix = "<!-- git-ddx "

// Signed ends a message with a mark that does not show. By it we know our own messages, which may
// come from a person's account, and send none of them twice.
func Signed(text, key string) string { return text + "\n\n" + mark(key) }

func mark(key string) string { return markPrefix + key + " -->" }

// Ours reports a message that was [Signed], and not one that only quotes such a message.
func Ours(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text[strings.LastIndex(text, "\n")+1:], markPrefix)
}

// Sent reports whether one of some comments was [Signed] with a key.
func Sent(comments []Comment, key string) bool {
	return slices.ContainsFunc(comments, func(c Comment) bool { return strings.HasSuffix(strings.TrimSpace(c.Text), mark(key)) })
}

// Inert keeps a bead's or an agent's words from acting on the host: from closing an issue,
// mentioning a person, running one of GitLab's quick actions, or hiding what follows them.
func Inert(text string) string {
	closing := regexp.MustCompile(`(?i)(\b(?:clos|fix|resolv|implement|reopen)\w*:?\s+(?:issues?\s+)?)([\w./-]*[#!]\d+|https?://\S+)`)
	text = closing.ReplaceAllString(text, "$1`$2`")
	fenced := false
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
		}
		if fenced {
			continue
		}
		line = regexp.MustCompile(`(^|\s)(@\w[\w/-]*)`).ReplaceAllString(line, "$1`$2`")
		lines[i] = strings.ReplaceAll(regexp.MustCompile(`^/`).ReplaceAllString(line, `\/`), "<!--", "&lt;!--")
	}
	if fenced {
		lines = append(lines, "```")
	}
	return strings.Join(lines, "\n")
}

// maxLog is how much of the end of a check's log is kept.
const maxLog = 6000

func endOf(log []byte) string {
	colours := regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]")
	text := colours.ReplaceAllString(string(log[max(len(log)-2*maxLog, 0):]), "")
	return strings.TrimSpace(strings.ToValidUTF8(text[max(len(text)-maxLog, 0):], ""))
}
