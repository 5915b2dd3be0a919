package life

import (
	"cmp"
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
}

// charge sets what one attempt has cost, and forgets the old ones.
func (s *Spent) charge(attempt AttemptID, usd float64, now time.Time) {
	if s.Charges[attempt] == usd {
		return
	}
	s.USD = max(s.USD+usd-s.Charges[attempt], 0)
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

// running returns what the holder's attempt has been charged.
func (r Record) running() float64 {
	if holder := r.Holder(); holder != nil {
		return r.Spent.Charges[holder.Token]
	}
	return 0
}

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
		r.Spent.USD = 0
	}
	return nil
}
