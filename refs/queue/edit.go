package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// edit appends to each bead the change that decide returns for it, all or none. The view is made
// under the lock, so that what decide sees still holds when the change is written.
func (q *Queue) edit(ctx context.Context, ids []bead.ID, decide func(*View, *bead.Bead) (bead.Change, error)) error {
	return q.editSharing(ctx, ids, nil, decide)
}

// steer is [Queue.edit] for what a person says to the workers. For a bead that the remote has, that goes
// there at once, and leaves the checkout alone. The error may match refs.ErrUnshared.
func (q *Queue) steer(ctx context.Context, ids []bead.ID, decide func(*View, *bead.Bead) (bead.Change, error)) error {
	if err := q.editSharing(ctx, ids, q.published(), decide); err != nil {
		return err
	}
	return q.ledger.SharePending(ctx)
}

func (q *Queue) editSharing(ctx context.Context, ids []bead.ID, shared func(bead.ID) bool, decide func(*View, *bead.Bead) (bead.Change, error)) error {
	layers, _, err := q.layers()
	if err != nil {
		return err
	}
	author := q.author()
	return q.dir.EditBehind(ctx, layers.Incoming, shared, func(batch *bead.Batch) error {
		v, err := q.View()
		if err != nil {
			return err
		}
		for _, id := range ids {
			b, err := batch.Load(id)
			if err != nil {
				return err
			}
			c, err := decide(v, b)
			if err != nil {
				return err
			}
			c.By = author
			if err := batch.Change(id, c); err != nil {
				return err
			}
			if err := newEdgeChecker(batch).check(id, c.Add.Edges()); err != nil {
				return err
			}
		}
		return nil
	})
}

// Update is a change to a bead's fields. What it leaves out stays as it is.
type Update struct {
	Set   bead.Fields
	Unset []bead.Key
	// Labels, if not nil, replaces the labels, before AddLabels and RemoveLabels apply.
	Labels                  *[]string
	AddLabels, RemoveLabels []string
	// Parent, if not nil, replaces the parent; the empty ID leaves the bead without one.
	Parent *bead.ID
	// AddNeeds and RemoveNeeds change the beads that must close first. One that is in both stays.
	AddNeeds, RemoveNeeds []bead.ID
	// Provided, if not nil, can refuse the update for how the bead is at the moment of the change.
	Provided func(*bead.Bead) error
}

// Assign adds to the update a field's value as a person typed it. Empty text clears the field.
func (u *Update) Assign(key bead.Key, text string) error {
	value, err := bead.ParseValue(key, text)
	switch {
	case err != nil:
	case value == nil:
		u.Unset = append(u.Unset, key)
		slices.Sort(u.Unset)
	case u.Set == nil:
		u.Set = bead.Fields{key: value}
	default:
		u.Set[key] = value
	}
	return err
}

// Update changes a bead. A new status has the consequences that [Queue.Close], [Queue.Block] or
// [Queue.Reopen] gives it, and the error may then match refs.ErrUnshared.
func (q *Queue) Update(ctx context.Context, id bead.ID, u Update) error {
	var status bead.Status
	if u.Set[bead.KeyStatus] != nil || slices.Contains(u.Unset, bead.KeyStatus) {
		status = bead.ParseStatus(u.Set.Text(bead.KeyStatus))
	}
	return q.move(ctx, []bead.ID{id}, status, func(v *View, b *bead.Bead) (c bead.Change, err error) {
		if u.Provided != nil {
			if err := u.Provided(b); err != nil {
				return c, err
			}
		}
		if status != "" {
			if c, err = v.transition(b, status, ""); err != nil {
				return c, err
			}
		}
		return u.onto(c, b), nil
	})
}

