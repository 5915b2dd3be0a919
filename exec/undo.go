package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Undoing says which landings to take back.
type Undoing struct {
	// Beads are as the user typed them. Since, unless it is the zero time, adds all that the loop has landed since then.
	Beads []string
	Since time.Time
	// WithDependents adds the closed beads that were built on those, and their parts.
	WithDependents bool
	Reason         string
	// Confirm is shown the plan, and says whether to carry it out.
	Confirm func(Undone) (bool, error)
}

// Undone is what [Undo] did, or would do. Its own bead is the first that was named, or else the newest.
type Undone struct {
	land.Revert
	// Reverts has every landing, newest first.
	Reverts []land.Revert `json:"reverts"`
	// BuiltOn lists the closed beads that depend on those or that they are part of, and Parts their own
	// closed children. They stay as they are.
	BuiltOn []bead.ID `json:"built_on"`
	Parts   []bead.ID `json:"parts"`
	// Branch and PullRequest are set if the reverts wait to be merged.
	Branch      string `json:"branch,omitempty"`
	PullRequest string `json:"pull_request,omitempty"`
}

// Undo reverts landings and blocks their beads, provided that the branch then passes its checks.
func Undo(ctx context.Context, p run.Project, u Undoing, observer run.Observer) (Undone, error) {
	w, err := open(ctx, p, run.Options{}, observer)
	if err != nil {
		return Undone{}, err
	}
	tip, _, err := w.Base.Refresh(ctx, land.Refresh{Purpose: land.ToRead, Settings: w.Settings.Current()})
	if err != nil {
		return Undone{}, err
	}
	view, err := p.Queue.ViewAt(tip.Commit)
	if err != nil {
		return Undone{}, err
	}
	undone, err := planUndo(p.Repo, view, w.Base.Branch, u)
	if err != nil {
		return undone, err
	}
	if confirmed, err := u.Confirm(undone); err != nil || !confirmed {
		return undone, err
	}
	if err := w.Start(ctx); err != nil {
		return undone, err
	}
	defer w.Stop()
	if undone.Branch, err = w.Base.Undo(ctx, undone.Reverts, u.Reason); err != nil {
		return undone, err
	}
	undone.Revert = undone.Reverts[slices.IndexFunc(undone.Reverts, func(r land.Revert) bool { return r.BeadID == undone.BeadID })]
	if undone.Branch != "" {
		undone.PullRequest = w.Requests.OpenUndoing(ctx, undone.Branch, undone.Reverts, u.Reason)
	}
	return undone, nil
}

func planUndo(repo *gitstore.Repo, view *queue.View, branch string, u Undoing) (Undone, error) {
	items, err := chosenForUndo(view, u)
	if err != nil {
		return Undone{}, err
	}
	plan := Undone{BuiltOn: []bead.ID{}, Parts: []bead.ID{}}
	chosen := func(id bead.ID) bool {
		return slices.ContainsFunc(items, func(item *queue.Item) bool { return item.ID == id })
	}
	for i := 0; i < len(items); i++ {
		revert, err := revertOf(repo, items[i], branch)
		if err != nil {
			return plan, err
		}
		plan.Reverts = append(plan.Reverts, revert)
		builtOn, parts, err := closedAround(view, items[i])
		if err != nil {
			return plan, err
		}
		for _, other := range slices.Concat(builtOn, parts) {
			switch {
			case chosen(other.ID) || slices.Contains(plan.BuiltOn, other.ID):
			case u.WithDependents && other.Closing != nil && other.ID != items[i].Parent():
				items = append(items, other)
			case slices.Contains(parts, other):
				plan.Parts = append(plan.Parts, other.ID)
			default:
				plan.BuiltOn = append(plan.BuiltOn, other.ID)
			}
		}
	}
	plan.BuiltOn = slices.DeleteFunc(plan.BuiltOn, chosen)
	plan.Revert = plan.Reverts[0]
	slices.SortStableFunc(plan.Reverts, func(a, b land.Revert) int {
		if later, _ := repo.Contains(a.Landing, b.Landing); later { // both are on the branch, which has been read
			return -1
		}
		return 1
	})
	if len(u.Beads) == 0 {
		plan.Revert = plan.Reverts[0]
	}
	return plan, nil
}

// chosenForUndo returns the beads that were named, and then those that the loop has landed in the time given.
func chosenForUndo(view *queue.View, u Undoing) (items []*queue.Item, err error) {
	add := func(item *queue.Item) {
		if !slices.ContainsFunc(items, func(other *queue.Item) bool { return other.ID == item.ID }) {
			items = append(items, item)
		}
	}
	for _, typed := range u.Beads {
		item, err := view.Find(typed)
		if err != nil {
			return nil, err
		}
		add(item)
	}
	if u.Since.IsZero() {
		return items, nil
	}
	all, err := view.Items()
	for _, item := range all {
		if c := item.Closing; c != nil && !c.Time.Before(u.Since.Truncate(time.Second)) {
			if _, byAttempt := life.AttemptID(c.Key).Time(); byAttempt {
				add(item)
			}
		}
	}
	if err == nil && len(items) == 0 {
		err = hint.With(errors.New("nothing has landed in that time"), "run 'git ddx log' to see the landings")
	}
	return items, err
}

func revertOf(repo *gitstore.Repo, item *queue.Item, branch string) (land.Revert, error) {
	switch {
	case item.State != queue.Closed:
		return land.Revert{}, hint.With(fmt.Errorf("'%s' has no landing on '%s' to undo: it is %s", item.ID, branch, item.State), "run 'git ddx bead show %s'", item.ID)
	case item.Closing == nil:
		return land.Revert{}, hint.With(fmt.Errorf("'%s' was closed by hand, and not by a commit", item.ID), "run 'git ddx bead reopen %s'", item.ID)
	}
	commit, err := repo.ReadCommit(item.Closing.Commit)
	if closes := queue.Closes(commit.Message); err == nil && len(closes) > 1 {
		err = hint.With(fmt.Errorf("the commit %s closes %d beads", commit.ID.Short(), len(closes)), "run 'git revert %s' to undo them all", commit.ID.Short())
	}
	return land.Revert{BeadID: item.ID, Title: item.Title, Landing: commit.ID}, err
}

// closedAround returns the closed beads that depend on one or that it is part of, and its closed children.
func closedAround(view *queue.View, item *queue.Item) (builtOn, parts []*queue.Item, err error) {
	links, err := view.LinksTo(item.ID)
	for _, link := range links {
		switch other, err := view.Item(link.ID); {
		case err != nil || other.State != queue.Closed:
		case link.Relation == bead.Blocks:
			builtOn = append(builtOn, other)
		case link.Relation == bead.ParentChild:
			parts = append(parts, other)
		}
	}
	if parent, err := view.Item(item.Parent()); err == nil && parent.State == queue.Closed {
		builtOn = append(builtOn, parent)
	}
	return builtOn, parts, err
}
