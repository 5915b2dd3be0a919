package queue

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

func TestPlanReadsEachWayOfNamingADependency(t *testing.T) {
	v := newFixture(t).look()
	for _, line := range []string{
		"Depends on: 1", "depends-on: #1", "**Blocked by**: `a-1`", "- Depends\u00a0on: CAFE\u0301, au lait", "Depends on:\n- 1. Café, au lait",
		"### Dependencies\n\n* a-1", "### Acceptance\n- works\n- Depends on: 1",
	} {
		drafts, err := v.Plan("## 1. Café, au lait\nID: a-1\nDepends on: none\n## Second\n"+line, "a", bead.Draft{})
		require.NoError(t, err, line)
		assert.Equal(t, []bead.ID{"a-1"}, drafts[1].DependsOn, line)
		assert.Empty(t, drafts[1].Description, line)
	}
}

func TestPlanReadsAWordBeforeTheNumber(t *testing.T) {
	v := newFixture(t).look()
	for _, title := range []string{"Step 1: Index", "Step 1. Index", "STEP 1 — Index"} {
		for _, name := range []string{"1", "Step 1", "index"} {
			drafts, err := v.Plan("## "+title+"\n## Step 2: Query\nDepends on: "+name, "a", bead.Draft{})
			require.NoError(t, err, title)
			assert.Equal(t, []bead.ID{drafts[0].ID}, drafts[1].DependsOn, title)
		}
	}
}

func TestPlanNamesTheFault(t *testing.T) {
	v := newFixture(t, "old-2").look()
	for text, want := range map[string]string{
		"# Only an epic":                  "no line starts a bead",
		"Hello\n## A":                     "line 1: text before the first heading",
		"---\nid: x\n---\n## A\n##":       "line 5: a bead needs a title",
		"---\n## A\n---\n## B":            "line 1: text before the first heading",
		"## A\n##":                        "line 2: a bead needs a title",
		"## A\n```\n## B":                 "line 2: the code fence is never closed",
		"## A\nPriority: high":            "line 2: priority 'high'",
		"## A\nType: bug\nType: task":     "line 3: a second type",
		"## A\nType: whatever you like":   "line 2: a type is one word",
		"## A\nDepends on: 2":             "line 2: '2' is neither",
		"## A\n## A\n## B\nDepends on: A": "line 4: 'A' names 2 beads",
		strings.Repeat("## A\n", 1001):    "limit of 1000 beads",
	} {
		_, err := v.Plan(text, "a", bead.Draft{})
		assert.ErrorContains(t, err, want)
	}
}
