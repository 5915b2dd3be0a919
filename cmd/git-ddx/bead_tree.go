package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func newBeadDepTreeCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tree [BEAD]",
		Short: "Draw what a bead needs; without one, every unfinished bead",
		Long: `Draw what a bead needs: the beads that it waits for, and its children. Without a bead,
draw every unfinished one. A subtree that several beads need is drawn once.`,
		Example: `  git ddx bead dep tree 4f2a --reverse
  git ddx bead dep tree --format dot | dot -Tsvg > beads.svg`,
		Args:        needsAtMost(1),
		Annotations: paged(),
	}
	format := cmd.Flags().String("format", "text", "text, mermaid or dot")
	reverse := cmd.Flags().Bool("reverse", false, "draw what needs the bead instead")
	asJSON := jsonFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("format", "json")
	cmd.RunE = c.tracked(func(_ context.Context, t app.Tracker, args []string) error {
		root, err := t.ResolveOptional(strings.Join(args, ""))
		if err != nil {
			return err
		}
		graph, err := t.View.Graph(root, queue.Walk{Reverse: *reverse})
		if err != nil {
			return err
		}
		switch format := strings.ToLower(*format); {
		case *asJSON:
			err = c.out.JSON(graph)
		case format == "text" && len(graph.Nodes) == 0:
			c.notef("no bead is unfinished")
		case format == "text":
			c.drawTree(graph, *reverse)
		case format == "mermaid":
			c.drawMermaid(graph)
		case format == "dot":
			c.drawDot(graph)
		default:
			return app.Usagef("--format must be text, mermaid or dot, not '%s'", format)
		}
		return cmp.Or(err, c.warnFaults(t.View))
	})
	return cmd
}

// edgeName is empty for a plain dependency.
func edgeName(relation bead.Relation, reverse bool) string {
	switch {
	case relation == bead.Blocks:
		return ""
	case relation == bead.ParentChild && reverse:
		return "parent"
	case relation == bead.ParentChild:
		return "child"
	}
	return string(relation)
}

func (c *cli) drawTree(g queue.Graph, reverse bool) {
	nodes, below, names := map[bead.ID]queue.Node{}, map[bead.ID][]bead.ID{}, map[[2]bead.ID]string{}
	for _, node := range g.Nodes {
		nodes[node.ID] = node
	}
	for _, edge := range g.Edges {
		upper, lower := edge.Ends()
		if reverse {
			upper, lower = lower, upper
		}
		if _, drawn := names[[2]bead.ID{upper, lower}]; !drawn {
			below[upper], names[[2]bead.ID{upper, lower}] = append(below[upper], lower), edgeName(edge.Relation, reverse)
		}
	}
	ui.PrintTree(c.out, ui.Tree[bead.ID]{
		Below: func(id bead.ID) []bead.ID { return below[id] },
		Label: func(id, above bead.ID) string {
			node := nodes[id]
			name, why := names[[2]bead.ID{above, id}], ""
			if name != "" {
				name = c.out.Paint(ui.Dim, name+": ")
			}
			// What a bead waits for is usually drawn below it.
			if node.Why != "" && (node.State != queue.Created || len(below[id]) == 0 && !reverse) {
				why = c.out.Paint(ui.Dim, "("+ui.Line(node.Why)+")")
			}
			return joinWords(name+c.out.Paint(ui.Bold, ui.Line(id)), c.paintNodeState(node), ui.Line(node.Title), why)
		},
	}, g.Roots)
}

func nodeCaption(node queue.Node) string {
	return ui.Line(fmt.Sprintf("%s (%s)", node.ID, cmp.Or(string(node.State), string(node.Absent))))
}

func nodeFill(node queue.Node) string {
	return cmp.Or(map[ui.Style]string{
		ui.Green: "#d3f2d3", ui.Cyan: "#cdeff5", ui.Magenta: "#ecd9f7", ui.Dim: "#e6e6e6", ui.Red: "#f7d4d4",
	}[stateStyle(node.State)], "#fdf3cd")
}

// Both exports point each arrow from a bead to what it needs.

func (c *cli) drawMermaid(g queue.Graph) {
	escape := strings.NewReplacer("#", "#35;", `"`, "#34;", "<", "#60;", ">", "#62;", "&", "#38;", "`", "#96;", "%", "#37;", "$", "#36;", `\`, "#92;").Replace
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	numbers := map[bead.ID]int{}
	for i, node := range g.Nodes {
		numbers[node.ID] = i
		fmt.Fprintf(&b, "  n%d[\"%s<br>%s\"]\n  style n%[1]d fill:%[4]s,color:#000\n", i, escape(nodeCaption(node)), escape(ui.Line(node.Title)), nodeFill(node))
	}
	for _, edge := range g.Edges {
		needer, needed := edge.Ends()
		arrow := "-->"
		if name := edgeName(edge.Relation, false); name != "" {
			arrow = "-.->|" + name + "|"
		}
		fmt.Fprintf(&b, "  n%d %s n%d\n", numbers[needer], arrow, numbers[needed])
	}
	c.out.Printf("%s", b.String())
}

func (c *cli) drawDot(g queue.Graph) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	var b strings.Builder
	b.WriteString("digraph beads {\n  node [shape=box, style=filled];\n")
	for _, node := range g.Nodes {
		label := strings.ReplaceAll(escape(nodeCaption(node))+`\n`+escape(ui.Line(node.Title)), "&", "&amp;")
		fmt.Fprintf(&b, "  \"%s\" [label=\"%s\", fillcolor=\"%s\"];\n", escape(ui.Line(node.ID)), label, nodeFill(node))
	}
	for _, edge := range g.Edges {
		needer, needed := edge.Ends()
		style := ""
		if name := edgeName(edge.Relation, false); name != "" {
			style = ` [style=dashed, label="` + name + `"]`
		}
		fmt.Fprintf(&b, "  \"%s\" -> \"%s\"%s;\n", escape(ui.Line(needer)), escape(ui.Line(needed)), style)
	}
	c.out.Printf("%s}\n", b.String())
}
