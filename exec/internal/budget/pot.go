// Package budget decides what may be spent: on a run, in a day, and by one call to an agent.
package budget

// tolerance is a hundredth of a cent. Ten runs at $0.10 reach a cap of $1, though their sum in floating
// point falls just short.
const tolerance = 1e-4

// pot is one limit on spending, in dollars. Its methods are pure.
type pot struct {
	limit float64 // 0 is none
	spent float64
	// reserved is what attempts in hand have been promised and have not spent.
	reserved float64
}

// empty reports whether nothing more may be spent.
func (p pot) empty() bool { return p.limit > 0 && p.limit-p.spent < tolerance }

// admits reports whether an attempt that is expected to cost so much may start. If no other is in
// hand it may whenever anything is left, or a limit below the cautious guess would allow no work.
func (p pot) admits(expected float64, alone bool) bool {
	return p.limit == 0 || !p.empty() && (alone || p.limit-p.spent-p.reserved >= expected-tolerance)
}

// demand is what one call needs to know of its attempt and of the other jobs.
type demand struct {
	// own is what is reserved for this call, and later what is for the rest of its attempt.
	own, later float64
	// idle counts the jobs that have no attempt, and sharers those whose agent is not running, this one included.
	idle, sharers int
}

// share returns the most that one call may spend, or 0 for no limit. That is its reservation and an
// even part of what is left once each idle job could start such an attempt too.
func (p pot) share(d demand) float64 {
	if p.limit == 0 {
		return 0
	}
	left := p.limit - p.spent
	spare := left - p.reserved - float64(d.idle)*(d.own+d.later)
	// A call that was expected to be free has no reservation, but it needs some limit.
	return max(min(max(d.own+max(spare, 0)/float64(max(d.sharers, 1)), tolerance*100), left), tolerance)
}

// least returns the strictest of some limits, where 0 is none.
func least(limits ...float64) (strictest float64) {
	for _, limit := range limits {
		if limit > 0 && (strictest == 0 || limit < strictest) {
			strictest = limit
		}
	}
	return strictest
}
