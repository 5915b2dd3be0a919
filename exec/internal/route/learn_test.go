package route

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

var three = []config.Tier{{Power: 3, Model: "small"}, {Power: 6, Model: "medium"}, {Power: 9, Model: "large"}}

// madeUp is each tier's rate and mean cost. The top one always passes, and each run buys a review.
type madeUp [3]struct{ rate, usd float64 }

// bill returns what learning pays for 200 beads, over what the best fixed ladder would have.
func bill(before, after madeUp, seed uint64) float64 {
	const beads, review = 200, 0.15
	luck := rand.New(rand.NewPCG(seed, 1))
	var experience refs.Experience
	var paid float64
	var fixed [4]float64
	for n := range beads {
		ladder, difficulty := before, luck.NormFloat64()
		if n >= beads/2 {
			ladder = after
		}
		var runs [3]life.Run
		for i, tier := range ladder {
			runs[i] = life.Run{Tier: life.TierOf(three[i]), Grade: life.Fail}
			runs[i].CostUSD = review + tier.usd*math.Exp(0.35*difficulty+0.45*luck.NormFloat64()-0.16)
			if math.Erfc(-(0.8*difficulty+0.6*luck.NormFloat64())/math.Sqrt2)/2 <= tier.rate {
				runs[i].Grade = life.Pass
			}
		}
		for i, rungs := range [][]int{{0, 1, 2}, {0, 2}, {1, 2}, {2}} {
			for _, rung := range rungs {
				if fixed[i] += runs[rung].CostUSD; runs[rung].Grade == life.Pass {
					break
				}
			}
		}
		evidence, made := Weigh(experience, three), []life.Run{}
		for least := config.MinPower; len(made) == 0 || made[len(made)-1].Grade == life.Fail; {
			power, _ := evidence.Choose(Rungs(three, least), len(made) > 0, luck.Uint64())
			run := runs[power/3-1]
			run.Hard = len(made) > 0
			made, least, paid = append(made, run), power+1, paid+run.CostUSD
		}
		experience.Beads = append(experience.Beads, refs.BeadExperience{Experience: life.Experience{Runs: made}})
	}
	return paid / slices.Min(fixed[:])
}

func TestTheBillIsNearThatOfTheBestFixedLadder(t *testing.T) {
	const seeds = 10
	ladders := map[string][]madeUp{
		"lowest best":    {{{0.8, 0.05}, {0.9, 0.4}, {1, 1}}},
		"lowest useless": {{{0.1, 0.5}, {0.8, 0.4}, {1, 1}}},
		"lowest dear":    {{{0.6, 1.2}, {0.85, 0.25}, {1, 1}}},
		"middle useless": {{{0.7, 0.05}, {0.75, 0.7}, {1, 1}}},
		"top best":       {{{0.4, 0.6}, {0.7, 0.8}, {1, 1}}},
		"all alike":      {{{0.5, 0.2}, {0.8, 0.5}, {1, 1}}},
		"gets worse":     {{{0.8, 0.1}, {0.85, 0.8}, {1, 1}}, {{0.05, 0.5}, {0.85, 0.8}, {1, 1}}},
		"gets better":    {{{0.05, 0.3}, {0.85, 0.8}, {1, 1}}, {{0.85, 0.1}, {0.85, 0.8}, {1, 1}}},
	}
	var mean float64
	for name, halves := range ladders {
		var ratios []float64
		for seed := range uint64(seeds) {
			ratios = append(ratios, bill(halves[0], halves[len(halves)-1], seed))
			mean += ratios[seed] / float64(seeds*len(ladders))
		}
		assert.LessOrEqual(t, slices.Max(ratios), 1.2, name)
		t.Logf("%s: %.2f to %.2f", name, slices.Min(ratios), slices.Max(ratios))
	}
	assert.LessOrEqual(t, mean, 1.12)
	t.Logf("mean: %.3f", mean)
}

// uselessLowest has beads that failed at the lowest tier, and passed at the next.
func uselessLowest(beads int, change func(*life.Run)) (e refs.Experience) {
	for range beads {
		runs := []life.Run{
			{Tier: life.TierOf(three[0]), Grade: life.Fail, CostUSD: 1},
			{Tier: life.TierOf(three[1]), Grade: life.Pass, CostUSD: 1, Hard: true},
		}
		change(&runs[0])
		change(&runs[1])
		e.Beads = append(e.Beads, refs.BeadExperience{Experience: life.Experience{Runs: runs}})
	}
	return e
}

func TestWhatDecidesTheFirstTier(t *testing.T) {
	asItIs, newModel := func(*life.Run) {}, slices.Clone(three)
	newModel[0].Model = "newer"
	for name, c := range map[string]struct {
		experience refs.Experience
		tiers      []config.Tier
		want       config.Power
		why        string
	}{
		"evidence":        {uselessLowest(20, asItIs), three, 6, "skips tier 3; a landing is expected to cost"},
		"little evidence": {uselessLowest(7, asItIs), three, 3, "only 7 of the 8 beads"},
		"unknown costs": {
			uselessLowest(20, func(r *life.Run) { r.CostUnknown = true }), three, 3,
			"cost of tier 3 is unknown",
		},
		"no costs": {
			uselessLowest(20, func(r *life.Run) { r.CostUSD = 0 }), three, 3,
			"no tier has reported a cost",
		},
		"a subscription": {
			uselessLowest(20, func(r *life.Run) { r.CostUSD, r.UnbilledUSD = 0, 1 }), three, 6,
			"skips tier 3",
		},
		"not judged":  {uselessLowest(20, func(r *life.Run) { r.Grade = "" }), three, 3, "only 0 of"},
		"a new model": {uselessLowest(20, asItIs), newModel, 3, "too few runs"},
	} {
		power, why := Weigh(c.experience, c.tiers).Choose(c.tiers, false, 1)
		assert.Equal(t, c.want, power, name)
		assert.Contains(t, why, c.why, name)
	}
	assert.Equal(t, []config.Power{6, 9}, Weigh(uselessLowest(20, asItIs), three).Preferred(three).Powers)
}
