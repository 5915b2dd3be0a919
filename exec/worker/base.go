package worker

import (
	"cmp"
	"context"
	"io"

	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
)

// TestBase tries 'setup', the commit hooks and the checks on a commit, in a workspace and with no
// agent, and records for the clone whether they pass. What they print goes to output. If one of
// them fails, the error is a *run.Failure with RedBase set.
func (w *Worker) TestBase(ctx context.Context, commit gitstore.OID, output io.Writer) error {
	s, repo := w.Settings.Current(), w.Project.Repo
	ws, err := w.Store.TakeWorkspace(ctx, s, commit)
	if err != nil {
		return err
	}
	defer ws.Release()
	runner := gate.Runner{Repo: repo, Settings: s, Memory: w.Checks, Workspace: ws, Output: output, Doing: func(string) {}}
	err = runner.TestBase(ctx, commit)
	if f := run.FailureIn(err); f != nil && f.RedBase != nil {
		return cmp.Or(gate.ReplaceRedBase(ctx, repo, w.Base.Branch, *f.RedBase), err)
	} else if err != nil {
		return err
	}
	return gate.ClearRedBase(repo, w.Base.Branch)
}
