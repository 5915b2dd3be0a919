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
	item, err := v.Item(id)
	if err != nil {
		return Node{}, err
	}
	return Node{ID: id, Title: item.Title, State: item.State}, nil
}

// Links returns a bead's edges, and then the edges to it, for which it reads every bead.
func (v *View) Links(id bead.ID) ([]Link, error) {
	if err := v.list(); err != nil {
		return nil, err
	}
	var links []Link
	if head := v.heads[id]; head != nil {
		for _, edge := range head.Edges {
			links = append(links, Link{Node{ID: edge.On}, edge.Relation, false})
		}
	}
	own := len(links)
	for _, head := range v.listing.Heads {
		for _, edge := range head.Edges {
			if edge.On == id && head.Status != bead.Deleted {
				links = append(links, Link{Node{ID: head.ID}, edge.Relation, true})
			}
		}
	}
	slices.SortStableFunc(links[own:], func(a, b Link) int { return v.heads[a.ID].Compare(v.heads[b.ID]) })
	for i := range links {
		var err error
		if links[i].Node, err = v.node(links[i].ID); err != nil {
			return nil, err
		}
	}
	return links, nil
}
