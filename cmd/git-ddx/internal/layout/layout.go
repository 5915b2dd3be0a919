// Package layout arranges a dependency graph in columns, with what is needed to the left of what needs it.
package layout

import (
	"cmp"
	"slices"
)

// Graph lists, for each node from 0 up, the nodes that it needs.
type Graph [][]int

// Edge leads from a node to one that needs it.
type Edge struct{ From, To int }

// acyclic returns the graph without the edges that close a cycle, those edges, and an order in which
// each node follows all that it needs.
func (g Graph) acyclic() (kept Graph, cut []Edge, order []int) {
	const open, done = 1, 2
	kept, state := make(Graph, len(g)), make([]int, len(g))
	var visit func(int)
	visit = func(node int) {
		state[node] = open
		for _, needed := range slices.Compact(slices.Sorted(slices.Values(g[node]))) {
			if state[needed] == open {
				cut = append(cut, Edge{needed, node})
				continue
			}
			if state[needed] != done {
				visit(needed)
			}
			kept[node] = append(kept[node], needed)
		}
		state[node], order = done, append(order, node)
	}
	for node := range g {
		if state[node] != done {
			visit(node)
		}
	}
	return kept, cut, order
}

// LongestChain returns the longest path through nodes that count, from its first node to its last.
func (g Graph) LongestChain(counts func(node int) bool) (chain []int) {
	g, _, order := g.acyclic()
	length, before, last := make([]int, len(g)), make([]int, len(g)), -1
	for _, node := range order {
		if !counts(node) {
			continue
		}
		length[node], before[node] = 1, -1
		for _, needed := range g[node] {
			if length[needed] >= length[node] {
				length[node], before[node] = length[needed]+1, needed
			}
		}
		if last < 0 || length[node] > length[last] {
			last = node
		}
	}
	for node := last; node >= 0; node = before[node] {
		chain = append(chain, node)
	}
	slices.Reverse(chain)
	return chain
}

// reduced leaves out each edge that a longer path implies.
func (g Graph) reduced(order []int) Graph {
	indirect, direct := make([]map[int]bool, len(g)), make(Graph, len(g))
	for _, node := range order {
		indirect[node] = map[int]bool{}
		for _, needed := range g[node] {
			for _, further := range g[needed] {
				indirect[node][further] = true
			}
			for further := range indirect[needed] {
				indirect[node][further] = true
			}
		}
		direct[node] = slices.DeleteFunc(slices.Clone(g[node]), func(needed int) bool { return indirect[node][needed] })
	}
	return direct
}

// Place is a column, and a height in it. A node takes up the height 1 around its Y.
type Place struct {
	Column int
	Y      float64
}

// Route is an edge, with its place in each column from its start to its end.
type Route struct {
	Edge
	Places []Place
	// Cycle is set for an edge that leads back. It has only its two ends.
	Cycle bool
}

// Drawing is where everything goes.
type Drawing struct {
	Nodes   []Place
	Routes  []Route
	Columns int
	Height  float64
}

// cell is a node, or a place that is kept free for an edge that passes through a column.
type cell struct {
	Place
	height      float64
	left, right []*cell
}

// Draw arranges a graph of up to a few hundred nodes. It has no edge that a longer path implies.
func (g Graph) Draw() Drawing {
	g, cut, order := g.acyclic()
	g = g.reduced(order)
	var columns [][]*cell
	add := func(column int, height float64) *cell {
		for len(columns) <= column {
			columns = append(columns, nil)
		}
		c := &cell{Place: Place{Column: column}, height: height}
		columns[column] = append(columns[column], c)
		return c
	}
	nodes, ranks := make([]*cell, len(g)), g.ranks(order)
	var edges []Edge
	var paths [][]*cell
	for _, node := range order {
		nodes[node] = add(ranks[node], 1)
		for _, needed := range g[node] {
			path := []*cell{nodes[needed]}
			for column := ranks[needed] + 1; column < ranks[node]; column++ {
				path = append(path, add(column, 0.25))
			}
			path = append(path, nodes[node])
			for i, c := range path[1:] {
				c.left, path[i].right = append(c.left, path[i]), append(path[i].right, c)
			}
			edges, paths = append(edges, Edge{needed, node}), append(paths, path)
		}
	}
	d := Drawing{Columns: len(columns), Height: untangle(columns)}
	for _, c := range nodes {
		d.Nodes = append(d.Nodes, c.Place)
	}
	for i, path := range paths {
		route := Route{Edge: edges[i]}
		for _, c := range path {
			route.Places = append(route.Places, c.Place)
		}
		d.Routes = append(d.Routes, route)
	}
	for _, edge := range cut {
		d.Routes = append(d.Routes, Route{edge, []Place{d.Nodes[edge.From], d.Nodes[edge.To]}, true})
	}
	return d
}

// ranks puts each node in the first column after all that it needs.
func (g Graph) ranks(order []int) []int {
	ranks := make([]int, len(g))
	for _, node := range order {
		for _, needed := range g[node] {
			ranks[node] = max(ranks[node], ranks[needed]+1)
		}
	}
	return ranks
}

// untangle sweeps to and fro, moving each cell towards its neighbours, and returns the height of the whole.
func untangle(columns [][]*cell) (height float64) {
	for _, column := range columns {
		stack(column)
	}
	for range 4 {
		for _, column := range slices.Backward(columns) {
			align(column, func(c *cell) []*cell { return c.right })
		}
		for _, column := range columns {
			align(column, func(c *cell) []*cell { return c.left })
		}
	}
	all := slices.Concat(columns...)
	if len(all) == 0 {
		return 0
	}
	highest := slices.MinFunc(all, func(a, b *cell) int { return cmp.Compare(a.Y-a.height/2, b.Y-b.height/2) })
	top := highest.Y - highest.height/2
	for _, c := range all {
		c.Y -= top
		height = max(height, c.Y+c.height/2)
	}
	return height
}

func align(column []*cell, neighbours func(*cell) []*cell) {
	for _, c := range column {
		if near := neighbours(c); len(near) > 0 {
			c.Y = meanY(near)
		}
	}
	slices.SortStableFunc(column, func(a, b *cell) int { return cmp.Compare(a.Y, b.Y) })
	stack(column)
}

func meanY(cells []*cell) (sum float64) {
	for _, c := range cells {
		sum += c.Y
	}
	return sum / float64(len(cells))
}

// stack moves sorted cells as little as it can so that none overlaps. Cells that touch move as one run.
func stack(column []*cell) {
	type run struct {
		cells []*cell
		// tops is the sum of where each cell would have the run begin.
		tops, height float64
	}
	top := func(r run) float64 { return r.tops / float64(len(r.cells)) }
	var runs []run
	for _, c := range column {
		next := run{[]*cell{c}, c.Y - c.height/2, c.height}
		for len(runs) > 0 && top(runs[len(runs)-1])+runs[len(runs)-1].height > top(next) {
			last := runs[len(runs)-1]
			runs = runs[:len(runs)-1]
			next = run{append(last.cells, next.cells...), last.tops + next.tops - last.height*float64(len(next.cells)), last.height + next.height}
		}
		runs = append(runs, next)
	}
	for _, r := range runs {
		y := top(r)
		for _, c := range r.cells {
			c.Y, y = y+c.height/2, y+c.height
		}
	}
}
