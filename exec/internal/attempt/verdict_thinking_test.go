package attempt

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/git-ddx/git-ddx/refs"
)

func TestReasoningIsNotTheVerdict(t *testing.T) {
	const (
		approve = `{"verdict":"APPROVE"}`
		block   = `{"verdict":"BLOCK","summary":"It leaves </think> in."}`
		none    = refs.Verdict("")
	)
	fence := func(text string) string { return "\n```json\n" + text + "\n```\n" }
	for _, c := range []struct {
		answer string
		want   refs.Verdict
	}{
		{"<think>Fine.</think>" + approve, refs.Approve},
		{"\r\n<think>\r\nFine.\r\n</think>\r\n\r\n" + approve, refs.Approve},
		{"<think>One.</think>\n<thinking>Two.</thinking>" + approve, refs.Approve},
		{"[THINK]Fine.[/THINK]" + approve, refs.Approve},
		{"The template opened the tag.\n</think>\n" + approve, refs.Approve},
		{"<think>A draft:" + fence(`{"verdict":"BLOCK"}`) + "</think>" + fence(approve), refs.Approve},
		{"<think>" + fence(approve) + "</think>" + block, refs.Block},
		{block, refs.Block},
		{fence(block), refs.Block},
		{"<think>" + approve + "</think>", none},
		{"<think>Cut off:" + fence(approve), none},
		{fence(block) + "It prints\n</think>\n" + fence(approve), none},
		{"It prints </think>" + approve, none},
	} {
		review, err := ParseReview(c.answer)
		assert.Equal(t, c.want, review.Verdict, c.answer)
		assert.Equal(t, c.want == none, err != nil, c.answer)
	}
}