// onto adds to a change whatever the update, its status aside, would alter in a bead.
func (u Update) onto(c bead.Change, b *bead.Bead) bead.Change {
	set := bead.Fields{}
	maps.Copy(set, c.Set)
	for key, value := range u.Set {
		if key != bead.KeyStatus && (string(value) != string(b.Fields[key]) || slices.Contains(c.Unset, key)) {
			set[key] = value
		}
	}
	c.Set = set
	c.Unset = slices.DeleteFunc(slices.Concat(c.Unset, u.Unset), func(key bead.Key) bool {
		return key == bead.KeyStatus || set[key] != nil || b.Fields[key] == nil
	})
	labels := b.Labels
	if u.Labels != nil {
		labels = *u.Labels
	}
	labels = without(bead.CleanLabels(slices.Concat(labels, u.AddLabels)), bead.CleanLabels(u.RemoveLabels))
	if u.Labels != nil || len(u.AddLabels)+len(u.RemoveLabels) > 0 {
		c.Add.Labels, c.Remove.Labels = without(labels, b.Labels), without(b.Labels, labels)
	}
	needs := targets(&b.Head, func(r bead.Relation) bool { return r == bead.Blocks })
	for _, on := range without(u.AddNeeds, needs) {
		c.Add.Dependencies = append(c.Add.Dependencies, bead.Dependency(b.ID, on, bead.Blocks))
	}
	for _, on := range without(u.RemoveNeeds, u.AddNeeds) {
		if slices.Contains(needs, on) {
			c.Remove.Dependencies = append(c.Remove.Dependencies, bead.Dependency(b.ID, on, bead.Blocks))
		}
	}
	if u.Parent != nil {
		parents := targets(&b.Head, isParent)
		for _, old := range without(parents, []bead.ID{*u.Parent}) {
			c.Remove.Dependencies = append(c.Remove.Dependencies, bead.Dependency(b.ID, old, bead.ParentChild))
		}
		if *u.Parent != "" && !slices.Contains(parents, *u.Parent) {
			c.Add.Dependencies = append(c.Add.Dependencies, bead.Dependency(b.ID, *u.Parent, bead.ParentChild))
		}
	}
	return c
}

func without[T comparable](all, some []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return slices.Contains(some, one) })
}

// Comment adds a comment to a bead. The error may match refs.ErrUnshared.
func (q *Queue) Comment(ctx context.Context, id bead.ID, text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("the comment is empty")
	}
	return q.steer(ctx, []bead.ID{id}, func(*View, *bead.Bead) (bead.Change, error) {
		return bead.Change{Add: q.remark(id, text)}, nil
	})
}

func (q *Queue) remark(id bead.ID, text string) bead.Members {
	if text == "" {
		return bead.Members{}
	}
	return bead.Members{Comments: []bead.Fields{bead.Comment(id, q.author(), text, time.Now())}}
}

// Link makes a bead depend on others, and refuses a cycle. A bead has one parent, so a new one
// replaces the old.
func (q *Queue) Link(ctx context.Context, id bead.ID, relation bead.Relation, on ...bead.ID) error {
	if relation == bead.ParentChild {
		if len(on) != 1 {
			return errors.New("a bead has one parent")
		}
		return q.Update(ctx, id, Update{Parent: &on[0]})
	}
	return q.edit(ctx, []bead.ID{id}, func(_ *View, b *bead.Bead) (c bead.Change, _ error) {
		for _, target := range without(on, targets(&b.Head, func(r bead.Relation) bool { return r == relation })) {
			c.Add.Dependencies = append(c.Add.Dependencies, bead.Dependency(id, target, relation))
		}
		return c, nil
	})
}

// Unlink removes a bead's edges to the bead that a user means by typed, which need not exist.
// An empty relation removes edges of every type.
func (q *Queue) Unlink(ctx context.Context, id bead.ID, relation bead.Relation, typed string) error {
	wanted := func(r bead.Relation) bool { return relation == "" || r == relation }
	return q.edit(ctx, []bead.ID{id}, func(_ *View, b *bead.Bead) (c bead.Change, _ error) {
		matches := slices.Compact(targets(&b.Head, wanted))
		if slices.Contains(matches, bead.ID(typed)) {
			matches = []bead.ID{bead.ID(typed)}
		}
		matches = slices.DeleteFunc(matches, func(id bead.ID) bool { return typed == "" || !abbreviates(typed, string(id)) })
		if len(matches) == 0 {
			return c, hint.With(fmt.Errorf("'%s' does not depend on '%s'", id, typed), "run 'git ddx bead show %s' to see what it depends on", id)
		}
		if len(matches) > 1 {
			return c, ambiguous(typed, matches)
		}
		on := matches[0]
		for _, edge := range b.Edges {
			if edge.On == on && wanted(edge.Relation) {
				c.Remove.Dependencies = append(c.Remove.Dependencies, bead.Dependency(id, on, edge.Relation))
			}
		}
		return c, nil
	})
}
