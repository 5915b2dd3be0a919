package queue

import (
	"slices"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// holders lists what a bead and its unfinished ancestors wait for.
func (v *View) holders(h *bead.Head) ([]bead.ID, error) {
	held, ancestors, err := v.climb(h)
	if err != nil {
		return nil, err
	}
	// Remember each ancestor's answer, from the top down, so that no chain is climbed more than twice.
	for _, ancestor := range slices.Backward(ancestors) {
		if v.held[ancestor], _, err = v.climb(ancestor); err != nil {
			delete(v.held, ancestor)
			return nil, err
		}
	}
	return held, nil
}

// climb returns a bead's holders, and those of its ancestors whose own are not remembered yet. It
// visits each ancestor once, so that a cycle of parents ends.
func (v *View) climb(h *bead.Head) (held []bead.ID, ancestors []*bead.Head, err error) {
	var seen map[*bead.Head]bool
	for pending := []*bead.Head{h}; len(pending) > 0; pending = pending[1:] {
		at := pending[0]
		if known, ok := v.held[at]; ok {
			held = append(held, known...)
			continue
		}
		if at != h {
			ancestors = append(ancestors, at)
		}
		for _, edge := range at.Edges {
			if edge.On == at.ID { // bd drops such an edge
				continue
			}
			more, parent, err := v.heldThrough(at, edge)
			if err != nil {
				return nil, nil, err
			}
			held = append(held, more...)
			if parent == nil || seen[parent] {
				continue
			}
			if seen == nil {
				seen = map[*bead.Head]bool{}
			}
			seen[parent] = true
			pending = append(pending, parent)
		}
	}
	slices.Sort(held)
	return slices.Compact(held), ancestors, nil
}

// heldThrough returns the beads that an edge waits for, or the parent whose waits it passes on.
func (v *View) heldThrough(from *bead.Head, edge bead.Edge) (held []bead.ID, parent *bead.Head, err error) {
	if !edge.Relation.Holds() {
		return nil, nil, nil
	}
	target, err := v.head(edge.On)
	switch {
	case err != nil:
		return nil, nil, err
	case target == nil && v.damaged[edge.On] != nil:
		return []bead.ID{edge.On}, nil, nil
	case target == nil || target.Status == bead.Deleted:
		return nil, nil, nil
	case edge.Relation == bead.WaitsFor:
		open, all, err := v.openChildrenFor(from, edge.On)
		if edge.AnyChild && len(open) < all {
			return nil, nil, err
		}
		return open, nil, err
	case v.settledFor(from, target):
		return nil, nil, nil
	case edge.Relation == bead.ParentChild:
		return nil, target, nil
	}
	return []bead.ID{edge.On}, nil, nil
}

// openChildrenFor lists the children that another bead would have to wait for; see [View.settledFor].
func (v *View) openChildrenFor(other *bead.Head, id bead.ID) (open []bead.ID, all int, err error) {
	err = v.list()
	for _, child := range v.children[id] {
		if !v.settledFor(other, child) {
			open = append(open, child.ID)
		}
	}
	return open, len(v.children[id]), err
}
