package exec

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// The loop folds closed beads once there are this many of them, or of their refs, and spares the
// latest few so that other clones can still fetch their logs.
const (
	piledUpBeads = 150
	piledUpRefs  = 400
	spareBeads   = 25
)

// Collected is what [GC] did, or would do.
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

// GC folds closed beads' records into the archive, here and on the remote, drops their logs and kept
// results once those are older than the retention, and trims the pool to one worktree. It never
// touches what belongs to an open bead. A dry run changes nothing but this clone's copy of the remote.
func GC(ctx context.Context, p Project, dryRun bool, observer Observer) (Collected, error) {
	w, err := newWorker(ctx, p, Options{}, observer)
	if err != nil {
		return Collected{}, err
	}
	collected, err := w.collect(ctx, 0, dryRun)
	if err != nil {
		return collected, err
	}
	trimmed, err := w.pool.Trim(1, dryRun)
	if collected.Worktrees = len(trimmed); err != nil || dryRun {
		return collected, err
	}
	return collected, w.Ledger.ForgetDeadWorkers()
}

func (w *worker) foldIfPiledUp(ctx context.Context) error {
	finished, err := w.finished()
	if err != nil {
		return err
	}
	beads, count, err := w.Ledger.Foldable(finished)
	if err != nil || beads < piledUpBeads && count < piledUpRefs {
		return err
	}
	_, err = w.collect(ctx, spareBeads, false)
	return err
}

func (w *worker) collect(ctx context.Context, spare int, dryRun bool) (Collected, error) {
	unlock, err := w.Repo.Lock(ctx, "gc")
	if err != nil {
		return Collected{}, err
	}
	defer unlock()
	for races := 0; ; races++ {
		collected, err := w.collectOnce(ctx, spare, dryRun)
		if !errors.Is(err, gitstore.ErrMoved) || races == 4 {
			return collected, err
		}
		if err := refs.Backoff(ctx, races+3); err != nil {
			return collected, err
		}
	}
}

func (w *worker) collectOnce(ctx context.Context, spare int, dryRun bool) (Collected, error) {
	if err := w.Ledger.FetchAll(ctx); err != nil {
		return Collected{}, err
	}
	finished, err := w.finished()
	if err != nil {
		return Collected{}, err
	}
	cutoff := time.Now().Add(-time.Duration(w.settings.Load().Retention))
	plan, err := w.Ledger.PlanFolding(finished, spare, cutoff)
	if err != nil {
		return Collected{}, err
	}
	old := w.oldEvidence(finished, cutoff)
	collected := Collected{
		DryRun: dryRun, Beads: len(plan.Beads), Attempts: len(plan.Results),
		LocalRefs: plan.LocalRefs(), RemoteRefs: plan.RemoteRefs(), Iterations: plan.Expired, Logs: len(old),
	}
	if dryRun {
		return collected, nil
	}
	for _, result := range plan.Results {
		if result.StartedAt.After(cutoff) {
			if err := w.copyEvidence(result); err != nil {
				return collected, err
			}
		}
	}
	if err := plan.Apply(ctx); err != nil {
		return collected, err
	}
	for _, e := range old {
		err = errors.Join(err, os.RemoveAll(string(e)))
	}
	return collected, err
}

// finished tells the beads that are closed or deleted both on the base and in the working tree and,
// if landings are pushed, on the upstream: anywhere else, somebody may still need their records.
func (w *worker) finished() (func(bead.ID) bool, error) {
	local, err := w.base.Local()
	if err != nil {
		return nil, err
	}
	tips := []gitstore.OID{local}
	if upstream := w.base.Upstream; upstream != nil && w.settings.Load().Land != config.LandLocal {
		if tip, err := w.Repo.Ref(upstream.Tracking); err != nil {
			return nil, err
		} else if tip != "" && tip != local {
			tips = append(tips, tip)
		}
	}
	here, err := w.Queue.View()
	views := []*queue.View{here}
	for _, tip := range tips {
		view, viewErr := w.Queue.ViewAt(tip)
		views, err = append(views, view), errors.Join(err, viewErr)
	}
	return func(id bead.ID) bool {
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
func (w *worker) oldEvidence(finished func(bead.ID) bool, cutoff time.Time) (old []evidence) {
	dir := filepath.Join(w.Repo.Root, config.ExecutionsDir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		e := evidence(filepath.Join(dir, entry.Name()))
		if started, known := refs.AttemptID(entry.Name()).Time(); !known || started.After(cutoff) {
			continue
		}
		var result refs.Result
		if data, err := os.ReadFile(e.path(refs.ResultFile)); err == nil && json.Unmarshal(data, &result) == nil && finished(result.BeadID) {
			old = append(old, e)
		}
	}
	return old
}

// copyEvidence keeps the logs of another clone's attempt here, since the archive will not.
func (w *worker) copyEvidence(result refs.Result) error {
	if _, err := os.Stat(evidenceOf(w.Repo, result.AttemptID).path(refs.ResultFile)); err == nil {
		return nil
	}
	e, err := openEvidence(w.Repo, result.AttemptID)
	if err != nil {
		return err
	}
	for _, file := range append(logFiles(), refs.ReviewFile, refs.ResultFile) {
		content, err := w.Ledger.Evidence(result.BeadID, result.AttemptID, file)
		if err == nil {
			err = e.write(file, string(content))
		}
		if err != nil && !errors.Is(err, gitstore.ErrMissing) {
			return err
		}
	}
	return nil
}
