package exec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/worker"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/clip"
)

// Terminal is where a command of the user's own reads and writes.
type Terminal struct {
	In       *os.File
	Out, Err io.Writer
}

// RunIn runs a command in a bead's waiting result, with 'setup' done and the files of .worktreeinclude, and returns its
// exit status. It runs as a check would, so that it changes neither the result nor the repository.
func RunIn(ctx context.Context, p run.Project, typed string, argv []string, t Terminal, observer run.Observer) (int, error) {
	w, err := open(ctx, p, run.Options{}, observer)
	if err != nil {
		return 0, err
	}
	submission, err := findSubmission(p, typed, true)
	if err != nil {
		return 0, err
	}
	changes, err := change.ChangesIn(p.Repo, submission.Commit)
	if err != nil {
		return 0, err
	}
	var files []string
	for _, c := range changes {
		files = append(files, c.Path)
	}
	if err := w.Start(ctx); err != nil {
		return 0, err
	}
	defer w.Stop()
	s := w.Settings.Current()
	ws, err := w.Store.TakeWorkspace(ctx, s, submission.Commit)
	if err != nil {
		return 0, err
	}
	defer ws.Release()
	runner := gate.Runner{Repo: p.Repo, Settings: s, Memory: w.Checks, Workspace: ws, Output: io.Discard, Doing: w.Notices.Event}
	switch prepared, err := runner.Prepare(ctx, submission.Commit, files); {
	case err != nil:
		return 0, err
	case prepared.Broken != nil:
		return 0, fmt.Errorf("cannot set the result up: %w", prepared.Broken)
	}
	return ws.Run(ctx, proc.Command{Argv: argv, Stdin: t.In, Stdout: t.Out, Stderr: t.Err})
}

// makeRunnable gives a worktree of the user's own what an attempt's has: the files of .worktreeinclude, and 'setup'.
// What fails is only reported, since the user can do it by hand.
func makeRunnable(ctx context.Context, w *worker.Worker, dir string) {
	if _, err := workspace.Include(ctx, w.Project.Repo, dir, func(string, []byte) {}); err != nil {
		w.Notices.Event(err.Error())
	}
	for _, command := range w.Settings.Current().Config.Setup {
		w.Notices.Event("running " + clip.LastLine(command.String()))
		cmd := exec.CommandContext(ctx, "/bin/sh", "-ec", command.Run)
		cmd.Dir, cmd.Env = filepath.Join(dir, command.Dir), append(gitstore.ChildEnv(), "DDX_SLOT=0")
		cmd.WaitDelay = time.Second
		if output, err := cmd.CombinedOutput(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			w.Notices.Event(fmt.Sprintf("'setup' failed there (%v): %s", err, clip.LastLine(string(output))))
			return
		}
	}
}
