package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func TestStatsJudgeEachRunOnce(t *testing.T) {
	rejected := &refs.Review{Verdict: refs.RequestChanges}
	type story []refs.Result
	for name, c := range map[string]struct {
		story story
		state queue.State
		via   string
		// runs, passed, failed, closed
		want [4]int
	}{
		"an outage is no failure": {
			story{{Status: refs.ExecutionFailed, Fault: refs.FaultRateLimit}, {Status: refs.Success}}, queue.Closed, "", [4]int{2, 1, 0, 1},
		},
		"nor is a conflict":        {story{{Status: refs.LandConflict}}, queue.Ready, "", [4]int{1, 0, 0, 0}},
		"nor a silent reviewer":    {story{{Status: refs.ReviewFailed}}, queue.Ready, "", [4]int{1, 0, 0, 0}},
		"a crash is":               {story{{Status: refs.ExecutionFailed}}, queue.Ready, "", [4]int{1, 0, 1, 0}},
		"a branch that waits":      {story{{Status: refs.AwaitingReview}}, queue.Review, "", [4]int{1, 0, 0, 0}},
		"a branch that was merged": {story{{Status: refs.AwaitingReview}}, queue.Closed, "a", [4]int{1, 1, 0, 1}},
		"a bead that was reopened": {story{{Status: refs.Success}}, queue.Ready, "", [4]int{1, 1, 0, 0}},
		"a result landed later": {
			story{{Status: refs.AwaitingReview, Fault: refs.FaultBusy}, {Status: refs.Success, Resumed: "a"}}, queue.Closed, "b", [4]int{1, 1, 0, 1},
		},
		"a result rejected later": {
			story{{Status: refs.AwaitingReview}, {Status: refs.ReviewFailed, Review: rejected, Resumed: "a"}}, queue.Ready, "", [4]int{1, 0, 1, 0},
		},
		"a person finishes the bead": {
			story{{Status: refs.CheckFailed}, {Status: refs.Success, By: "Ann"}}, queue.Closed, "", [4]int{1, 0, 1, 0},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for i := range c.story {
				r := &c.story[i]
				r.BeadID, r.AttemptID = "app-1", life.AttemptID(rune('a'+i))
				if r.By == "" {
					r.Harness = "agent"
				}
			}
			s := newHistory(c.story, []*queue.Item{{Head: &bead.Head{ID: "app-1", ClosedVia: c.via}, State: c.state}}).stats(time.Time{})
			require.Len(t, s.Tiers, 1)
			assert.Equal(t, c.want, [4]int{s.Runs, s.Passed, s.Failed, s.Closed})
		})
	}
}

func TestClosedBeadCostsAttemptsBeforeTheWindow(t *testing.T) {
	now := time.Now()
	s := newHistory([]refs.Result{
		{BeadID: "app-1", AttemptID: "a", Harness: "agent", Power: 3, Status: refs.CheckFailed, CostUSD: 1, DurationMS: 10, StartedAt: now.Add(-time.Hour), CostUnknown: true},
		{BeadID: "app-1", AttemptID: "b", Harness: "agent", Power: 6, Status: refs.Success, CostUSD: 2, DurationMS: 20, StartedAt: now},
	}, nil).stats(now.Add(-time.Minute))
	require.Len(t, s.Tiers, 1)
	assert.Equal(t, Cost{CostUSD: 2, DurationMS: 20}, s.Spent)
	assert.Equal(t, &Cost{CostUSD: 3, CostUnknown: true, DurationMS: 30}, s.Tiers[0].PerClosed)
}

func TestParseSince(t *testing.T) {
	now := time.Date(2027, 3, 15, 9, 30, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"12h": "03-14 21:30", "7d": "03-08 09:30", "2 weeks ago": "03-01 09:30", "3.days": "03-12 09:30", "1w": "03-08 09:30",
		"Yesterday": "03-14 00:00", "today": "03-15 00:00", "2027-01-31": "01-31 00:00", "2027-01-31T09:00:00Z": "01-31 10:00",
	} {
		got, err := ParseSince(text, now)
		require.NoError(t, err, text)
		assert.Equal(t, want, got.In(now.Location()).Format("01-02 15:04"), text)
	}
	for _, text := range []string{"7", "-1h", "01/02/2027", "soon"} {
		_, err := ParseSince(text, now)
		assert.ErrorContains(t, err, text)
	}
}
