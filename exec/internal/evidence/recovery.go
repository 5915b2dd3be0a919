package evidence

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// RecoverAll finishes the attempts that dead workers left in the pool.
func (st *Store) RecoverAll(ctx context.Context, s *run.Settings) error {
	return st.Workspaces.Abandoned(func(ws *workspace.Workspace) error { return st.recover(ctx, s, ws) })
}

// TakeWorkspace returns a workspace in which nothing is left that needs saving.
func (st *Store) TakeWorkspace(ctx context.Context, s *run.Settings, commit gitstore.OID) (*workspace.Workspace, error) {
	ws, err := st.Workspaces.Take(ctx, s.Config, commit)
	if err != nil || ws.Journal() == nil {
		return ws, err
	}
	if err := st.recover(ctx, s, ws); err != nil {
		ws.Release()
		return nil, err
	}
	return ws, nil
}

// recover saves the work of the attempt that a dead worker left in a workspace, writes its evidence
// and releases its claim.
func (st *Store) recover(ctx context.Context, s *run.Settings, ws *workspace.Workspace) error {
	ctx = context.WithoutCancel(ctx)
	var e entry
	if err := json.Unmarshal(ws.Journal(), &e); err != nil || e.Result.AttemptID == "" {
		return ws.ClearJournal() // cut short by a power failure, and no use to anyone
	}
	if e.Version > refs.Version {
		return fmt.Errorf("%s holds the work of a newer git-ddx (format %d); upgrade git-ddx", ws.Root, e.Version)
	}
	proc.Reap(e.Procs)
	e.endCall(ws)
	// The question goes first, or it would be saved as work in a project that does not ignore its folder.
	box := change.QuestionBox{Root: ws.Root, Attempt: e.Result.AttemptID}
	asked, _ := box.Take() // one that cannot be read is left for the next agent to ask
	e.Result.Question = s.Masker.Mask(asked)
	var result *refs.Result
	landed, err := st.landingOf(e.Result)
	if err == nil {
		result, err = st.recoverEvidence(ctx, s, &Journal{entry: e, workspace: ws}, landed)
	}
	if err != nil {
		if asked != "" {
			err = errors.Join(err, box.Put(asked))
		}
		return fmt.Errorf("cannot save the work that a dead worker left in %s: %w", ws.Root, err)
	}
	died, err := st.deathOf(s, e.Result, landed)
	if err != nil {
		return err
	}
	charged := life.Charged{Attempt: died.Token, USD: e.Result.CostUSD}
	changes := []refs.Change{refs.On(e.Result.BeadID, charged, died)}
	if e.Whole != "" {
		changes = append(changes, refs.On(e.Whole, charged))
	}
	if err := st.Project.Ledger.WriteHere(ctx, changes...); err != nil {
		return fmt.Errorf("cannot release a dead worker's claim on '%s': %w", e.Result.BeadID, err)
	}
	if result != nil && result.Status == refs.NeedsInput {
		st.OnQuestion(ctx, *result)
	}
	return ws.ClearJournal()
}

// deathOf returns the event that ends a dead attempt whose work has been saved.
func (st *Store) deathOf(s *run.Settings, result refs.Result, landed *life.Landing) (life.Died, error) {
	died := life.Died{Token: result.AttemptID, Rules: s.Rules(), Landing: landed, Question: result.Question}
	pin, err := st.Project.Repo.Ref(refs.IterationRef(result.BeadID, result.AttemptID))
	if pin != "" {
		result.ResultRev = pin
		died.Unfinished = KeptOf(result, life.Rework)
		died.Unfinished.CutShort = "its worker died"
		died.LastWords = FolderOf(st.Project.Repo, result.AttemptID).LastWords(s.Masker)
	}
	return died, err
}

// endCall adds to the result what the call that was under way had cost. A command may have reported that
// later than its worker last looked.
func (e *entry) endCall(ws *workspace.Workspace) {
	if e.Call.Billing == config.Metered {
		e.Call.MeteredUSD = cmp.Or(harness.ReportedBelow(ws.AgentTempDir()), e.Call.MeteredUSD)
	}
	e.Result.CostUSD += e.Call.MeteredUSD
	e.Result.UnbilledUSD += e.Call.UnbilledUSD
}

// landingOf returns where an attempt's result landed before its worker died, or nil.
func (st *Store) landingOf(result refs.Result) (*life.Landing, error) {
	claim, err := st.Project.Ledger.Claim(result.BeadID)
	if err != nil || claim.Landing() != nil && claim.Landing().Key == string(result.AttemptID) {
		return claim.Landing(), err
	}
	if p := claim.Request; p != nil && p.Last().Attempt == result.AttemptID { // a revision
		return new(p.Landing()), nil
	}
	tip, err := st.Project.Repo.Ref("refs/heads/" + st.Branch)
	if err != nil || tip == "" {
		return nil, err
	}
	view, err := st.Project.Queue.ViewAt(tip)
	if err != nil {
		return nil, err
	}
	closings := view.Closings(result.BeadID)
	if i := slices.IndexFunc(closings, func(c queue.Closing) bool { return c.Key == string(result.AttemptID) }); i >= 0 {
		return &life.Landing{Key: closings[i].Key, Commit: closings[i].Commit, Branch: st.Branch}, nil
	}
	return nil, nil
}

// recoverEvidence returns the result that it has recorded, or nil if the attempt had done that itself.
func (st *Store) recoverEvidence(ctx context.Context, s *run.Settings, j *Journal, landed *life.Landing) (*refs.Result, error) {
	e := j.read()
	if recorded, err := st.Project.Ledger.Recorded(e.Result.BeadID, e.Result.AttemptID); err != nil || recorded {
		return nil, err
	}
	// The logs may quote from the included files, so those are masked too.
	if err := j.workspace.ReadIncluded(e.Start.Included, s.Masker.Learn); err != nil {
		return nil, err
	}
	ref := refs.IterationRef(e.Result.BeadID, e.Result.AttemptID)
	pin, err := st.Project.Repo.Ref(ref)
	if pin != "" {
		j.Amend(func(r *refs.Result) { r.ResultRev, r.PreserveRef = pin, ref })
	} else if err == nil && e.Unsaved {
		_, err = st.Save(ctx, s, j, change.Account{Body: "Unfinished: the worker died while the agent was running."}, nil)
	}
	if err != nil {
		return nil, err
	}
	result, phase := j.Result(), e.Activity.Phase
	result.Status, result.Fault, result.Detail = refs.ExecutionFailed, refs.FaultInterrupted, "the worker died while "+string(phase)
	var landedPin gitstore.OID
	switch {
	case landed != nil && landed.Proposed:
		result.Status, result.Fault, result.Detail = refs.AwaitingReview, "", "waits for the branch "+landed.Branch+" to be merged"
	case landed != nil:
		result.Status, result.Fault, result.Detail = refs.Success, "", "landed on "+landed.Branch
		result.ResultRev, result.PreserveRef, landedPin = landed.Commit, "", pin
	case result.Question != "":
		result.Status, result.Fault, result.Detail = refs.NeedsInput, "", "asks: "+result.Question
	case result.PreserveRef != "":
		st.Notices.Event(fmt.Sprintf("a worker died during %s; its work is kept at %s", result.BeadID, result.PreserveRef))
	}
	result.CostUnknown = result.CostUnknown || phase == run.Implementing || phase == run.Reviewing
	return &result, st.Record(ctx, s, FolderOf(st.Project.Repo, result.AttemptID), result, landedPin)
}
