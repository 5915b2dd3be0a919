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

// Commit commits a change that has just been staged on base in a clean workspace, with the user's hooks,
// under the first of the messages that they accept. Their refusal counts as a failed check.
func (r *Runner) Commit(ctx context.Context, base gitstore.OID, messages ...string) (commit gitstore.OID, err error) {
	c, steps, hooked := r.checkoutOf("", base), []step(nil), r.Repo.HasCommitHooks()
	c.clean, r.begun = true, nil
	if hooked {
		if steps, err = r.setUpStaged(ctx, c, messages[0]); err != nil {
			return "", err
		}
	}
	var refused *failedRun
	for _, text := range messages {
		if commit, refused, err = r.commit(ctx, text); err != nil {
			return "", err
		} else if refused == nil && hooked {
			return commit, r.keepSetUp(ctx, c, commit)
		} else if refused == nil {
			c.commit, r.begun = commit, c
			return commit, nil
		}
	}
	onBase, err := r.onBase(ctx, r.checkoutOf(base, base), append(steps, commitHooks), 0)
	if err != nil {
		return "", err
	}
	return "", r.blamed(refused, base, onBase)
}

// setUpStaged runs 'setup' on a draft of the commit, since the hooks may need what it makes, and then
// stages the change again. It returns the steps.
func (r *Runner) setUpStaged(ctx context.Context, c *checkout, message string) ([]step, error) {
	ws := r.Workspace
	tree, err := ws.IndexTree(ctx)
	if err != nil {
		return nil, err
	}
	if c.commit, err = r.Repo.WriteCommit(tree, message, c.base); err != nil {
		return nil, err
	}
	files, err := changedFiles(r.Repo, c.base, c.commit)
	if err != nil {
		return nil, err
	}
	steps := r.setupFor(files)
	if len(steps) == 0 {
		return nil, c.ready(ctx)
	}
	if err := ws.SetHead(ctx, c.commit); err != nil {
		return nil, err
	}
	if err := r.pass(ctx, c, steps, false); err != nil {
		return nil, err
	}
	return steps, errors.Join(ws.Unstage(ctx, c.commit, []string{"."}), c.ready(ctx), ws.SetHead(ctx, c.base))
}

// keepSetUp spares the checks a second 'setup', if the hooks have left the draft's files as they were.
func (r *Runner) keepSetUp(ctx context.Context, c *checkout, commit gitstore.OID) error {
	if changes, err := r.Repo.ChangesBetween(c.commit, commit); err != nil || len(changes) > 0 {
		return err
	}
	c.commit, c.edited, r.begun = commit, true, c
	return r.Workspace.RemoveAdded(ctx, c.cache, c.before)
}

func (r *Runner) commit(ctx context.Context, message string) (gitstore.OID, *failedRun, error) {
	limited, cancel := context.WithTimeoutCause(ctx, r.Settings.Timeout(), run.ErrTimeout)
	defer cancel()
	commit, err := r.Workspace.Commit(limited, message)
	var refusal *gitstore.GitError
	switch {
	case gitstore.Vetoed(err) && errors.As(err, &refusal):
		output := r.Settings.Masker.Mask(refusal.Output())
		cause := fmt.Errorf("%s refused it: %s", hooksStep, clip.LastLine(output))
		refused := &failedRun{step: commitHooks, cause: cause, output: clip.Text(output, maxOutput)}
		return "", refused, r.logged(func(log io.Writer) { _, _ = fmt.Fprintf(log, "$ %s\n%s\n", commitHooks, output) })
	case errors.Is(err, run.ErrTimeout):
		return "", &failedRun{step: commitHooks, cause: fmt.Errorf("%s timed out", hooksStep), timedOut: true}, nil
	case run.FailureIn(err) != nil:
		return "", nil, err
	}
	return commit, nil, hint.With(err, "make sure that 'git commit' works here without a prompt")
}
