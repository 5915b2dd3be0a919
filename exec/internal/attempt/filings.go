package attempt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func (a *Attempt) origin() *change.Origin {
	origin := &change.Origin{Bead: a.plan.Bead, Attempt: a.id, Mask: a.settings.Masker.Mask}
	origin.Propose = a.settings.Config.FollowUps == config.FollowUpsPropose
	if split := a.plan.Claim.Context.Split; split != nil {
		origin.Splits = split.Times
	}
	return origin
}

// readFilings finds what a snapshot does to beads, and returns all of its changes.
func (a *Attempt) readFilings(snapshot gitstore.OID) (changes []gitstore.Change, err error) {
	if changes, err = change.ChangesIn(a.runner.Project.Repo, snapshot); err == nil {
		a.filings, err = change.ReadFilings(a.runner.Project.Repo, changes, a.plan.Bead.ID)
	}
	return changes, err
}

// split ends the attempt if its implementer has filed children, or made the bead wait for another.
func (a *Attempt) split() error {
	if len(a.filings.Filings) == 0 {
		return nil
	}
	view, err := a.runner.Project.Queue.ViewAt(a.tip.Commit)
	if err != nil {
		return err
	}
	children, prerequisites := a.filings.Children(), slices.DeleteFunc(a.filings.Prerequisites(), func(id bead.ID) bool {
		item, err := view.Item(id)
		return err == nil && item.State == queue.Closed
	})
	var said []string
	if len(children) > 0 {
		said = append(said, "split into "+listIDs(children))
	}
	if len(prerequisites) > 0 {
		said = append(said, "waits for "+listIDs(prerequisites))
	}
	if len(said) == 0 {
		return nil
	}
	result := a.journal.Result()
	a.parts = &life.Parts{
		Beads: slices.Concat(children, prerequisites), Confirm: len(children) > 0,
		Attempt: cmp.Or(result.Resumed, a.id), Harness: result.Harness, Model: result.Model, Power: result.Power,
	}
	return run.BeadFailure(refs.Split, "", "%s", strings.Join(said, ", and "))
}

func listIDs(ids []bead.ID) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = string(id)
	}
	return strings.Join(names, ", ")
}

// goesWithResult reports whether the filings have landed with the result, or may still. So may those
// of an implementer that will carry on after a fault.
func (a *Attempt) goesWithResult(failed *run.Failure) bool {
	switch {
	case failed == nil:
		return a.kept != nil
	case failed.Fault != "":
		return !failed.ByPerson()
	case failed.Status == refs.NeedsInput:
		return a.kept != nil
	case failed.Status == refs.ReviewFailed:
		return a.journal.Result().Review == nil
	}
	return failed.Status == refs.AwaitingReview || failed.Status == refs.LandConflict
}

// file puts the implementer's beads and comments on the base, apart from its work. It returns the new
// beads, and the failure that stands: a split whose parts cannot be filed is none yet.
func (a *Attempt) file(ctx context.Context, failed *run.Failure) ([]bead.ID, *run.Failure) {
	if len(a.filings.Filings) == 0 || a.goesWithResult(failed) {
		return nil, failed
	}
	repo, sound := a.runner.Project.Repo, a.filings
	sound.Filings = slices.DeleteFunc(slices.Clone(sound.Filings), func(f change.Filing) bool {
		problems, err := change.Problems(repo, []gitstore.Change{f.Change}, change.Limits{MayEditDDx: true, Leaks: a.settings.Masker.Leaks})
		return err != nil || len(problems) > 0
	})
	isSplit := failed != nil && failed.Status == refs.Split
	_, err := a.runner.Base.Amend(ctx, a.settings, func(tip gitstore.Commit) (gitstore.OID, string, error) {
		tree, err := sound.Onto(repo, tip.Tree, !isSplit)
		return tree, fmt.Sprintf("chore(ddx): file beads and comments from %s", a.plan.Bead.ID), err
	})
	switch {
	case err != nil && isSplit:
		a.parts = nil
		return nil, run.Classify(ctx, fmt.Errorf("cannot file the beads that it was split into: %w", err))
	case err != nil:
		a.runner.Notices.Event(fmt.Sprintf("what the agent filed for %s is only in %s: %v", a.plan.Bead.ID, a.journal.Result().PreserveRef, err))
		return nil, failed
	}
	for _, kept := range []*life.Kept{a.kept, a.handover.unfinished} {
		if kept != nil {
			kept.Filed = true
		}
	}
	if isSplit && a.filings.Others == 0 {
		a.kept = nil
	}
	var filed []bead.ID
	for _, b := range sound.New() {
		filed = append(filed, b.ID)
	}
	return filed, failed
}
