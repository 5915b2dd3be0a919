package land

import (
	"fmt"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/forge"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// SignedOff ends a commit message with the user's sign-off, if 'sign_off' asks for it.
func (b *Base) SignedOff(message string) string {
	who, err := b.repo.Identity() // without one, git refuses the commit
	line := fmt.Sprintf("Signed-off-by: %s <%s>\n", who.Name, who.Email)
	message = strings.TrimRight(message, "\n") + "\n"
	switch {
	case err != nil || !b.settings.Current().Config.SignOff || strings.Contains(message, "\n"+line):
		return message
	case endsWithTrailers(message):
		return message + line
	}
	return message + "\n" + line
}

func endsWithTrailers(message string) bool {
	lines := strings.Split(strings.TrimSpace(message), "\n")
	key, _, found := strings.Cut(lines[len(lines)-1], ": ")
	return len(lines) > 1 && found && !strings.Contains(key, " ")
}

// withIssue adds to a commit message, below its subject, the line by which the host closes the bead's issue.
func (b *Base) withIssue(message string, of *bead.Bead) string {
	address, upstream := of.Text(forge.KeyIssue), b.Upstream()
	if address == "" || upstream == nil {
		return message
	}
	location, err := forge.Locate(b.repo, upstream.Remote)
	if line := location.ClosingLine(address); err == nil && line != "" {
		subject, body, _ := strings.Cut(message, "\n\n")
		return strings.TrimSpace(subject + "\n\n" + line + "\n\n" + body)
	}
	return message
}
