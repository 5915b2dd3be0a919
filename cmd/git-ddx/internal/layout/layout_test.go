package layout

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLongestChain(t *testing.T) {
	g := Graph{0: {}, 1: {0}, 2: {1}, 3: {2, 4}, 4: {5}, 5: {}}
	assert.Equal(t, []int{0, 1, 2, 3}, g.LongestChain(func(int) bool { return true }))
	assert.Equal(t, []int{5, 4, 3}, g.LongestChain(func(node int) bool { return node > 1 }), "what is done holds nothing up")
	assert.Len(t, Graph{{1}, {2}, {0}}.LongestChain(func(int) bool { return true }), 3, "a cycle ends")
	assert.Empty(t, g.LongestChain(func(int) bool { return false }))
}

func TestAnImpliedEdgeIsLeftOutAndACycleIsKept(t *testing.T) {
	assert.Len(t, Graph{{}, {0}, {0, 1}}.Draw().Routes, 2)
	routes := Graph{{1}, {0}}.Draw().Routes
	require.Len(t, routes, 2)
	assert.True(t, routes[1].Cycle)
}

func TestNothingOverlapsAndEdgesLeadRight(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		g := make(Graph, random.IntN(30))
		for node := range g {
			for range random.IntN(3) {
				g[node] = append(g[node], random.IntN(len(g)))
			}
		}
		d := g.Draw()
		for i, a := range d.Nodes {
			require.True(t, a.Y > 0.49 && a.Y < d.Height-0.49 && a.Column < d.Columns, "seed %d", seed)
			for _, b := range d.Nodes[:i] {
				require.True(t, a.Column != b.Column || math.Abs(a.Y-b.Y) > 0.99, "seed %d", seed)
			}
		}
		for _, route := range d.Routes {
			require.Contains(t, g[route.To], route.From)
			for i, place := range route.Places {
				require.True(t, route.Cycle || place.Column == d.Nodes[route.From].Column+i, "seed %d", seed)
			}
		}
	}
}
