package ui

// maxTreeDepth keeps a long chain from running off the right of the screen.
const maxTreeDepth = 24

// Tree is a graph to be drawn as indented lines.
type Tree[K comparable] struct {
	// Below returns the nodes to draw under one.
	Below func(K) []K
	// Label returns a node's line. above is the zero K for a root.
	Label func(node, above K) string
}

// PrintTree draws what lies below each root. A node's subtree is drawn only once.
func PrintTree[K comparable](s *Stream, tree Tree[K], roots []K) {
	drawn, open := map[K]bool{}, map[K]bool{}
	var rows [][]string
	var draw func(node, above K, lead, indent string, depth int)
	draw = func(node, above K, lead, indent string, depth int) {
		below, note := tree.Below(node), ""
		switch {
		case open[node]:
			note = "(cycle)"
		case len(below) > 0 && drawn[node]:
			note = "(see above)"
		case len(below) > 0 && depth == maxTreeDepth:
			note, roots = "(continued below)", append(roots, node)
		}
		line := s.Paint(Dim, lead) + tree.Label(node, above)
		if note != "" {
			rows = append(rows, []string{line + "  " + s.Paint(Dim, note)})
			return
		}
		rows = append(rows, []string{line})
		drawn[node], open[node] = true, true
		for i, next := range below {
			if i < len(below)-1 {
				draw(next, node, indent+"├─ ", indent+"│  ", depth+1)
			} else {
				draw(next, node, indent+"└─ ", indent+"   ", depth+1)
			}
		}
		open[node] = false
	}
	for i := 0; i < len(roots); i++ { // roots grows
		if !drawn[roots[i]] {
			draw(roots[i], *new(K), "", "", 0)
		}
	}
	s.Table(rows)
}
