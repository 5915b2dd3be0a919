package worker

import (
	"cmp"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// forecast returns the beads in the order in which one job would take them.
func forecast(view *queue.View, s scope) ([]*queue.Item, error) {
	inScope, err := s.in(view)
	if err != nil {
		return nil, err
	}
	items, err := view.Unfinished()
	if err != nil {
		return nil, err
	}
	needs := map[bead.ID][]bead.ID{}
	var candidates []*queue.Item
	for _, item := range items {
		needs[item.ID] = append(needs[item.ID], item.HeldBy...)
		needs[item.Parent()] = append(needs[item.Parent()], item.ID)
		next, err := view.NextOnceFreed(item)
		if err != nil {
			return nil, err
		}
		if next.Workable() && inScope(item) {
			candidates = append(candidates, item)
		}
	}
	return inDependencyOrder(candidates, needs), nil
}

// inDependencyOrder repeatedly takes the first item whose needs have all been taken. It leaves out
// the items that need something which is never taken.
func inDependencyOrder(items []*queue.Item, needs map[bead.ID][]bead.ID) (order []*queue.Item) {
	unmet := make([]int, len(items))
	neededBy := map[bead.ID][]int{}
	var free []int // indexes, with the first at the end
	for i, item := range slices.Backward(items) {
		for _, need := range needs[item.ID] {
			unmet[i]++
			neededBy[need] = append(neededBy[need], i)
		}
		if unmet[i] == 0 {
			free = append(free, i)
		}
	}
	for len(free) > 0 {
		taken := items[free[len(free)-1]]
		free, order = free[:len(free)-1], append(order, taken)
		for _, i := range neededBy[taken.ID] {
			unmet[i]--
			if unmet[i] == 0 {
				at, _ := slices.BinarySearchFunc(free, i, func(a, b int) int { return cmp.Compare(b, a) })
				free = slices.Insert(free, at, i)
			}
		}
	}
	return order
}
