package app

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	// AddNeeds names beads that must close first, and RemoveNeeds has the whole IDs of those that no longer must.
	AddNeeds, RemoveNeeds []string
	// Was has fields, the parent among them, as the user saw them. If one has been changed since, the error is
	// a *ClashError.
	Was map[bead.Key]string
	// Claim or Unclaim is done as well. Force lets Unclaim release somebody else's claim.
	Claim, Unclaim, Force bool
}

// Empty reports whether the edit changes nothing.
func (e Edit) Empty() bool {
	return len(e.Fields)+len(e.AddLabels)+len(e.RemoveLabels)+len(e.AddNeeds)+len(e.RemoveNeeds) == 0 &&
		e.Labels == nil && e.Parent == nil && !e.Claim && !e.Unclaim
}

// FieldText returns a field, or the parent, as a person would type it.
func FieldText(b *bead.Bead, key bead.Key) string {
	switch key {
	case bead.KeyPriority:
		return fmt.Sprint(int(b.Priority))
	case bead.KeyParent:
		return string(b.Parent())
	}
	return b.Text(key)
}

// ClashError refuses an edit of fields that somebody else has changed meanwhile.
type ClashError struct{ Now map[bead.Key]string }

func (e *ClashError) Error() string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(e.Now)) {
		parts = append(parts, fmt.Sprintf("the %s was changed meanwhile, to:\n%.2000s",
			strings.ReplaceAll(string(key), "_", " "), e.Now[key]))
	}
	return strings.Join(parts, "\n\n")
}

// clash ignores white space, which a form does not keep as it was.
func (e Edit) clash(b *bead.Bead) error {
	same := func(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }
	changed := map[bead.Key]string{}
	for key, was := range e.Was {
		mine, isField := e.Fields[key]
		if now := FieldText(b, key); !same(now, was) && (!isField || !same(now, mine)) {
			changed[key] = now
		}
	}
	if len(changed) > 0 {
		return &ClashError{changed}
	}
	return nil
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
	update := queue.Update{
		Labels: edit.Labels, AddLabels: edit.AddLabels, RemoveLabels: edit.RemoveLabels, Provided: edit.clash,
	}
	var err error
	if update.AddNeeds, err = t.Resolve(edit.AddNeeds...); err != nil {
		return update, err
	}
	for _, id := range edit.RemoveNeeds {
		update.RemoveNeeds = append(update.RemoveNeeds, bead.ID(id))
	}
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
