package queue

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

func (f fixture) load(file string) ImportReport {
	f.Helper()
	var in bead.Incoming
	require.NoError(f, in.Read("file", strings.NewReader(file)))
	report, err := f.Import(f.Context(), &in, false)
	require.NoError(f, err)
	return report
}

func (f fixture) ready() []string {
	f.Helper()
	items, err := f.look().Unfinished()
	require.NoError(f, err)
	ids := []string{}
	for _, item := range items {
		if item.State == Ready {
			ids = append(ids, string(item.ID))
		}
	}
	return ids
}

func TestReadiness(t *testing.T) {
	edge := func(relation, on, more string) string {
		return fmt.Sprintf(`"dependencies":[{"depends_on_id":%q,"type":%q%s}]`, on, relation, more)
	}
	var file strings.Builder
	var want []string
	for id, fields := range map[string]string{
		"yes-open":            `"assignee":"ann","issue_type":"epic"`,
		"closed":              `"status":"closed","parent":"yes-open","blockedBy":["custom"]`,
		"custom":              `"status":"triage","parent":"yes-open"`,
		"pinned":              `"status":"pinned"`,
		"deleted":             `"status":"tombstone"`,
		"hooked":              `"status":"hooked"`,
		"wisp":                `"ephemeral":true`,
		"gate":                `"issue_type":"gate"`,
		"yes-released":        `"blockedBy":["closed","pinned","deleted","missing","yes-released"]`,
		"held":                `"blockedBy":["custom"]`,
		"held-child":          `"parent":"held"`,
		"held-grandchild":     `"parent":"held-child"`,
		"yes-child-of-closed": `"parent":"closed"`,
		"deferred":            `"defer_until":"2999-01-01T00:00:00Z"`,
		"deferred-child":      `"parent":"deferred"`,
		"yes-grandchild":      `"parent":"deferred-child","defer_until":"2001-01-01T00:00:00Z"`,
		"conditional":         edge("conditional-blocks", "yes-open", ""),
		"yes-link":            edge("parent_child", "held", ""),
		"waits-for-all":       edge("waits-for", "yes-open", ""),
		"yes-waits-for-any":   edge("waits-for", "yes-open", `,"metadata":"{\"gate\":\"any-children\"}"`),
	} {
		if fmt.Fprintf(&file, "{\"id\":%q,\"title\":\"x\",%s}\n", id, fields); strings.HasPrefix(id, "yes-") {
			want = append(want, id)
		}
	}
	f := newFixture(t)
	f.load(file.String())
	assert.ElementsMatch(t, want, f.ready())
	assert.Equal(t, []bead.ID{"custom"}, f.item("held-grandchild").HeldBy)
}

func TestATangleOfParentsHangsNothing(t *testing.T) {
	const size = 40
	var all []string
	for i := range size {
		all = append(all, fmt.Sprintf(`"a-%d"`, i))
	}
	file := `{"id":"b","title":"x"}` + "\n" + `{"id":"top","title":"x","blockedBy":["b"]}` + "\n"
	for _, id := range all {
		file += fmt.Sprintf(`{"id":%s,"title":"x","parent":[%s,"top"]}`+"\n", id, strings.Join(all, ","))
	}
	f := newFixture(t)
	assert.NotEmpty(t, f.load(file).Cycles)
	assert.Equal(t, []string{"b"}, f.ready())
	graph, err := f.look().Graph("", Walk{})
	require.NoError(t, err)
	assert.Len(t, graph.Nodes, size+2)
}

// store gives a bead a claim, whatever events could have led to it.
func (f fixture) store(id bead.ID, record life.Record) {
	f.Helper()
	body, err := refs.Claim{Record: record}.MarshalJSON()
	require.NoError(f, err)
	f.git("update-ref", "refs/ddx/claims/"+id.Encode(), f.git("commit-tree", "HEAD^{tree}", "-m", "Released", "-m", string(body)))
}

