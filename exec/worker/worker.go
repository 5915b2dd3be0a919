// Package worker is one process's hold on a project: it decides which bead is attempted when, when a
// run stops, and when to tidy up.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/exec/internal/budget"
	"github.com/git-ddx/git-ddx/exec/internal/evidence"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/request"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Worker is one process's hold on a project.
type Worker struct {
	Project  run.Project
	Options  run.Options
	Observer run.Observer
	Notices  *run.Notices
	Settings *run.Source
	Checks   *gate.Memory
	Store    *evidence.Store
	Base     *land.Base
	Requests *request.Follower
	Attempts *attempt.Runner
}

// Open finds every mistake that it can without changing anything or spending any money.
func Open(ctx context.Context, p run.Project, o run.Options, observer run.Observer) (*Worker, error) {
	named := cmp.Or(o.Onto, p.Ledger.Target())
	branch, err := land.TargetBranch(ctx, p, named)
	if err == nil && o.Onto != "" {
		err = p.Ledger.Reload(ctx, branch)
	}
	if err != nil {
		return nil, err
	}
	notices := run.NewNotices(observer)
	limits := &route.Limits{Lasting: o.PollInterval == 0}
	w := &Worker{Project: p, Options: o, Observer: observer, Notices: notices, Settings: run.NewSource(p, o, limits), Checks: gate.NewMemory()}
	w.Store = &evidence.Store{Project: p, Notices: notices, Branch: branch, OnQuestion: w.passOnQuestion}
	w.Base = land.Open(w.Store, w.Checks, w.Settings)
	w.Base.Named = named != ""
	w.Requests = request.NewFollower(w.Store, w.Base, w.Settings)
	s, err := w.readSettings(ctx)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(w.Settings.Use(s), w.Base.FindUpstream()); err != nil {
		return nil, err
	}
	w.Store.Workspaces = workspace.Open(p.Repo, s.Config, branch, notices)
	w.Attempts = &attempt.Runner{
		Project: p, Options: o, Observer: observer, Notices: notices, Store: w.Store, Base: w.Base, Requests: w.Requests,
		Agents: &attempt.Caller{Limits: limits, Notices: notices}, Budget: budget.New(o.MaxCost, o.Jobs), Checks: w.Checks,
	}
	if o.From != "" {
		w.Attempts.From, err = p.Repo.Resolve(ctx, o.From)
	}
	return w, err
}

// readSettings reads the checkout's settings, less the changes that are in quarantine.
func (w *Worker) readSettings(ctx context.Context) (*run.Settings, error) {
	repo := w.Project.Repo
	s, readErr := w.Settings.Read(repo.Root)
	held, err := run.Quarantined(ctx, repo) // after the reading, so that no change slips in between
	if len(held) > 0 {
		w.Notices.Condition(run.ExplainQuarantine(held))
		s, readErr = w.readWithout(held)
	}
	if err := cmp.Or(err, readErr, w.Base.Configured()); err != nil {
		return nil, err
	}
	for _, warning := range s.Warnings() {
		w.Notices.Condition(warning)
	}
	return s, nil
}

func (w *Worker) readWithout(held []string) (*run.Settings, error) {
	root, err := os.MkdirTemp("", "ddx-settings-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(root) }()
	if err := run.CopySettings(w.Project.Repo, held, root); err != nil {
		return nil, err
	}
	return w.Settings.Read(root)
}

// Start makes the worker able to claim beads and run programs. The caller must call Stop.
func (w *Worker) Start(ctx context.Context) error {
	if err := w.Store.Workspaces.Verify(ctx, w.Settings.Current().Config); err != nil {
		return err
	}
	w.learn()
	return w.Attempts.Start(ctx)
}

// Stop kills whatever is still running.
func (w *Worker) Stop() { w.Attempts.Stop() }

// Recover saves what dead workers left.
func (w *Worker) Recover(ctx context.Context) error {
	return w.Store.RecoverAll(ctx, w.Settings.Current())
}

func (w *Worker) passOnQuestion(ctx context.Context, result refs.Result) {
	if view, err := w.Project.Queue.View(); err == nil {
		if b, err := view.Load(result.BeadID); err == nil {
			w.Requests.Ask(ctx, b, result.Question)
		}
	}
	w.Observer.Finished(result, life.Record{})
}

// CommitPending commits the user's changes under .ddx/, and returns their paths.
func (w *Worker) CommitPending(ctx context.Context) ([]string, error) {
	committed, err := w.Base.CommitPending(ctx)
	if others := slices.DeleteFunc(slices.Clone(committed), func(path string) bool { return strings.HasPrefix(path, bead.Folder+"/") }); len(others) > 0 {
		w.Notices.Event("committed " + describeFiles(others))
	}
	return committed, err
}

func describeFiles(paths []string) string {
	const named = 4
	if len(paths) > named {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:named-1], ", "), len(paths)-named+1)
	}
	return strings.Join(paths, ", ")
}

