package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAgentPlansWithoutWriting(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent) {
		p := newProject(t, a, nil, steps{{Write: "design.md", Content: "Mine."}, {Say: "## Water the roses\nAcceptance: the soil is wet"}})
		p.bead = p.git("ddx", "plan", "Look after the garden", "--yes")
		assert.Equal(t, "ready", p.state())
		assert.Empty(t, p.find("design.md"))
	})
}
