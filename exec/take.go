package exec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/worker"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Taken is a bead that a person has taken over.
type Taken struct {
	BeadID bead.ID `json:"bead_id"`
	Title  string  `json:"title"`
	// Worktree is the person's own, on Branch.
	Worktree string `json:"worktree"`
	Branch   string `json:"branch"`
	// Applied is the attempt whose result is in it, uncommitted, or "". Conflicts are the files in which that has markers.
	Applied   life.AttemptID `json:"applied"`
	Conflicts []string       `json:"conflicts"`
	// Findings, Setback, Account and Question are what the next attempt would have been told.
	Findings []life.Finding `json:"findings"`
	Setback  string         `json:"setback"`
	Account  string         `json:"account"`
	Question string         `json:"question"`
}

// Take stops any attempt at a bead, claims it for the user, and makes them a worktree with its last
// result. The default dir is beside the checkout, where no tool finds the checkout's files above it.
func Take(ctx context.Context, p run.Project, typed, dir string, observer run.Observer) (Taken, error) {
	w, err := open(ctx, p, run.Options{}, observer)
	if err != nil {
		return Taken{}, err
	}
	item, err := findOpen(ctx, p, typed)
	if err != nil {
		return Taken{}, err
	}
	if dir == "" {
		dir = p.Repo.Root + "-" + item.ID.Encode()
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return Taken{}, err
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !errors.Is(err, os.ErrNotExist) {
		return Taken{}, hint.With(fmt.Errorf("%s exists already", dir), "work in it, remove it with 'git worktree remove', or name another folder")
	}
	claim, err := seize(ctx, w, item)
	if err != nil {
		return Taken{}, err
	}
	taken := Taken{
		BeadID: item.ID, Title: item.Title, Worktree: dir, Conflicts: []string{},
		Findings: append([]life.Finding{}, claim.Context.Findings...), Setback: claim.Retry.Setback, Account: claim.Context.Account, Question: claim.Context.Question,
	}
	tip, _, err := w.Look(ctx)
	if err != nil {
		return taken, err
	}
	if taken.Branch, err = p.Repo.AddUsersWorktree(ctx, dir, "take/"+item.ID.Encode(), tip.Commit); err != nil {
		return taken, err
	}
	if err := taken.apply(ctx, w, claim.Kept); err != nil {
		return taken, err
	}
	makeRunnable(ctx, w, dir)
	return taken, nil
}

// seize gives the user the claim, and returns it as the last attempt left it.
func seize(ctx context.Context, w *worker.Worker, item *queue.Item) (refs.Claim, error) {
	p := w.Project
	who, err := p.Repo.Identity()
	if err != nil {
		return refs.Claim{}, err
	}
	stopped, err := halt(ctx, p, item, "taken over by "+who.Name, w.Notices.Event)
	if err != nil {
		return refs.Claim{}, err
	}
	if _, err := w.Begin(ctx); err != nil { // a dead worker's work is the last result too
		return refs.Claim{}, err
	}
	stillHeld := stopped.Holder != nil && !stopped.Ended
	if stillHeld {
		w.Notices.Event(fmt.Sprintf("%s stops when it next renews its claim, and keeps its unfinished work there", stopped.Holder))
	}
	var claim refs.Claim
	err = retry.Races().Do(ctx, retry.On(life.ErrChanged), func() (err error) {
		if err = p.Ledger.Send(ctx, item.ID, life.Unclaimed{By: who, Force: stillHeld}); err != nil {
			return err
		}
		if claim, err = p.Ledger.Claim(item.ID); err == nil {
			claim, err = p.Ledger.ClaimInPerson(ctx, item.ID, claim.Rev)
		}
		return err
	})
	if errors.As(err, new(*life.HeldError)) {
		err = hint.With(err, "run 'git ddx bead unclaim --force %s' to take it from them", item.ID)
	}
	if err == nil && stopped.Holder != nil { // so that unclaiming it gives it back to the loop
		err = p.Ledger.Send(ctx, item.ID, life.Unblocked{})
	}
	if err != nil {
		return claim, fmt.Errorf("cannot take '%s': %w", item.ID, err)
	}
	return claim, nil
}

func (t *Taken) apply(ctx context.Context, w *worker.Worker, kept *life.Kept) error {
	repo := w.Project.Repo
	if kept == nil {
		return nil
	}
	if !w.Project.Ledger.Has(kept.Commit) {
		w.Notices.Event("the last result is in another clone, which has not synced, so the worktree starts without it")
		return nil
	}
	work, err := change.KeptWork(repo, kept, t.BeadID)
	if err != nil {
		return err
	}
	t.Applied = kept.Attempt
	err = repo.ApplyForUser(ctx, t.Worktree, work)
	if conflict, ok := errors.AsType[*gitstore.ConflictError](err); ok {
		t.Conflicts, err = conflict.Paths, nil
	}
	return err
}
