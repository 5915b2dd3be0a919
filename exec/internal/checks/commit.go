package checks

import (
	"context"
	"errors"

	"github.com/git-ddx/git-ddx/exec/internal/clip"
	"github.com/git-ddx/git-ddx/exec/internal/failure"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// Commit commits the workspace's index with the user's hooks, whose refusal counts as a failed check.
func (r *Runner) Commit(ctx context.Context, message string) (gitstore.OID, error) {
	limited, cancel := context.WithTimeoutCause(ctx, r.Settings.Timeout(), failure.ErrTimeout)
	defer cancel()
	commit, err := r.Workspace.Commit(limited, message)
	var refusal *gitstore.GitError
	switch {
	case gitstore.Vetoed(err) && errors.As(err, &refusal):
		output := r.Settings.Masker.Mask(refusal.Output())
		if err := r.Logs.Write(refs.ChecksFile, "$ git commit\n"+output+"\n"); err != nil {
			return "", err
		}
		return "", failure.OfBead(refs.CheckFailed, clip.Text(output, MaxOutput), "the project's commit hook refused it: %s", clip.LastLine(output))
	case errors.Is(err, failure.ErrTimeout):
		return "", failure.OfBead(refs.CheckFailed, "", "the project's commit hook timed out")
	case failure.In(err) != nil:
		return "", err
	}
	return commit, hint.With(err, "make sure that 'git commit' works here without a prompt")
}
