// Package forgetest gives this module's tests a repository host on loopback: a fake of GitHub or
// GitLab, or a real Gitea. It is not part of git-ddx's public interface.
package forgetest

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// Path is the repository that every host has. Its branch main is protected once it exists.
const Path = "ann/app"

// The users. Bot has write access and the token, Owner may also push to main, and Stranger can only read.
const (
	Bot      = "bot"
	Owner    = "ann"
	Stranger = "eve"
	// Maintainer has write access, and exists only on the fake of GitHub.
	Maintainer = "max"
)

// T is the part of a test that a host needs.
type T interface {
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// Site says how to reach a host.
type Site struct {
	Kind, URL, Token string
	// Remote is what Bot pushes to. Owner pushes to OwnerRemote, with ADMIN=1 in the environment.
	Remote, OwnerRemote string
}

// Comment is something that a user says on a request. Kind is "remark", "line", "changes" or "approval".
type Comment struct {
	User, Kind, Text string
	Path             string
	Line             int
}

// Host is what people other than git-ddx do on a host.
type Host interface {
	Site() Site
	OpenIssue(label, title, body string) (number int)
	CommentOnIssue(number int, user, text string)
	Comment(number int, c Comment)
	// SetStatus reports the check "ci" on a commit as "success" or "failure".
	SetStatus(commit, state, summary string)
	Close(number int)
	// Squash merges a request as one commit that has only its title and its number.
	Squash(number int)
	// Show returns a request or an issue as lines: "state: …", "title: …", its body, and "USER: TEXT" for each remark.
	Show(number int) string
}

func check(t T, err error) {
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// git runs git as Owner, with none of the machine's settings.
func git(dir string, args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-c", "user.name=Ann", "-c", "user.email=ann@example.com"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "ADMIN=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}
