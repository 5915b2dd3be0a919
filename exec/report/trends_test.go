package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/git-ddx/git-ddx/refs"
)

func TestTrendsAccountForEveryDollarAndSecond(t *testing.T) {
	now := time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC)
	midnight := now.Truncate(24 * time.Hour)
	got := newHistory([]refs.Result{
		{BeadID: "old", AttemptID: "1", Harness: "h", Status: refs.Success, CostUSD: 50, StartedAt: now.Add(-25 * time.Hour)},
		{BeadID: "a", AttemptID: "2", Harness: "h", Status: refs.CheckFailed, CostUSD: 1, StartedAt: midnight.Add(-time.Hour), DurationMS: 700},
		{
			BeadID: "a", AttemptID: "3", Harness: "h", Status: refs.Success, CostUSD: 4, StartedAt: midnight.Add(-time.Second), DurationMS: 2000,
			Times: &refs.Times{AgentMS: 1000, ChecksMS: 500, ReviewMS: 300}, Review: &refs.Review{CostUSD: 1},
		},
		{BeadID: "b", AttemptID: "4", Harness: "h", Status: refs.Success, CostUSD: 2, StartedAt: now, DurationMS: 50},
		{BeadID: "by-hand", AttemptID: "5", Status: refs.Success, StartedAt: now},
	}, nil).trends(1, now)

	assert.Equal(t, []Day{{now.AddDate(0, 0, -1), 0, Cost{CostUSD: 1, DurationMS: 700}}, {midnight, 2, Cost{CostUSD: 6, DurationMS: 2050}}}, got.Days)
	assert.Equal(t,
		[]Cost{{CostUSD: 5, DurationMS: 1050}, {CostUSD: 1, DurationMS: 300}, {DurationMS: 500}, {DurationMS: 200}, {CostUSD: 1, DurationMS: 700}},
		[]Cost{got.Agents, got.Review, got.Checks, got.Waiting, got.Retries})
	assert.Equal(t, Cost{CostUSD: 7, DurationMS: 2750}, got.Spent)
}
