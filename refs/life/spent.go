package life

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// chargesKept is how long a record remembers what an attempt cost: long enough to cover today in any time zone.
const chargesKept = 48 * time.Hour

// Charges holds what each recent attempt has cost in dollars or, while it runs, is expected to.
type Charges map[AttemptID]float64

// Spent is a bead's metered cost. An attempt counts from its claim on, so none is free for having died.
type Spent struct {
	// USD is what counts against the bead's own budget.
	USD float64
	// Charges outlast a landing, because they count towards every clone's budget for the day.
	Charges Charges
	// Earlier lists the charges from before USD last started afresh. What they give back does not lower it.
	Earlier []AttemptID
}

// restart counts from nothing, but for the attempt that is running, if any.
func (s *Spent) restart(running AttemptID) {
	s.USD = s.Charges[running]
	s.Earlier = slices.DeleteFunc(slices.Sorted(maps.Keys(s.Charges)), func(id AttemptID) bool { return id == running })
}

// charge sets what one attempt has cost, and forgets the old ones.
func (s *Spent) charge(attempt AttemptID, usd float64, now time.Time) {
	if s.Charges[attempt] == usd {
		return
	}
	if usd > s.Charges[attempt] || !slices.Contains(s.Earlier, attempt) {
		s.USD = max(s.USD+usd-s.Charges[attempt], 0)
	}
	next := Charges{}
	for id, cost := range s.Charges {
		if id != attempt && id.Since(now.Add(-chargesKept)) {
			next[id] = cost
		}
	}
	if usd != 0 {
		next[attempt] = usd
	}
	s.Charges = next
}

// runningAttempt returns the holder's attempt, or "".
func (r Record) runningAttempt() AttemptID {
	if holder := r.Holder(); holder != nil {
		return holder.Token
	}
	return ""
}

// running returns what the holder's attempt has been charged.
func (r Record) running() float64 { return r.Spent.Charges[r.runningAttempt()] }

// Charged says what an attempt has cost so far, whether or not it still holds the bead.
type Charged struct {
	Attempt AttemptID
	USD     float64
	// Rules are given if the attempt is at a part of the bead, and so has not brought them with its claim.
	Rules Rules
}

func (e Charged) apply(r *Record, now time.Time) error {
	r.Rules = cmp.Or(e.Rules, r.Rules)
	r.Spent.charge(e.Attempt, e.USD, now)
	if _, landed := r.State.(Landed); landed {
		r.Spent.restart("")
	}
	return nil
}
