package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Undone is what [Undo] did.
type Undone struct {
	BeadID bead.ID `json:"bead_id"`
	// Landing is the commit that was reverted, and Revert the one that did so.
	Landing gitstore.OID `json:"landing"`
	Revert  gitstore.OID `json:"revert"`
	// BuiltOn lists the closed beads that depend on this one or that it is part of, and Parts its own
	// closed children. They stay as they are.
	BuiltOn []bead.ID `json:"built_on"`
	Parts   []bead.ID `json:"parts"`
}

// Undo reverts the landing of the bead that a user means by typed, and blocks the bead.
func Undo(ctx context.Context, p run.Project, typed, reason string, observer run.Observer) (Undone, error) {
	w, err := open(ctx, p, run.Options{}, observer)
	if err != nil {
		return Undone{}, err
	}
	view, err := w.Project.Queue.View()
	if err != nil {
		return Undone{}, err
	}
	item, err := view.Find(typed)
	if err != nil {
		return Undone{}, err
	}
	links, err := view.LinksTo(item.ID)
	if err != nil {
		return Undone{}, err
	}
	undone := Undone{BeadID: item.ID, BuiltOn: []bead.ID{}, Parts: []bead.ID{}}
	for _, link := range links {
		switch {
		case link.State != queue.Closed:
		case link.Relation == bead.Blocks:
			undone.BuiltOn = append(undone.BuiltOn, link.ID)
		case link.Relation == bead.ParentChild:
			undone.Parts = append(undone.Parts, link.ID)
		}
	}
	b, err := view.Load(item.ID)
	if err != nil {
		return Undone{}, err
	}
	if parent, err := view.Item(b.Parent()); err == nil && parent.State == queue.Closed {
		undone.BuiltOn = append(undone.BuiltOn, parent.ID)
	}
	undone.Landing, undone.Revert, err = w.Base.Undo(ctx, w.Settings.Current(), item.ID, reason)
	return undone, err
}
