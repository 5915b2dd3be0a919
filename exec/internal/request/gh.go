package request

import (
	"context"
	"os/exec"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/forge"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// openWithGH opens a request on a host that its address does not give away, such as one behind an SSH
// alias, if gh is there and knows it. Such a request is not followed.
func (f *Follower) openWithGH(ctx context.Context, view *queue.View, p *proposal) error {
	from, err := f.branches(p.Branch)
	if _, missing := exec.LookPath("gh"); missing != nil || err != nil {
		return nil
	}
	if draft, err := isDraft(view, p); err != nil || draft {
		return err
	}
	text, err := f.describe(view, p, forge.Location{})
	if err != nil {
		return err
	}
	stdout, stderr := clip.NewBuffer(4096), clip.NewBuffer(4096)
	code, err := f.store.Workspaces.RunOutside(ctx, proc.Command{
		Argv: []string{"gh", "pr", "create", "--head=" + from.Head, "--base=" + from.Base, "--title=" + text.Title, "--body-file=-"},
		Dir:  f.project.Repo.Root, Stdin: strings.NewReader(text.Body), Stdout: stdout, Stderr: stderr,
	})
	if err != nil || code != 0 {
		f.notices.Condition("gh opened no pull request: " + clip.LastLine(stderr.String()))
		return nil
	}
	return f.record(ctx, p, life.HostTold{URL: clip.LastLine(stdout.String())})
}
