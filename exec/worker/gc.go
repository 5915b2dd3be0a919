package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/evidence"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// The loop archives closed beads once there are this many of them, or of their refs, and spares the
// latest few so that other clones can still fetch their logs.
const (
	piledUpBeads = 150
	piledUpRefs  = 400
	spareBeads   = 25
)

// longCollection is the number of beads from which archiving takes long enough to report its progress.
const longCollection = 500

// Collected is what [Collect] did, or would do.
type Collected struct {
	DryRun bool `json:"dry_run"`
	// Beads and Attempts count what went into the archive.
	Beads    int `json:"beads"`
	Attempts int `json:"attempts"`
	// The rest count what was removed.
	LocalRefs  int `json:"local_refs"`
	RemoteRefs int `json:"remote_refs"`
	Iterations int `json:"iterations"`
	Logs       int `json:"logs"`
	Worktrees  int `json:"worktrees"`
}

// GC archives closed beads' records, here and on the remote, drops their logs and kept results
// once those are older than the retention, and trims the pool.
func GC(ctx context.Context, w *Worker, dryRun bool) (Collected, error) {
	collected, err := archive(ctx, w, 0, dryRun)
	if err != nil {
		return collected, err
	}
	collected.Worktrees, err = w.Store.Workspaces.Collect(dryRun)
	if err != nil || dryRun {
		return collected, err
	}
	return collected, errors.Join(w.Base.TrimPending(), w.Project.Ledger.ForgetDeadWorkers())
}

// Tidy is the housekeeping that a run does now and then, and at its end.
func Tidy(ctx context.Context, w *Worker) error {
	return errors.Join(
		w.Store.Workspaces.Trim(max(w.Options.Jobs, 1)),
		w.Project.Ledger.ForgetDeadWorkers(),
		w.Base.TrimPending(),
		archiveIfPiledUp(ctx, w),
		w.Project.Repo.Maintain(ctx),
	)
}

func archiveIfPiledUp(ctx context.Context, w *Worker) error {
	finished, err := finishedBeads(w)
	if err != nil {
		return err
	}
	beads, count, err := w.Project.Ledger.Foldable(finished)
	if err != nil || beads < piledUpBeads && count < piledUpRefs {
		return err
	}
	_, err = archive(ctx, w, spareBeads, false)
	return err
}

// archive moves finished beads into the archive, but for the spare most recent ones.
func archive(ctx context.Context, w *Worker, spare int, dryRun bool) (collected Collected, err error) {
	unlock, err := w.Project.Repo.Lock(ctx, "gc")
	if err != nil {
		return Collected{}, err
	}
	defer unlock()
	races := retry.Policy{First: 160 * time.Millisecond, Max: 2 * time.Second, Tries: 5}
	err = races.Do(ctx, retry.On(gitstore.ErrMoved), func() (err error) {
		collected, err = archiveOnce(ctx, w, spare, dryRun)
		return err
	})
	return collected, err
}

func archiveOnce(ctx context.Context, w *Worker, spare int, dryRun bool) (Collected, error) {
	if err := w.Project.Ledger.FetchAll(ctx); err != nil {
		return Collected{}, err
	}
	finished, err := finishedBeads(w)
	if err != nil {
		return Collected{}, err
	}
	cutoff := time.Now().Add(-time.Duration(w.Settings.Current().Config.Retention))
	plan, err := w.Project.Ledger.PlanFolding(finished, spare, cutoff)
	if err != nil {
		return Collected{}, err
	}
	old := oldEvidence(w.Project.Repo, finished, cutoff)
	collected := Collected{
		DryRun: dryRun, Beads: len(plan.Beads), Attempts: len(plan.Results),
		LocalRefs: plan.LocalRefs(), RemoteRefs: plan.RemoteRefs(), Iterations: plan.Expired, Logs: len(old),
	}
	if dryRun {
		return collected, nil
	}
	kept, removed := func(int, int) {}, func(int, int) {}
	if len(plan.Beads) >= longCollection {
		w.Observer.Notice(fmt.Sprintf("archiving %d closed beads", len(plan.Beads)))
		kept, removed = progress(w, "keeping their logs"), progress(w, "removing their refs")
	}
	for i, result := range plan.Results {
		if err := ctx.Err(); err != nil {
			return collected, err
		}
		if result.StartedAt.After(cutoff) {
			if err := evidence.CopyHere(w.Project, result); err != nil {
				return collected, err
			}
		}
		kept(i+1, len(plan.Results))
	}
	if err := plan.Apply(ctx, removed); err != nil {
		return collected, err
	}
	for _, e := range old {
		err = errors.Join(err, os.RemoveAll(string(e)))
	}
	return collected, err
}

// progress returns a function that reports each fifth of the way through a step.
func progress(w *Worker, step string) func(done, total int) {
	fifths := 0
	return func(done, total int) {
		if now := 5 * done / total; now > fifths {
			fifths = now
			w.Observer.Notice(fmt.Sprintf("%s: %d%%", step, 100*done/total))
		}
	}
}

// finishedBeads tells the beads that are closed or deleted both on the base and in the working tree and,
// if landings are pushed, on the upstream: anywhere else, somebody may still need their records.
func finishedBeads(w *Worker) (func(bead.ID) bool, error) {
	local, err := w.Base.Local()
	if err != nil {
		return nil, err
	}
	tips := []gitstore.OID{local}
	if upstream := w.Base.Upstream(); upstream != nil && w.Settings.Current().Config.Land != config.LandLocal {
		if tip, err := w.Project.Repo.Ref(upstream.Tracking); err != nil {
			return nil, err
		} else if tip != "" && tip != local {
			tips = append(tips, tip)
		}
	}
	here, err := w.Project.Queue.View()
	views := []*queue.View{here}
	for _, tip := range tips {
		view, viewErr := w.Project.Queue.ViewAt(tip)
		views, err = append(views, view), errors.Join(err, viewErr)
	}
	return func(id bead.ID) bool {
		if refs.IsErrand(id) {
			return true
		}
		for _, view := range views {
			if item, err := view.Item(id); err == nil && item.State == queue.Closed {
				continue
			}
			if b, err := view.Load(id); err != nil || b.Status != bead.Deleted {
				return false
			}
		}
		return true
	}, err
}

// oldEvidence lists the local copies of evidence that have outlived the retention.
func oldEvidence(repo *gitstore.Repo, finished func(bead.ID) bool, cutoff time.Time) (old []evidence.Folder) {
	dir := filepath.Join(repo.Root, config.ExecutionsDir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		e := evidence.Folder(filepath.Join(dir, entry.Name()))
		if started, known := life.AttemptID(entry.Name()).Time(); !known || started.After(cutoff) {
			continue
		}
		var result refs.Result
		if data, err := os.ReadFile(e.Path(refs.ResultFile)); err == nil && json.Unmarshal(data, &result) == nil && finished(result.BeadID) {
			old = append(old, e)
		}
	}
	return old
}
