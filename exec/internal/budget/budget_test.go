package budget

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/refs"
)

func TestAdmits(t *testing.T) {
	for name, c := range map[string]struct {
		pot         pot
		alone, want bool
	}{
		"no limit":                        {pot{spent: 900, reserved: 900}, false, true},
		"covered exactly":                 {pot{10, 3.5, 4}, false, true},
		"others have reserved the rest":   {pot{10, 3.5, 4.01}, false, false},
		"alone, with a little left":       {pot{10, 9.99, 0}, true, true},
		"alone, with nothing left":        {pot{10, 10, 0}, true, false},
		"ten dimes have spent the dollar": {pot{1, 0.9999999999999999, 0}, true, false},
	} {
		assert.Equal(t, c.want, c.pot.admits(2.5, c.alone), name)
	}
}

func TestShare(t *testing.T) {
	for name, c := range map[string]struct {
		pot    pot
		demand demand
		want   float64
	}{
		"no limit":                           {pot{}, demand{3, 1, 0, 1}, 0},
		"one job gets all but its review":    {pot{100, 10, 4}, demand{3, 1, 0, 1}, 89},
		"idle jobs keep room to start":       {pot{100, 0, 4}, demand{3, 1, 15, 16}, 5.25},
		"no more than its reservation":       {pot{5, 0, 4}, demand{3, 1, 7, 8}, 3},
		"no more than is left":               {pot{5, 4.5, 4}, demand{3, 1, 0, 1}, 0.5},
		"a limit even where nothing is free": {pot{5, 1, 4}, demand{0, 0, 0, 1}, 0.01},
	} {
		assert.InDelta(t, c.want, c.pot.share(c.demand), 1e-9, name)
	}
}

var (
	implement = Job{Harness: "h", Model: "small"}
	review    = Job{Review: true, Harness: "h", Model: "large"}
)

func TestExpected(t *testing.T) {
	h := history{}
	assert.EqualValues(t, guessImplement, h.expected(implement))
	assert.EqualValues(t, guessReview, h.expected(review))
	h.learn([]refs.Result{
		{Harness: "h", Model: "small", CostUSD: 2.5, Review: &refs.Review{Harness: "h", Model: "large", CostUSD: 0.5}},
		{Harness: "h", Model: "small", CostUSD: 9, Status: refs.ExecutionFailed},
	})
	assert.EqualValues(t, 2, h.expected(implement))
	assert.EqualValues(t, 0.5, h.expected(review))
	for range 9 {
		h.add(implement, 1)
	}
	assert.EqualValues(t, 1, h.expected(implement), "one call in ten may cost more")
}

func request() Request {
	return Request{Attempt: refs.NewAttemptID(), Metered: []Job{implement, review}}
}

func TestSixteenJobsStartUnderTheDefaultCap(t *testing.T) {
	b, granted := New(100, 16), 0.0
	for range 16 {
		r, err := b.Reserve(request())
		require.NoError(t, err)
		limit, err := r.Begin(implement)
		require.NoError(t, err)
		granted += limit + guessReview
	}
	assert.InDelta(t, 100, granted, 1e-6)
}

// Agents that keep to their limits never pass the cap, in whatever order they start and end.
func TestCapHolds(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit := 1 + 30*random.Float64()
		b := New(limit, 1+random.IntN(8))
		type call struct {
			*Reservation
			job   Job
			limit float64
		}
		var calls []call
		begin := func(r *Reservation, job Job) {
			if share, err := r.Begin(job); err == nil {
				calls = append(calls, call{r, job, share})
			} else {
				r.Release()
			}
		}
		for {
			for len(calls) < b.jobs {
				r, err := b.Reserve(request())
				if err != nil {
					break
				}
				begin(r, implement)
			}
			if len(calls) == 0 {
				break
			}
			i := random.IntN(len(calls))
			c := calls[i]
			calls = slices.Delete(calls, i, i+1)
			c.End(c.job, min(c.limit, 0.1+4*random.Float64()), true)
			if c.job.Review {
				c.Release()
			} else {
				begin(c.Reservation, review)
			}
		}
		assert.InDelta(t, limit, b.spent, 2*tolerance, "seed %d", seed)
	}
}

func TestDayCountsOthers(t *testing.T) {
	b := New(0, 1)
	r, err := b.Reserve(request())
	require.NoError(t, err)
	r.End(implement, 4, true)
	r.Release()
	costs := refs.Spending{{Attempt: r.request.Attempt, CostUSD: 4}, {Attempt: refs.NewAttemptID(), CostUSD: 6}}
	b.SetDay(10, time.Now().Add(-time.Hour), costs)
	_, err = b.Reserve(request())
	require.ErrorIs(t, err, ErrDaySpent)
	require.ErrorContains(t, err, "$10.00 spent")

	b.SetDay(10, time.Now().Add(time.Hour), nil)
	_, err = b.Reserve(request())
	require.NoError(t, err, "a new day")
}
