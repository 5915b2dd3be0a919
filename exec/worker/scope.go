package worker

import (
	"slices"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// scope is the beads that a run's options let it work.
type scope struct {
	labels []string
	// named and parent are worked with all that is below them. A parent is not worked itself.
	named  []bead.ID
	parent bead.ID
}

// scopeOf resolves the beads that the user typed.
func scopeOf(p run.Project, o run.Options) (scope, error) {
	s := scope{labels: o.Labels}
	if len(o.Beads) == 0 && o.Parent == "" {
		return s, nil
	}
	view, err := p.Queue.View()
	if err != nil {
		return s, err
	}
	for _, typed := range o.Beads {
		item, err := view.Find(typed)
		if err != nil {
			return s, err
		}
		s.named = append(s.named, item.ID)
	}
	if o.Parent != "" {
		item, err := view.Find(o.Parent)
		if err != nil {
			return s, err
		}
		s.parent = item.ID
	}
	return s, nil
}

// in returns the test of whether a bead is in scope. It follows what beads have been split into, and
// so must be made again for each view.
func (s scope) in(view *queue.View) (func(*queue.Item) bool, error) {
	hasLabels := func(item *queue.Item) bool {
		return !slices.ContainsFunc(s.labels, func(label string) bool { return !slices.Contains(item.Labels, label) })
	}
	if len(s.named) == 0 && s.parent == "" {
		return hasLabels, nil
	}
	items, err := view.Items()
	below := map[bead.ID][]bead.ID{}
	for _, item := range items {
		below[item.Parent()] = append(below[item.Parent()], item.ID)
		if split := item.Claim.Context.Split; split != nil {
			below[item.ID] = append(below[item.ID], split.Beads...)
		}
	}
	named, under := reach(below, s.named), reach(below, below[s.parent])
	return func(item *queue.Item) bool {
		return hasLabels(item) && (len(s.named) == 0 || named[item.ID]) && (s.parent == "" || under[item.ID])
	}, err
}

func reach(below map[bead.ID][]bead.ID, from []bead.ID) map[bead.ID]bool {
	reached := map[bead.ID]bool{}
	for pending := slices.Clone(from); len(pending) > 0; pending = pending[1:] {
		if id := pending[0]; !reached[id] {
			reached[id], pending = true, append(pending, below[id]...)
		}
	}
	return reached
}