func TestUnblockAndReopenFreeWhatTheLoopSetAside(t *testing.T) {
	f := newFixture(t, "parked", "declined", "landed", "approved", "human", "cooling")
	here := gitstore.OID(f.git("rev-parse", "HEAD"))
	elsewhere := gitstore.OID(strings.Repeat("1", len(here)))
	findings := []life.Finding{{Summary: "no tests"}}
	said := life.Context{Findings: findings}
	asked, err := f.View()
	require.NoError(t, err)
	approved, err := asked.Load("approved")
	require.NoError(t, err)
	f.store("parked", life.Record{State: life.Parked{For: life.OutOfAttempts, Why: "four"}, Retry: life.Retry{Attempts: 4, Power: 9}, Context: said})
	f.store("declined", life.Record{State: life.Parked{For: life.KeptClashing, Why: "three"}, Retry: life.Retry{Conflicts: 3, Power: 6}})
	f.store("landed", life.Record{State: life.Landed{Landing: life.Landing{Key: "k", Commit: elsewhere, Branch: "topic"}}})
	f.store("approved", life.Record{Kept: &life.Kept{Commit: elsewhere, Stage: life.Approved, Fingerprint: FingerprintOf(approved)}})
	f.store("human", life.Record{Kept: &life.Kept{Commit: here, Stage: life.Human}})
	f.store("cooling", life.Record{Retry: life.Retry{Attempts: 1, After: time.Now().Add(time.Hour)}})
	f.requireStates(Blocked, Declined, Review, Review, Review, Ready)
	_, err = f.Claim(t.Context(), "landed")
	require.ErrorContains(t, err, "landed on topic")

	require.NoError(t, f.Unblock(t.Context(), "parked", "landed", "cooling"))
	f.requireStates(Ready, Declined, Review, Review, Review, Ready)
	assert.Equal(t, life.Record{State: life.Free{}, Retry: life.Retry{Power: 9}, Context: said}, f.item("parked").Claim.Record)

	require.True(t, f.item("cooling").CoolingDown())
	require.NoError(t, f.ClearCooldown(t.Context(), "cooling"))
	assert.Equal(t, life.Retry{Attempts: 1}, f.item("cooling").Claim.Retry)
	assert.Empty(t, f.git("status", "--porcelain"))

	require.NoError(t, f.Reopen(t.Context(), "", "declined", "landed", "approved", "human"))
	f.requireStates(Ready, Ready, Ready, Ready, Ready, Ready)
	assert.Equal(t, life.Record{State: life.Free{}}, f.item("declined").Claim.Record)
	assert.Equal(t, life.Rework, f.item("approved").Claim.Stage())
	assert.Equal(t, &life.Kept{Commit: here, Stage: life.Rework}, f.item("human").Claim.Kept)

	// A tree without the reopening still leaves the landed bead alone.
	f.git("restore", ".")
	assert.Equal(t, Review, f.item("landed").State)
}

// counting is a source that records what is asked of it.
type counting struct {
	bead.Source
	loaded []bead.ID
}

func (c *counting) Load(id bead.ID) (*bead.Bead, error) {
	c.loaded = append(c.loaded, id)
	return c.Source.Load(id)
}

func (c *counting) List() (bead.Listing, error) { return bead.Listing{}, os.ErrPermission }

func TestOneBeadIsShownWithoutReadingTheRest(t *testing.T) {
	f := newFixture(t, "a-1", "a-2", "a-3")
	require.NoError(t, f.Link(t.Context(), "a-1", bead.Blocks, "a-2"))
	source := &counting{Source: f.dir}
	v := newView(source, &history{}, f.ledger)
	item, err := v.Find("a-1")
	require.NoError(t, err)
	_, err = v.Detail(item, nil)
	require.NoError(t, err)
	assert.Equal(t, []bead.ID{"a-2"}, item.HeldBy)
	assert.NotContains(t, source.loaded, bead.ID("a-3"))
}
