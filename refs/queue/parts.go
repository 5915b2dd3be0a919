package queue

import (
	"errors"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Whole is a bead that agents have split, with the parts that share its budget.
type Whole struct {
	ID    bead.ID
	Parts []bead.ID
}

// WholeOf returns the unfinished bead that another is a part of, however often that was split again, or nil.
func (v *View) WholeOf(id bead.ID) (*Whole, error) {
	if v.wholes != nil {
		return v.wholes[id], nil
	}
	open, err := v.Unfinished()
	wholes := map[bead.ID]*Whole{}
	if err == nil && slices.ContainsFunc(open, func(item *Item) bool { return item.Claim.Context.Split != nil }) {
		wholes, err = v.findWholes(open)
	}
	if err != nil {
		return nil, err
	}
	v.wholes = wholes
	return wholes[id], nil
}

// findWholes follows what a split bead waits for, and takes in what was filed as a part of it or of one of its parts.
func (v *View) findWholes(open []*Item) (map[bead.ID]*Whole, error) {
	wholes := map[bead.ID]*Whole{}
	for _, item := range open {
		if item.Claim.Context.Split == nil {
			continue
		}
		if source, err := v.splitFrom(item.ID); err != nil {
			return nil, err
		} else if slices.ContainsFunc(open, func(other *Item) bool { return other.ID == source }) {
			continue
		}
		whole := &Whole{ID: item.ID}
		for members := []bead.ID{item.ID}; len(members) > 0; members = members[1:] {
			for _, id := range v.neededBy(members[0]) {
				source, err := v.splitFrom(id)
				if err != nil {
					return nil, err
				}
				if wholes[id] == nil && id != whole.ID && (source == whole.ID || wholes[source] == whole) {
					wholes[id], whole.Parts, members = whole, append(whole.Parts, id), append(members, id)
				}
			}
		}
	}
	return wholes, nil
}

// neededBy lists a bead's children, and the beads that it depends on.
func (v *View) neededBy(id bead.ID) (needed []bead.ID) {
	for _, child := range v.children[id] {
		needed = append(needed, child.ID)
	}
	if head := v.heads[id]; head != nil {
		for _, edge := range head.Edges {
			if edge.Relation == bead.Blocks {
				needed = append(needed, edge.On)
			}
		}
	}
	return needed
}

// splitFrom returns the bead whose agent filed this one as a part of its work, or "".
func (v *View) splitFrom(id bead.ID) (bead.ID, error) {
	b, err := v.Load(id)
	if errors.Is(err, bead.ErrNotFound) || errors.As(err, new(*bead.DamagedError)) {
		return "", nil
	}
	if err != nil || b.Fields.Plain(bead.KeySplitLevel) == "" {
		return "", err
	}
	return bead.ID(b.Text(bead.KeyFiledFrom)), nil
}

// spentWhole returns the whole of a part if that has used up their budget, or "".
func (v *View) spentWhole(id bead.ID) (bead.ID, error) {
	whole, err := v.WholeOf(id)
	if whole == nil {
		return "", err
	}
	if parked := v.claims[whole.ID].Parked(); parked == nil || parked.For != life.OutOfMoney {
		return "", nil
	}
	return whole.ID, nil
}
