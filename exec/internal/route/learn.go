package route

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// These were chosen on the made-up ladders of the tests.
const (
	// No tier is skipped before minBeads have been judged, or before it has had minRuns itself.
	minBeads, minRuns = 8, 3
	// halfLife is how many beads later a run counts half as much.
	halfLife = 30
	// borrowed is how many runs a tier's record on fresh beads is worth on hard ones, and the other way round.
	borrowed = 3
	// costSpread is the standard deviation of the logarithm of a run's cost.
	costSpread = 0.5
	// narrowing divides the variance of each draw. Plain Thompson sampling explores more than a short queue repays.
	narrowing = 2
	// dearer is how many times the cost of the tier below is assumed for one that has not run.
	dearer = 2
	// leastRate bounds the cost of repeating the top tier, as max_attempts does.
	leastRate = 0.25
)

// tally sums runs, each weighted by its age.
type tally struct{ runs, passes, priced, usd float64 }

func (t tally) with(other tally) tally {
	byRuns, byPriced := borrowed/max(other.runs, borrowed), borrowed/max(other.priced, borrowed)
	return tally{
		t.runs + byRuns*other.runs, t.passes + byRuns*other.passes, t.priced + byPriced*other.priced,
		t.usd + byPriced*other.usd,
	}
}

// record is how one tier has done.
type record struct {
	fresh, hard tally
	runs        int
}

// guess is a tier's chance of passing, and the cost of a run with its review.
type guess struct{ rate, usd float64 }

// guess draws from what the tally makes likely or, without a source of luck, returns the mean.
func (t tally) guess(luck *rand.Rand, costBelow float64) guess {
	g := guess{rate: (t.passes + 0.5) / (t.runs + 1), usd: dearer * costBelow}
	if t.priced > 0 {
		g.usd = t.usd / t.priced
	}
	if luck == nil {
		return g
	}
	g.rate += math.Sqrt(g.rate*(1-g.rate)/(t.runs+2)/narrowing) * luck.NormFloat64()
	g.rate = min(max(g.rate, 0), 1)
	if t.priced > 0 {
		g.usd *= math.Exp(costSpread / math.Sqrt(narrowing*(t.priced+0.5)) * luck.NormFloat64())
	}
	return g
}

// Evidence is how some tiers have done. Its methods are pure.
type Evidence struct {
	records map[life.Tier]record
	beads   int
}

// Weigh sums the runs of the given tiers. Unbilled use is a cost only where nothing is billed.
func Weigh(experience refs.Experience, tiers []config.Tier) Evidence {
	e := Evidence{records: map[life.Tier]record{}}
	counts := func(run life.Run) bool {
		return run.Grade != "" && slices.ContainsFunc(tiers, func(t config.Tier) bool {
			return life.TierOf(t) == run.Tier
		})
	}
	billed := slices.ContainsFunc(experience.Beads, func(b refs.BeadExperience) bool {
		return slices.ContainsFunc(b.Runs, func(run life.Run) bool { return counts(run) && run.CostUSD > 0 })
	})
	for _, b := range slices.Backward(experience.Beads) {
		weight := math.Exp2(-float64(e.beads) / halfLife)
		if slices.ContainsFunc(b.Runs, counts) {
			e.beads++
		}
		for _, run := range b.Runs {
			if counts(run) {
				e.records[run.Tier] = e.records[run.Tier].with(run, weight, billed)
			}
		}
	}
	return e
}

func (r record) with(run life.Run, weight float64, billed bool) record {
	t := &r.fresh
	if run.Hard {
		t = &r.hard
	}
	r.runs++
	t.runs += weight
	if run.Grade == life.Pass {
		t.passes += weight
	}
	if !billed {
		run.CostUSD = run.UnbilledUSD
	}
	if !run.CostUnknown {
		t.priced += weight
		t.usd += weight * run.CostUSD
	}
	return r
}

// doubt says why the evidence cannot decide among some tiers, or is "".
func (e Evidence) doubt(tiers []config.Tier) string {
	if e.beads < minBeads {
		return fmt.Sprintf("only %d of the %d beads needed to learn from have been judged", e.beads, minBeads)
	}
	var spent float64
	for _, tier := range tiers {
		r := e.records[life.TierOf(tier)]
		if r.runs > 0 && r.fresh.priced+r.hard.priced == 0 {
			return fmt.Sprintf("the cost of tier %d is unknown", tier.Power)
		}
		spent += r.fresh.usd + r.hard.usd
	}
	if spent == 0 {
		return "no tier has reported a cost"
	}
	return ""
}

