package refs

import (
	"maps"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// chargesKept is how long a claim remembers what an attempt cost: long enough to cover today in any time zone.
const chargesKept = 48 * time.Hour

// Charges holds what each recent attempt at a bead has cost in dollars or, while it runs, is expected to.
type Charges map[AttemptID]float64

// with returns the charges with one attempt's set, and without the old ones.
func (c Charges) with(attempt AttemptID, usd float64) Charges {
	next := Charges{}
	maps.Copy(next, c)
	next[attempt] = usd
	maps.DeleteFunc(next, func(id AttemptID, usd float64) bool { return usd == 0 || !id.Since(time.Now().Add(-chargesKept)) })
	if len(next) == 0 {
		return nil
	}
	return next
}

// Since reports whether an attempt began at or after a time.
func (id AttemptID) Since(t time.Time) bool {
	began, known := id.Time()
	return known && !began.Before(t.Truncate(time.Second))
}

// Charge sets what the lease's attempt has cost. It goes out with the next change to the claim.
func (s *Lease) Charge(usd float64) { s.charge.Store(&usd) }

// Charges returns those of every claim that is not archived, as last fetched.
func (l *Ledger) Charges() (Charges, error) {
	pairs, err := l.pairs(claimsDir)
	all := Charges{}
	for name, p := range pairs {
		charges, err := recall(l.memory, p.local+":"+p.remote, func() (Charges, error) {
			c, _, err := l.resolve(name, p)
			return c.Charges, err
		})
		if err == nil { // a damaged claim is reported with its bead
			maps.Copy(all, charges)
		}
	}
	return all, err
}

// SpentSince returns what each attempt that began since a time has cost or reserved: from the claims,
// which all clones share, and from the results, which outlast them.
func (l *Ledger) SpentSince(since time.Time) (Charges, error) {
	charges, err := l.Charges()
	if err != nil {
		return nil, err
	}
	results, _ := l.RecentResults(since, func(bead.ID) bool { return false }) // those that can be read are counted
	for _, r := range results {
		charges[r.AttemptID] = max(charges[r.AttemptID], r.CostUSD)
	}
	maps.DeleteFunc(charges, func(id AttemptID, _ float64) bool { return !id.Since(since) })
	return charges, nil
}
