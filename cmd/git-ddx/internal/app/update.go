package app

import (
	"context"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Edit is a change to one bead, as the user typed it.
type Edit struct {
	// Fields holds the new value of each field. Empty text clears a field.
	Fields map[bead.Key]string
	// Labels, if not nil, replaces the labels, before AddLabels and RemoveLabels apply.
	Labels                  *[]string
	AddLabels, RemoveLabels []string
	// Parent, if not nil, names the new parent. Empty text leaves the bead without one.
	Parent *string
	// Claim or Unclaim is done as well. Force lets Unclaim release somebody else's claim.
	Claim, Unclaim, Force bool
}

// Empty reports whether the edit changes nothing.
func (e Edit) Empty() bool {
	return len(e.Fields)+len(e.AddLabels)+len(e.RemoveLabels) == 0 && e.Labels == nil && e.Parent == nil && !e.Claim && !e.Unclaim
}

// Update checks a whole edit and then makes it.
func (t Tracker) Update(ctx context.Context, id bead.ID, edit Edit) error {
	update, err := t.parseEdit(edit)
	if err != nil {
		return err
	}
	// The claim comes first: whoever loses a race for it must not go on to change the bead.
	if edit.Claim {
		err = t.Claim(ctx, id)
	} else if edit.Unclaim {
		err = t.Unclaim(ctx, id, edit.Force)
	}
	if err != nil {
		return err
	}
	return t.Apply(ctx, id, update)
}

// Apply makes a change that is already parsed, such as that of an edited form.
func (t Tracker) Apply(ctx context.Context, id bead.ID, update queue.Update) error {
	return t.warnUnshared(t.Project.Queue.Update(ctx, id, update))
}

func (t Tracker) parseEdit(edit Edit) (queue.Update, error) {
	if edit.Empty() {
		return queue.Update{}, Usagef("nothing to change")
	}
	update := queue.Update{Labels: edit.Labels, AddLabels: edit.AddLabels, RemoveLabels: edit.RemoveLabels}
	for key, text := range edit.Fields {
		if err := update.Assign(key, text); err != nil {
			return update, UsageError{err}
		}
	}
	if edit.Parent != nil {
		parent, err := t.ResolveOptional(*edit.Parent)
		if err != nil {
			return update, err
		}
		update.Parent = &parent
	}
	return update, nil
}

// Link makes a bead depend on the beads that the user names, and returns the type of the new edges.
func (t Tracker) Link(ctx context.Context, id bead.ID, edgeType string, dependencies ...string) (bead.Relation, error) {
	on, err := t.Resolve(dependencies...)
	if err != nil {
		return "", err
	}
	relation := bead.ParseRelation(edgeType)
	if relation == "" {
		return "", Usagef("--type is empty")
	}
	return relation, t.Project.Queue.Link(ctx, id, relation, on...)
}
