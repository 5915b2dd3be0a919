package attempt

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

func TestParseVerdict(t *testing.T) {
	const (
		approve = `{"verdict":"APPROVE","summary":"Fine.","findings":[]}`
		block   = `{"verdict":"BLOCK"}`
		none    = refs.Verdict("")
	)
	fence := func(text string) string { return "```json\n" + text + "\n```\n" }
	for answer, want := range map[string]refs.Verdict{
		approve:                                   refs.Approve,
		"\n " + approve + "\r\n":                  refs.Approve,
		fence(approve):                            refs.Approve,
		"```\r\n" + approve + "\r\n```":           refs.Approve,
		fence("x := 1") + fence(approve):          refs.Approve,
		"I read it all.\n" + fence(approve):       refs.Approve,
		fence(block) + "That is all.":             refs.Block,
		"":                                        none,
		"APPROVE":                                 none,
		`"APPROVE"`:                               none,
		"[" + approve + "]":                       none,
		"I would say " + approve:                  none,
		approve + block:                           none,
		fence(approve) + "But I do not.":          none,
		fence(approve) + fence("x := 1"):          none,
		fence(block) + fence(approve):             none,
		"```json\n" + approve:                     none,
		`{"verdict":"approve"}`:                   none,
		`{"verdict":true}`:                        none,
		`{"summary":"APPROVE"}`:                   none,
		`{"verdict":"APPROVE","findings":""}`:     none,
		`{"verdict":"BLOCK","verdict":"APPROVE"}`: none,
	} {
		review, err := ParseReview(answer)
		assert.Equal(t, want, review.Verdict, answer)
		assert.Equal(t, want == none, err != nil, answer)
	}
}

func TestParseKeepsEveryFinding(t *testing.T) {
	review, err := ParseReview(`{"verdict":"REQUEST_CHANGES","findings":[{"severity":1,"summary":"a","location":null},"b",{"issue": "c"}]}`)
	require.NoError(t, err)
	assert.Equal(t, []life.Finding{{Severity: "1", Summary: "a"}, {Summary: "b"}, {Summary: `{"issue":"c"}`}}, review.Findings)
}

func TestSchemaIsJSON(t *testing.T) { assert.True(t, json.Valid([]byte(ReviewSchema))) }
