package refs

import (
	"maps"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Charges returns those of every claim that is not archived, as last fetched.
func (l *Ledger) Charges() (life.Charges, error) {
	pairs, err := l.pairs(claimsDir)
	all := life.Charges{}
	for name, p := range pairs {
		charges, err := recall(l.memory, p.local+":"+p.remote, func() (life.Charges, error) {
			c, _, err := l.resolve(name, p)
			return c.Spent.Charges, err
		})
		if err == nil { // a damaged claim is reported with its bead
			maps.Copy(all, charges)
		}
	}
	return all, err
}

// SpentSince returns what each attempt that began since a time has cost or reserved: from the claims,
// which all clones share, and from the results, which outlast them.
func (l *Ledger) SpentSince(since time.Time) (life.Charges, error) {
	charges, err := l.Charges()
	if err != nil {
		return nil, err
	}
	results, _ := l.RecentResults(since, func(bead.ID) bool { return false }) // those that can be read are counted
	for _, r := range results {
		charges[r.AttemptID] = max(charges[r.AttemptID], r.CostUSD)
	}
	maps.DeleteFunc(charges, func(id life.AttemptID, _ float64) bool { return !id.Since(since) })
	return charges, nil
}