// start returns the tier from which a landing is expected to cost least, and that cost from each. It works down from
// the top, which is repeated until it passes: after a failure, a bead goes on with whichever higher tier is then
// cheapest.
func (e Evidence) start(tiers []config.Tier, hard bool, luck *rand.Rand) (chosen int, expected []float64) {
	now, later := make([]guess, len(tiers)), make([]guess, len(tiers))
	var costBelow float64
	for i, tier := range tiers {
		r := e.records[life.TierOf(tier)]
		now[i], later[i] = r.fresh.with(r.hard).guess(luck, costBelow), r.hard.with(r.fresh).guess(luck, costBelow)
		costBelow = max(costBelow, later[i].usd)
	}
	if hard {
		now = later
	}
	chosen, expected = len(tiers)-1, make([]float64, len(tiers))
	afterFailure := later[chosen].usd / max(later[chosen].rate, leastRate)
	for i, tier := range slices.Backward(tiers) {
		expected[i] = now[i].usd + (1-now[i].rate)*afterFailure
		afterFailure = min(afterFailure, later[i].usd+(1-later[i].rate)*afterFailure)
		if expected[i] <= expected[chosen] || e.records[life.TierOf(tier)].runs < minRuns {
			chosen = i
		}
	}
	return chosen, expected
}

// Choose returns the power with which a bead should go on, and why. tiers have one power each, weakest first. hard says
// that the bead has failed before. One seed always gives one answer.
func (e Evidence) Choose(tiers []config.Tier, hard bool, seed uint64) (_ config.Power, why string) {
	if doubt := e.doubt(tiers); doubt != "" {
		return tiers[0].Power, "the lowest tier that is left, since " + doubt
	}
	chosen, _ := e.start(tiers, hard, rand.New(rand.NewPCG(seed, 0)))
	best, expected := e.start(tiers, hard, nil)
	power := tiers[chosen].Power
	switch {
	case e.records[life.TierOf(tiers[chosen])].runs < minRuns:
		why = "it has had too few runs to be judged"
	case chosen != best:
		why = fmt.Sprintf("trying it, in case it is cheaper than it looks: "+
			"a landing is expected to cost $%.2f from it, and $%.2f from tier %d",
			expected[chosen], expected[best], tiers[best].Power)
	case chosen > 0:
		why = fmt.Sprintf("a landing is expected to cost $%.2f from it, and $%.2f from tier %d", expected[chosen],
			expected[0], tiers[0].Power)
	default:
		why = fmt.Sprintf("a landing is expected to cost least from it: $%.2f", expected[chosen])
	}
	if chosen > 0 {
		why = fmt.Sprintf("skips tier %d; %s", tiers[0].Power, why)
	}
	return power, why
}

// Ladder is the tiers that a bead is best taken through.
type Ladder struct {
	Powers []config.Power `json:"powers"`
	// LandingUSD is what a landing is then expected to cost. It is nil if Doubt says why the evidence cannot tell.
	LandingUSD *float64 `json:"landing_usd"`
	Doubt      string   `json:"doubt,omitempty"`
}

// Preferred returns the ladder that looks best now. Choose strays from it at times, to keep the evidence fresh.
func (e Evidence) Preferred(tiers []config.Tier) Ladder {
	ladder := Ladder{Doubt: e.doubt(tiers)}
	for len(tiers) > 0 {
		next := 0
		if ladder.Doubt == "" {
			var expected []float64
			if next, expected = e.start(tiers, len(ladder.Powers) > 0, nil); ladder.LandingUSD == nil {
				ladder.LandingUSD = &expected[next]
			}
		}
		ladder.Powers, tiers = append(ladder.Powers, tiers[next].Power), tiers[next+1:]
	}
	return ladder
}

// Rungs returns the first tier of each power from a given one up or, if there are none, the strongest.
func Rungs(tiers []config.Tier, least config.Power) []config.Tier {
	return slices.CompactFunc(slices.Clone(atLeast(tiers, least)), func(a, b config.Tier) bool {
		return a.Power == b.Power
	})
}
