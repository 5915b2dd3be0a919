package gate

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// Commit commits the workspace's index on base with the user's hooks, under the first of the
// messages that they accept. Their refusal counts as a failed check.
func (r *Runner) Commit(ctx context.Context, base gitstore.OID, messages ...string) (commit gitstore.OID, err error) {
	var refused *failedRun
	for _, text := range messages {
		if commit, refused, err = r.commit(ctx, text); err != nil || refused == nil {
			return commit, err
		}
	}
	onBase, err := r.onBase(ctx, base, commitHooks, r.preparer(ctx, base), 0)
	if err != nil {
		return "", err
	}
	return "", blamed(refused, base, onBase)
}

func (r *Runner) commit(ctx context.Context, message string) (gitstore.OID, *failedRun, error) {
	limited, cancel := context.WithTimeoutCause(ctx, r.Settings.Timeout(), run.ErrTimeout)
	defer cancel()
	commit, err := r.Workspace.Commit(limited, message)
	var refusal *gitstore.GitError
	switch {
	case gitstore.Vetoed(err) && errors.As(err, &refusal):
		output := r.Settings.Masker.Mask(refusal.Output())
		refused := &failedRun{cause: fmt.Errorf("the project's commit hook refused it: %s", clip.LastLine(output)), output: clip.Text(output, maxOutput)}
		return "", refused, r.logged(func(log io.Writer) { _, _ = fmt.Fprintf(log, "$ %s\n%s\n", commitHooks, output) })
	case errors.Is(err, run.ErrTimeout):
		return "", &failedRun{cause: errors.New("the project's commit hook timed out"), timedOut: true}, nil
	case run.FailureIn(err) != nil:
		return "", nil, err
	}
	return commit, nil, hint.With(err, "make sure that 'git commit' works here without a prompt")
}
