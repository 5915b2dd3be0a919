package queue

import (
	"slices"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// Absence is why the bead at the end of an edge has no state.
type Absence string

// The absences. Only a damaged bead holds its dependents.
const (
	Missing Absence = "missing"
	Deleted Absence = "deleted"
	Damaged Absence = "damaged"
)

// Node is a bead in the dependency graph. It has either a State or an Absence.
type Node struct {
	ID     bead.ID `json:"id"`
	Title  string  `json:"title,omitempty"`
	State  State   `json:"state,omitempty"`
	Why    string  `json:"state_reason,omitempty"`
	Absent Absence `json:"absent,omitempty"`
}

// Link is the bead at the other end of an edge.
type Link struct {
	Node
	Relation bead.Relation
	// Inward is set if it is the other bead that depends.
	Inward bool
}

func (v *View) node(id bead.ID) (Node, error) {
	switch head, err := v.head(id); {
	case err != nil:
		return Node{}, err
	case head == nil && v.damaged[id] != nil:
		return Node{ID: id, Absent: Damaged}, nil
	case head == nil:
		return Node{ID: id, Absent: Missing}, nil
	case head.Status == bead.Deleted:
		return Node{ID: id, Title: head.Title, Absent: Deleted}, nil
	}
	var item *Item
	var err error
	if v.claims != nil { // every claim has been read
		item, err = v.describe(v.heads[id], v.claims[id])
	} else {
		item, err = v.Item(id)
	}
	if err != nil {
		return Node{}, err
	}
	return Node{ID: id, Title: item.Title, State: item.State, Why: item.Why}, nil
}

// Links returns a bead's own edges.
func (v *View) Links(item *Item) ([]Link, error) {
	links := make([]Link, len(item.Edges))
	for i, edge := range item.Edges {
		links[i] = Link{Node{ID: edge.On}, edge.Relation, false}
	}
	return links, v.describeLinks(links)
}

// LinksTo returns the edges to a bead, in the queue's order. They are written in the other beads'
// files, so it reads every bead.
func (v *View) LinksTo(id bead.ID) ([]Link, error) {
	if err := v.list(); err != nil {
		return nil, err
	}
	var links []Link
	for _, head := range v.listing.Heads {
		for _, edge := range head.Edges {
			if edge.On == id && head.Status != bead.Deleted {
				links = append(links, Link{Node{ID: head.ID}, edge.Relation, true})
			}
		}
	}
	slices.SortStableFunc(links, func(a, b Link) int { return v.heads[a.ID].Compare(v.heads[b.ID]) })
	return links, v.describeLinks(links)
}

func (v *View) describeLinks(links []Link) (err error) {
	for i := 0; i < len(links) && err == nil; i++ {
		links[i].Node, err = v.node(links[i].ID)
	}
	return err
}

// Dependency is an edge of the graph.
type Dependency struct {
	From     bead.ID       `json:"issue_id"`
	On       bead.ID       `json:"depends_on_id"`
	Relation bead.Relation `json:"type"`
	// Inherited is set if it is a parent's edge, which holds the child up too.
	Inherited bool `json:"-"`
}

// Ends returns the bead that is finished later, and the one that it needs: a parent needs its children.
func (d Dependency) Ends() (needer, needed bead.ID) {
	if d.Relation == bead.ParentChild {
		return d.On, d.From
	}
	return d.From, d.On
}

// Graph is a part of the dependency graph, with only the edges that can hold a bead up.
type Graph struct {
	// Roots are the beads from which all the others are reached.
	Roots []bead.ID    `json:"roots"`
	Nodes []Node       `json:"nodes"`
	Edges []Dependency `json:"edges"`
}

// Walk says which edges a graph follows.
type Walk struct{ Reverse, Inherited bool }

// Graph returns all that a bead needs or, in reverse, all that needs it. Without a bead it starts
// from every unfinished one, and stops at closed ones.
func (v *View) Graph(root bead.ID, walk Walk) (Graph, error) {
	g := Graph{Roots: []bead.ID{}, Nodes: []Node{}, Edges: []Dependency{}}
	items, err := v.Items()
	if err != nil {
		return g, err
	}
	ends := func(d Dependency) (near, far bead.ID) {
		near, far = d.Ends()
		if walk.Reverse {
			return far, near
		}
		return near, far
	}
	onward, below := map[bead.ID][]Dependency{}, map[bead.ID]bool{}
	for _, item := range items {
		for _, d := range item.dependencies(walk.Inherited) {
			near, far := ends(d)
			onward[near] = append(onward[near], d)
			below[far] = below[far] || v.heads[near] != nil && !v.settled(v.heads[near])
		}
	}
	starts := []bead.ID{root}
	if root == "" {
		starts = startsOf(items, below)
	}
	seen := map[bead.ID]bool{}
	for _, start := range starts {
		if seen[start] {
			continue
		}
		g.Roots, seen[start] = append(g.Roots, start), true
		for pending := []bead.ID{start}; len(pending) > 0; pending = pending[1:] {
			node, err := v.node(pending[0])
			if err != nil {
				return g, err
			}
			g.Nodes = append(g.Nodes, node)
			if root == "" && node.State == Closed {
				continue
			}
			g.Edges = append(g.Edges, onward[node.ID]...)
			for _, d := range onward[node.ID] {
				if _, far := ends(d); !seen[far] {
					seen[far], pending = true, append(pending, far)
				}
			}
		}
	}
	return g, nil
}

// dependencies returns the edges that can hold the bead up.
func (item *Item) dependencies(inherited bool) (all []Dependency) {
	for _, edge := range item.Edges {
		if edge.Relation.Holds() {
			all = append(all, Dependency{From: item.ID, On: edge.On, Relation: edge.Relation})
		}
	}
	for _, on := range item.HeldBy {
		if inherited && item.Parent() != "" &&
			!slices.ContainsFunc(all, func(d Dependency) bool { return d.On == on }) {
			all = append(all, Dependency{item.ID, on, bead.Blocks, true})
		}
	}
	return all
}

// startsOf lists the unfinished beads, first those that are below no other. The rest start a tree
// only if a cycle keeps them from being reached.
func startsOf(items []*Item, below map[bead.ID]bool) []bead.ID {
	var tops, rest []bead.ID
	for _, item := range items {
		switch {
		case item.State == Closed:
		case below[item.ID]:
			rest = append(rest, item.ID)
		default:
			tops = append(tops, item.ID)
		}
	}
	return append(tops, rest...)
}
