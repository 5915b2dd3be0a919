package land

import (
	"context"
	"os/exec"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/clip"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
)

// OpenPullRequest returns the address of a new pull request for a proposed landing, or "" if gh is
// not set up to make one.
func (b *Base) OpenPullRequest(ctx context.Context, landing Landing) string {
	commit, err := b.repo.ReadCommit(landing.Commit)
	if _, missing := exec.LookPath("gh"); missing != nil || err != nil || landing.Upstream == nil {
		return ""
	}
	stdout, stderr := clip.NewBuffer(4096), clip.NewBuffer(4096)
	code, err := b.store.Workspaces.RunOutside(ctx, proc.Command{
		Argv: []string{
			"gh", "pr", "create", "--head=" + landing.Branch, "--base=" + strings.TrimPrefix(landing.Upstream.Ref, "refs/heads/"),
			"--title=" + commit.Subject(), "--body-file=-",
		},
		Dir: b.repo.Root, Stdin: strings.TrimSpace(strings.TrimPrefix(commit.Message, commit.Subject())), Stdout: stdout, Stderr: stderr,
	})
	if err != nil || code != 0 {
		b.notices.Condition("gh opened no pull request: " + clip.LastLine(stderr.String()))
		return ""
	}
	return clip.LastLine(stdout.String())
}
