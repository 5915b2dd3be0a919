package exec

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/pool"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// journalEvery is how often an agent's cost alone is written down.
const journalEvery = 500 * time.Millisecond

// journal is what a running attempt keeps beside its worktree: enough for another process to show
// what it is doing and, if it dies, to save its work and write its evidence.
type journal struct {
	Version  int         `json:"version"`
	Activity Activity    `json:"activity"`
	Result   refs.Result `json:"result"`
	Start    pool.Start  `json:"start"`
	// Unsaved is set while the worktree may hold work that no ref does.
	Unsaved bool `json:"unsaved"`
	// Procs identifies the worker's child processes.
	Procs string `json:"procs"`
}

func (a *attempt) enter(phase Phase) {
	a.update(func(now *Activity) { now.Phase, now.Doing = phase, "" })
}

func (a *attempt) doing(what string) { a.update(func(now *Activity) { now.Doing = what }) }

// update changes what the attempt is shown to be doing.
func (a *attempt) update(change func(*Activity)) {
	a.mu.Lock()
	before := a.journal.Activity
	change(&a.journal.Activity)
	now := a.journal.Activity
	// implement writes the journal itself, because there a failure matters.
	// A new step is written at once: it may be the last news for minutes.
	due := now.Phase != before.Phase && now.Phase != Implementing || now.Doing != before.Doing && now.Doing != "" || time.Since(a.journaled) > journalEvery
	a.mu.Unlock()
	a.observer.Active(now)
	if due && a.slot != nil {
		_ = a.writeJournal()
	}
}

func (a *attempt) writeJournal() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	data, err := json.Marshal(a.journal)
	if err != nil {
		return err
	}
	a.journaled = time.Now()
	return a.slot.WriteJournal(data)
}

// save snapshots a worktree and, if it differs from the base, pins it and names it in the result.
func (w *worker) save(ctx context.Context, slot *pool.Slot, j *journal, summary string) (pool.Snapshot, error) {
	snapshot, err := slot.Snapshot(ctx, j.Start)
	if err != nil {
		return snapshot, err
	}
	if snapshot.SubmodulePatch != "" {
		e, err := openEvidence(w.Repo, j.Result.AttemptID)
		if err := cmp.Or(err, e.write(refs.SubmodulesFile, snapshot.SubmodulePatch+"\n")); err != nil {
			return snapshot, err
		}
	}
	base, err := w.Repo.ReadCommit(j.Start.Base)
	if err != nil {
		return snapshot, err
	}
	if result := &j.Result; snapshot.Tree != base.Tree {
		// It says "Closes:", so that merging it by hand closes the bead.
		message := withTrailers(w.masker.Mask(commitMessage(result.BeadID, result.Title, summary, snapshot.Messages)), result.BeadID, "")
		commit, err := w.Repo.WriteCommit(snapshot.Tree, message, base.ID)
		if err != nil {
			return snapshot, err
		}
		ref, err := w.Ledger.Pin(result.BeadID, result.AttemptID, commit)
		if err != nil {
			return snapshot, err
		}
		result.ResultRev, result.PreserveRef = commit, ref
	}
	j.Unsaved = false
	return snapshot, nil
}

