package report

import (
	"sort"
	"time"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/refs"
)

// Trends are the [Stats] of some days, with each day's figures and what the time and the money went to.
type Trends struct {
	Stats
	// Days ends with today. The first has only the part of that day which is within the period.
	Days []Day
	// Agents, Review, Checks and Waiting divide the attempts that did not fail. Waiting includes set-up.
	Agents, Review, Checks, Waiting Cost
	// Retries is the whole of the attempts whose result was turned down.
	Retries Cost
}

// Day is what the attempts that ended on one local day came to.
type Day struct {
	Start  time.Time
	Landed int
	Cost
}

// TrendsOf returns the trends of so many days up to now, which is the period that [ParseSince] makes of "7d".
// warn is told of records that cannot be read.
func TrendsOf(p run.Project, days int, now time.Time, warn func(string)) (Trends, error) {
	h, err := wholeHistory(p, warn)
	return h.trends(days, now), err
}

func (h history) trends(days int, now time.Time) Trends {
	since := now.Add(-time.Duration(days) * 24 * time.Hour)
	t := Trends{Stats: h.stats(since)}
	for start := since; !start.After(now); {
		t.Days = append(t.Days, Day{Start: start})
		start = time.Date(since.Year(), since.Month(), since.Day()+len(t.Days), 0, 0, 0, 0, now.Location())
	}
	for _, e := range h.spending {
		if day := t.dayOf(e.At); day != nil && (e.Kind == refs.OnErrand || e.Kind == refs.Unrecorded) {
			day.add(costOfExpense(e))
		}
	}
	for _, r := range h.results {
		day := t.dayOf(r.Ended())
		if day == nil || !byAgent(r) {
			continue
		}
		day.add(costOf(r))
		if closer, ok := h.closer(r.BeadID); ok && closer.AttemptID == r.AttemptID {
			day.Landed++
		}
		if h.outcome(r) == failed {
			t.Retries.add(costOf(r))
		} else {
			t.apportion(r)
		}
	}
	return t
}

// dayOf returns nil for a time before the first day.
func (t *Trends) dayOf(at time.Time) *Day {
	if next := sort.Search(len(t.Days), func(i int) bool { return t.Days[i].Start.After(at) }); next > 0 {
		return &t.Days[next-1]
	}
	return nil
}

// apportion gives all of the time of a record without Times, such as the first release's, to the agent.
func (t *Trends) apportion(r refs.Result) {
	times := refs.Times{AgentMS: r.DurationMS}
	if r.Times != nil {
		times = *r.Times
	}
	review := Cost{DurationMS: times.ReviewMS}
	if r.Review != nil {
		review.CostUSD = r.Review.CostUSD
	}
	t.Review.add(review)
	t.Agents.add(Cost{r.CostUSD - review.CostUSD, r.UnbilledUSD, r.CostUnknown, times.AgentMS})
	t.Checks.add(Cost{DurationMS: times.ChecksMS})
	t.Waiting.add(Cost{DurationMS: max(r.DurationMS-times.AgentMS-times.ChecksMS-times.ReviewMS, 0)})
}
