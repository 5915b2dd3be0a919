package web

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/clipperhouse/displaywidth"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/layout"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// maxNodes is how many beads are drawn. Those of the longest chain come first, and closed ones last.
const maxNodes = 120

// The graph's sizes in pixels. The template draws a box of boxWidth by boxHeight.
const (
	boxWidth, boxHeight    = 208, 52
	columnWidth, rowHeight = 256, 68
	margin                 = 16
)

// graph is what a bead needs and what needs it or, without a root, all open beads that have a link.
type graph struct {
	Root          *queue.Item
	Epics, Closed filter
	Zooms         []link
	// Zoom is in percent, or 0 to fit the page.
	Zoom          int
	Boxes         []box
	Lines         []line
	Width, Height int
	// Chain counts the open beads on the longest path, and Hidden the beads that did not fit.
	Chain, Hidden int
	States        []queue.State
	// Inherits is set if some line stands for a parent's blocker.
	Inherits bool
}

// Shrinks reports whether the graph can still be read when it is scaled to the width of a laptop.
func (g graph) Shrinks() bool { return g.Zoom == 0 && g.Width <= 6*columnWidth }

// Zoomed returns a length as it is shown.
func (g graph) Zoomed(length int) int { return length * cmp.Or(g.Zoom, 100) / 100 }

type box struct {
	queue.Node
	// Name and Label are its ID and title, cut to fit.
	Name, Label   string
	X, Y          int
	Chain, IsRoot bool
	// Focus is the address of the graph around this bead.
	Focus string
}

type line struct {
	Path                    string
	Chain, Cycle, Inherited bool
}

func graphPage(v *visit) (page, error) {
	t, err := v.site.project.Tracker()
	if err != nil {
		return page{}, err
	}
	items, err := t.View.Items()
	if err != nil {
		return page{}, err
	}
	g := graph{Epics: filter{Name: "bead", Any: "All open beads", Choices: epicsAmong(items)}, States: queue.States()}
	var root bead.ID
	if typed := v.query.Get("bead"); typed != "" {
		if g.Root, err = t.View.Find(typed); err != nil {
			return page{}, err
		}
		root = g.Root.ID
		g.Epics.choose(choice{string(root), clip(40, g.Root.Title)})
	}
	nodes, edges, err := around(t, root)
	if err != nil {
		return page{}, err
	}
	g.Closed = filter{Name: "closed", Any: "With closed beads", Choices: []choice{{"hide", "Without closed beads"}}}
	if g.Closed.Chosen = v.query.Get("closed"); g.Closed.Chosen == "hide" {
		nodes = slices.DeleteFunc(nodes, func(n queue.Node) bool { return n.State == queue.Closed && n.ID != root })
	}
	for _, zoom := range []int{0, 25, 50, 100, 150} {
		value, text := strconv.Itoa(zoom), fmt.Sprint(zoom, "%")
		if zoom == 0 {
			value, text = "", "Fit"
		}
		if value == v.query.Get("zoom") {
			g.Zoom = zoom
		}
		g.Zooms = append(g.Zooms, link{text, v.with("zoom", value), value == v.query.Get("zoom")})
	}
	g.draw(nodes, edges, root)
	for i, b := range g.Boxes {
		g.Boxes[i].Focus = v.with("bead", string(b.ID))
	}
	return page{template: "graph", Title: "Graph", Section: "Graph", data: g}, nil
}

// around returns the beads that have an edge, the nearest to the root first.
func around(t app.Tracker, root bead.ID) (nodes []queue.Node, edges []queue.Dependency, err error) {
	below, err := t.View.Graph(root, queue.Walk{Inherited: true})
	var above queue.Graph
	if err == nil && root != "" {
		above, err = t.View.Graph(root, queue.Walk{Reverse: true, Inherited: true})
	}
	edges = slices.Concat(below.Edges, above.Edges)
	linked := map[bead.ID]bool{}
	for _, edge := range edges {
		linked[edge.From], linked[edge.On] = true, true
	}
	for i := range max(len(below.Nodes), len(above.Nodes)) {
		for _, side := range [][]queue.Node{below.Nodes, above.Nodes} {
			if i < len(side) && linked[side[i].ID] {
				nodes, linked[side[i].ID] = append(nodes, side[i]), false
			}
		}
	}
	return nodes, edges, err
}