// Begin is what a single command does first: [Worker.Recover], then [Worker.CommitPending], for
// which it waits if a git command of the user's holds the checkout.
func (w *Worker) Begin(ctx context.Context) (committed []string, err error) {
	if err := w.Recover(ctx); err != nil {
		return nil, err
	}
	err = land.WaitForUser().Do(ctx, retry.On(gitstore.ErrLocked), func() (err error) {
		committed, err = w.CommitPending(ctx)
		return err
	})
	return committed, err
}

// PickUpChanges takes in the settings and beads that the user has written since the last poll.
func (w *Worker) PickUpChanges(ctx context.Context) error {
	if err := w.Recover(ctx); err != nil {
		return err
	}
	if !w.Base.Named && !w.Base.CheckedOut(ctx) {
		w.Notices.Condition(fmt.Sprintf("your checkout has left '%s', which this worker lands on; beads and settings that you write are picked up once they are on '%[1]s'", w.Base.Branch))
		return nil
	}
	s, err := w.readSettings(ctx)
	if err == nil {
		err = w.Store.Workspaces.Verify(ctx, s.Config)
	}
	if err != nil { // perhaps half edited, and so not to be committed
		w.Notices.Condition("keeping the last good settings: " + err.Error())
		return nil
	}
	// 'git switch' writes the files before it moves HEAD, so these may be another branch's settings.
	if !w.Project.Repo.IndexLocked() && w.Base.CheckedOut(ctx) {
		if err := w.Settings.Use(s); err != nil {
			w.Notices.Condition("keeping the last good settings: " + err.Error())
		}
	}
	_, err = w.CommitPending(ctx)
	return err
}

// Look brings git's config, the base and the pull requests up to date, and returns the queue as the base has it.
func (w *Worker) Look(ctx context.Context) (land.Tip, *queue.View, error) { return w.lookSince(ctx, 0) }

// lookSince is [Worker.Look], for which a fetch will do that ended at most maxAge ago.
func (w *Worker) lookSince(ctx context.Context, maxAge time.Duration) (land.Tip, *queue.View, error) {
	tip, view, err := w.look(ctx, maxAge)
	if err != nil {
		return tip, view, err
	}
	if changed, err := w.Requests.Follow(ctx, tip, view); err != nil || !changed {
		return tip, view, err
	}
	return w.look(ctx, 0)
}

func (w *Worker) look(ctx context.Context, maxAge time.Duration) (land.Tip, *queue.View, error) {
	if err := w.Base.Reload(ctx); err != nil {
		return land.Tip{}, nil, err
	}
	before := w.Settings.Current()
	tip, _, err := w.Base.Refresh(ctx, land.Refresh{Settings: before, MaxAge: maxAge})
	if err == nil {
		err = w.Settings.Follow(ctx, tip.Rules)
	}
	if err != nil {
		return land.Tip{}, nil, err
	}
	if w.Settings.Current().Config.Land != before.Config.Land { // which decides what the tip is
		return w.look(ctx, 0)
	}
	if err := w.Project.Ledger.FetchKept(ctx); err != nil {
		return land.Tip{}, nil, err
	}
	view, err := w.Project.Queue.ViewAt(tip.Commit)
	return tip, view, cmp.Or(err, w.countToday())
}
