package planner

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExtractFindsThePlan(t *testing.T) {
	const plan = "# P\n## A\n```sh\nmake\n```\nAcceptance: a\n"
	for _, answer := range []string{
		plan,
		"Here it is.\r\n\r\n" + plan,
		"I ran:\n```\nls\n```\n" + plan,
		"Sure.\n```markdown\n" + plan + "```\nShall I go on?",
		"````\n" + plan + "````",
	} {
		assert.Equal(t, plan, Extract(answer), answer)
	}
}