// numbered returns the edges between some beads, by their places in the list.
func numbered(nodes []queue.Node, edges []queue.Dependency) layout.Graph {
	numbers, g := make(map[bead.ID]int, len(nodes)), make(layout.Graph, len(nodes))
	for i, node := range nodes {
		numbers[node.ID] = i
	}
	for _, edge := range edges {
		needer, needed := edge.Ends()
		from, hasFrom := numbers[needer]
		if to, hasTo := numbers[needed]; hasFrom && hasTo {
			g[from] = append(g[from], to)
		}
	}
	return g
}

func (g *graph) draw(nodes []queue.Node, edges []queue.Dependency, root bead.ID) {
	isOpen := func(n queue.Node) bool { return n.State != queue.Closed && n.Absent == "" }
	step := map[bead.ID]int{} // a bead's place in the chain, from 1
	if chain := numbered(nodes, edges).LongestChain(func(n int) bool { return isOpen(nodes[n]) }); len(chain) > 1 {
		for i, n := range chain {
			step[nodes[n].ID] = i + 1
		}
	}
	g.Chain, g.Hidden = len(step), max(len(nodes)-maxNodes, 0)
	if g.Hidden > 0 {
		rank := func(n queue.Node) int {
			switch {
			case n.ID == root:
				return 0
			case step[n.ID] > 0 && root == "":
				return step[n.ID]
			case isOpen(n):
				return g.Chain + 1
			}
			return g.Chain + 2
		}
		slices.SortStableFunc(nodes, func(a, b queue.Node) int { return cmp.Compare(rank(a), rank(b)) })
		nodes = nodes[:maxNodes]
	}
	drawing := numbered(nodes, edges).Draw()
	g.Width, g.Height = (drawing.Columns-1)*columnWidth+boxWidth+2*margin, int(drawing.Height*rowHeight)+margin
	fit := func(text string, width int) string { return displaywidth.TruncateString(ui.Line(text), width, "…") }
	for i, node := range nodes {
		x, y := pixels(drawing.Nodes[i])
		label := fit(cmp.Or(node.Title, string(node.Absent)), 26)
		g.Boxes = append(g.Boxes, box{
			Node: node, Name: fit(string(node.ID), 16), Label: label, X: x, Y: y - boxHeight/2,
			Chain: step[node.ID] > 0, IsRoot: node.ID == root,
		})
	}
	for _, route := range drawing.Routes {
		from, to := nodes[route.From].ID, nodes[route.To].ID
		inherited := slices.ContainsFunc(edges, func(d queue.Dependency) bool {
			return d.Inherited && d.On == from && d.From == to
		})
		g.Inherits = g.Inherits || inherited
		g.Lines = append(g.Lines, line{
			pathOf(route), step[from] > 0 && step[to] == step[from]+1, route.Cycle, inherited,
		})
	}
}

// pixels returns the middle of the left side of a place.
func pixels(p layout.Place) (x, y int) {
	return margin + p.Column*columnWidth, margin/2 + int(p.Y*rowHeight)
}

// pathOf runs level through each column, and curves between them.
func pathOf(route layout.Route) string {
	const bend = (columnWidth - boxWidth) / 2
	var path strings.Builder
	x, y := pixels(route.Places[0])
	fmt.Fprintf(&path, "M%d %d", x+boxWidth, y)
	for _, place := range route.Places[1:] {
		nextX, nextY := pixels(place)
		fmt.Fprintf(&path, "H%dC%d %d %d %d %d %d", x+boxWidth, x+boxWidth+bend, y, nextX-bend, nextY, nextX, nextY)
		x, y = nextX, nextY
	}
	return path.String()
}