// salvage finishes the attempt that a dead worker left in a worktree.
func (w *worker) salvage(ctx context.Context, slot *pool.Slot) error {
	ctx = context.WithoutCancel(ctx)
	var j journal
	if err := json.Unmarshal(slot.Journal(), &j); err != nil || j.Result.AttemptID == "" {
		return slot.ClearJournal() // cut short by a power failure, and no use to anyone
	}
	if j.Version > refs.Version {
		return fmt.Errorf("%s holds the work of a newer git-ddx (format %d); upgrade git-ddx", slot.Root, j.Version)
	}
	proc.Reap(j.Procs)
	landed, err := w.landingOf(j.Result)
	if err == nil {
		err = w.salvageEvidence(ctx, slot, &j, landed)
	}
	if err != nil {
		return fmt.Errorf("cannot save the work that a dead worker left in %s: %w", slot.Root, err)
	}
	_, err = w.Ledger.UpdateHere(ctx, j.Result.BeadID, func(c *refs.Claim) error {
		if c.Holder == nil || c.Holder.Token != j.Result.AttemptID {
			return refs.ErrUnchanged
		}
		if c.Holder = nil; landed != nil {
			c.Progress = refs.Progress{Landed: landed}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return slot.ClearJournal()
}

// landingOf returns where an attempt's result landed before its worker died, or nil.
func (w *worker) landingOf(result refs.Result) (*refs.Landed, error) {
	claim, err := w.Ledger.Claim(result.BeadID)
	if err != nil || claim.Landed != nil && claim.Landed.Key == string(result.AttemptID) {
		return claim.Landed, err
	}
	tip, err := w.base.Local()
	if err != nil {
		return nil, err
	}
	view, err := w.Queue.ViewAt(tip)
	if err != nil {
		return nil, err
	}
	closings := view.Closings(result.BeadID)
	if i := slices.IndexFunc(closings, func(c queue.Closing) bool { return c.Key == string(result.AttemptID) }); i >= 0 {
		return &refs.Landed{Key: closings[i].Key, Commit: closings[i].Commit, Branch: w.base.Branch}, nil
	}
	return nil, nil
}

func (w *worker) salvageEvidence(ctx context.Context, slot *pool.Slot, j *journal, landed *refs.Landed) error {
	result := &j.Result
	if recorded, err := w.Ledger.Recorded(result.BeadID, result.AttemptID); err != nil || recorded {
		return err
	}
	// The files that the logs may quote from are the ones to mask.
	if err := slot.ReadIncluded(j.Start.Included, w.masker.Learn); err != nil {
		return err
	}
	ref := refs.IterationRef(result.BeadID, result.AttemptID)
	pin, err := w.Repo.Ref(ref)
	if pin != "" {
		result.ResultRev, result.PreserveRef = pin, ref
	} else if err == nil && j.Unsaved {
		_, err = w.save(ctx, slot, j, "Unfinished: the worker died while the agent was running.")
	}
	if err != nil {
		return err
	}
	result.Status, result.Fault, result.Detail = refs.ExecutionFailed, refs.FaultInterrupted, "the worker died while "+string(j.Activity.Phase)
	var landedPin gitstore.OID
	switch {
	case landed != nil && landed.Proposed:
		result.Status, result.Fault, result.Detail = refs.AwaitingReview, "", "waits for the branch "+landed.Branch+" to be merged"
	case landed != nil:
		result.Status, result.Fault, result.Detail = refs.Success, "", "landed on "+landed.Branch
		result.ResultRev, result.PreserveRef, landedPin = landed.Commit, "", pin
	case result.PreserveRef != "":
		w.notice(fmt.Sprintf("a worker died during %s; its work is kept at %s", result.BeadID, result.PreserveRef))
	}
	if result.UnbilledUSD == 0 {
		result.CostUSD = max(result.CostUSD, j.Activity.CostUSD)
	}
	result.CostUnknown = result.CostUnknown || j.Activity.Phase == Implementing || j.Activity.Phase == Reviewing
	e, err := openEvidence(w.Repo, result.AttemptID)
	return errors.Join(err, w.record(ctx, w.settings.Load(), e, *result, landedPin))
}

// Running returns what this clone's live attempts are doing, oldest first.
func Running(p Project) []Activity {
	var running []Activity
	for _, data := range pool.Journals(p.Repo) {
		var j journal
		if json.Unmarshal(data, &j) != nil {
			continue
		}
		if claim, err := p.Ledger.Claim(j.Result.BeadID); err == nil && claim.Live && claim.Holder.Token == j.Result.AttemptID {
			running = append(running, j.Activity)
		}
	}
	slices.SortFunc(running, func(a, b Activity) int { return a.StartedAt.Compare(b.StartedAt) })
	return running
}
