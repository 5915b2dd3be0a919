package queue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// Cycle is a path of beads, each of which waits for the next, that ends where it began.
type Cycle []bead.ID

func (c Cycle) String() string {
	names := make([]string, len(c))
	for i, id := range c {
		names[i] = string(id)
	}
	return strings.Join(names, " -> ")
}

// shortestPath returns the beads from start to goal, both included, or nil.
func shortestPath(start, goal bead.ID, next func(bead.ID) []bead.ID) []bead.ID {
	cameFrom := map[bead.ID]bead.ID{start: ""}
	for pending := []bead.ID{start}; len(pending) > 0; pending = pending[1:] {
		if pending[0] == goal {
			var path []bead.ID
			for id := goal; id != ""; id = cameFrom[id] {
				path = append(path, id)
			}
			slices.Reverse(path)
			return path
		}
		for _, id := range next(pending[0]) {
			if _, seen := cameFrom[id]; !seen {
				cameFrom[id], pending = pending[0], append(pending, id)
			}
		}
	}
	return nil
}

func targets(h *bead.Head, follow func(bead.Relation) bool) []bead.ID {
	var ids []bead.ID
	for _, edge := range h.Edges {
		if follow(edge.Relation) {
			ids = append(ids, edge.On)
		}
	}
	return ids
}

func isParent(r bead.Relation) bool { return r == bead.ParentChild }

// edgeChecker refuses edges, already in a batch, that could never be satisfied. It reads only the
// beads that they lead to, each once.
type edgeChecker struct {
	batch *bead.Batch
	heads map[bead.ID]*bead.Head
	// titles stand in, in messages, for random IDs that the user has never seen.
	titles map[bead.ID]string
}

func newEdgeChecker(batch *bead.Batch) edgeChecker {
	return edgeChecker{batch, map[bead.ID]*bead.Head{}, map[bead.ID]string{}}
}

func (c edgeChecker) head(id bead.ID) *bead.Head {
	if c.heads[id] == nil {
		c.heads[id] = &bead.Head{} // a missing, damaged or deleted bead leads nowhere
		if b, err := c.batch.Load(id); err == nil && b.Status != bead.Deleted {
			c.heads[id] = &b.Head
		}
	}
	return c.heads[id]
}

func (c edgeChecker) path(start, goal bead.ID, follow func(bead.Relation) bool) []bead.ID {
	return shortestPath(start, goal, func(id bead.ID) []bead.ID { return targets(c.head(id), follow) })
}

func (c edgeChecker) name(id bead.ID) string { return cmp.Or(c.titles[id], string(id)) }

func (c edgeChecker) check(id bead.ID, edges []bead.Edge) error {
	for _, edge := range edges {
		if edge.On == id {
			return fmt.Errorf("'%s' cannot depend on itself", c.name(id))
		}
		if !edge.Relation.Holds() {
			continue
		}
		if path := c.path(edge.On, id, bead.Relation.Holds); path != nil {
			names := []string{c.name(id)}
			for _, step := range path {
				names = append(names, c.name(step))
			}
			return fmt.Errorf("that would make a cycle: %s", strings.Join(names, " -> "))
		}
		if edge.Relation == bead.Blocks && c.path(id, edge.On, isParent) != nil ||
			edge.Relation == bead.ParentChild && slices.Contains(c.head(id).Edges, bead.Edge{On: edge.On, Relation: bead.Blocks}) {
			return fmt.Errorf("'%s' cannot wait for '%s', which it is part of: a parent is finished after its children", c.name(id), c.name(edge.On))
		}
	}
	return nil
}

// Cycles returns cycles among the unfinished beads, which only a merge, an import or an edit by
// hand can make. No bead is in two of them.
func (v *View) Cycles() ([]Cycle, error) {
	if err := v.list(); err != nil {
		return nil, err
	}
	const done = -1
	var cycles []Cycle
	var path []bead.ID
	place := map[*bead.Head]int{} // from 1, on the path
	reported := 0                 // the places up to this one may be in a cycle that we have
	var visit func(*bead.Head)
	visit = func(h *bead.Head) {
		if h == nil || len(h.Edges) == 0 || v.settled(h) {
			return
		}
		switch at := place[h]; {
		case at > reported:
			cycle := slices.Clone(path[at-1:])
			first := slices.Index(cycle, slices.Min(cycle))
			cycles, reported = append(cycles, slices.Concat(cycle[first:], cycle[:first+1])), len(path)
			return
		case at != 0:
			return
		}
		path = append(path, h.ID)
		place[h] = len(path)
		for _, edge := range h.Edges {
			if edge.Relation.Holds() {
				visit(v.heads[edge.On])
			}
		}
		path, place[h] = path[:len(path)-1], done
		reported = min(reported, len(path))
	}
	for _, h := range v.listing.Heads {
		visit(h)
	}
	slices.SortFunc(cycles, slices.Compare)
	return cycles, nil
}
