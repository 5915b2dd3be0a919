package refs

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

// errandMark begins the name under which a run that belongs to no bead is kept. No bead's ID has a space.
const errandMark = "errand "

// ErrandID is the name that stands for a bead's in the claim and the result of such a run, as of 'git ddx plan'.
func ErrandID(attempt life.AttemptID) bead.ID { return bead.ID(errandMark + attempt) }

// IsErrand reports whether a name is from [ErrandID].
func IsErrand(id bead.ID) bool { return strings.HasPrefix(string(id), errandMark) }

// ExpenseKind says how an expense is known.
type ExpenseKind int

// The kinds of expense.
const (
	// OnAttempt and OnErrand are from a result in this clone.
	OnAttempt ExpenseKind = iota
	OnErrand
	// Unrecorded is from a claim alone: its worker has died, or is in a clone that has not synced.
	Unrecorded
	// Reserved is what an attempt that is still running has cost, or is expected to.
	Reserved
)

// Expense is what one attempt or errand has cost.
type Expense struct {
	Kind    ExpenseKind
	Attempt life.AttemptID
	// At is when it ended or, without a result, began.
	At time.Time
	// These mean what those of [Result] do.
	CostUSD, UnbilledUSD float64
	CostUnknown          bool
}

// Spending is the one account of money, which the limits and every report read. No attempt is in it twice.
type Spending []Expense

// Since returns the part that ended at or after a time, or has yet to end.
func (s Spending) Since(t time.Time) Spending {
	return slices.DeleteFunc(slices.Clone(s), func(e Expense) bool {
		return e.Kind != Reserved && e.At.Before(t.Truncate(time.Second))
	})
}

// USD is all that is spent or reserved.
func (s Spending) USD() (sum float64) {
	for _, e := range s {
		sum += e.CostUSD
	}
	return sum
}

// SpentSince reads the account from a time on.
func (l *Ledger) SpentSince(since time.Time) (Spending, error) {
	results, _ := l.RecentResults(since, func(bead.ID) bool { return false }) // those that can be read are counted
	spending, err := l.Spending(results)
	return spending.Since(since), err
}

// Spending joins results with the claims, which all clones share, as last fetched. It is complete for the time that the
// results cover.
func (l *Ledger) Spending(results []Result) (Spending, error) {
	charged, err := l.charges()
	var all Spending
	for _, r := range results {
		delete(charged, r.AttemptID)
		e := Expense{OnAttempt, r.AttemptID, r.Ended(), r.CostUSD, r.UnbilledUSD, r.CostUnknown}
		if IsErrand(r.BeadID) {
			e.Kind = OnErrand
		}
		all = append(all, e)
	}
	for _, id := range slices.Sorted(maps.Keys(charged)) {
		all = append(all, charged[id])
	}
	return all, err
}

// charges returns what the claims that are not archived know. A part's attempt is in the claim of its whole too.
func (l *Ledger) charges() (map[life.AttemptID]Expense, error) {
	pairs, err := l.pairs(claimsDir)
	all := map[life.AttemptID]Expense{}
	for name, p := range pairs {
		claim, err := recall(l.memory, p.local+":"+p.remote, func() (Claim, error) {
			c, _, err := l.resolve(name, p)
			return c, err
		})
		if err == nil && claim.Holder() != nil { // whether it has lapsed is not for remembering
			claim, err = l.Claim(beadOf(name))
		}
		if err != nil { // a damaged claim is reported with its bead
			continue
		}
		for id, usd := range claim.Spent.Charges {
			e := Expense{Kind: max(all[id].Kind, Unrecorded), Attempt: id, CostUSD: max(all[id].CostUSD, usd)}
			e.At, _ = id.Time()
			if holder := claim.Holder(); holder != nil && holder.Token == id && claim.Live() {
				e.Kind = Reserved
			}
			all[id] = e
		}
	}
	return all, err
}

// Ended is when the attempt did.
func (r Result) Ended() time.Time {
	return r.StartedAt.Add(time.Duration(r.DurationMS) * time.Millisecond)
}
