// Package report says what workers are doing and have done. It reads the bead files and the refs,
// changes nothing, and never uses the network.
package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Cost is what some attempts spent. Its fields mean what those of [refs.Result] do.
type Cost struct {
	CostUSD     float64 `json:"cost_usd"`
	UnbilledUSD float64 `json:"unbilled_usd"`
	CostUnknown bool    `json:"cost_unknown"`
	DurationMS  int64   `json:"duration_ms"`
}

func (c *Cost) add(more Cost) {
	c.CostUSD += more.CostUSD
	c.UnbilledUSD += more.UnbilledUSD
	c.CostUnknown = c.CostUnknown || more.CostUnknown
	c.DurationMS += more.DurationMS
}

// Per returns an even share, or nil if there is nothing to share among.
func (c Cost) Per(n int) *Cost {
	if n == 0 {
		return nil
	}
	return &Cost{c.CostUSD / float64(n), c.UnbilledUSD / float64(n), c.CostUnknown, c.DurationMS / int64(n)}
}

func costOf(r refs.Result) Cost { return Cost{r.CostUSD, r.UnbilledUSD, r.CostUnknown, r.DurationMS} }

func costOfExpense(e refs.Expense) Cost { return Cost{e.CostUSD, e.UnbilledUSD, e.CostUnknown, 0} }

// byAgent tells an attempt from an event such as a person's commit.
func byAgent(r refs.Result) bool { return r.Harness != "" }

// history holds all recorded attempts at some beads, beside those beads as they stand now.
type history struct {
	results []refs.Result // oldest first
	byBead  map[bead.ID][]refs.Result
	items   map[bead.ID]*queue.Item
	// spending covers the results, and the money that none of them shows.
	spending refs.Spending
}

// readHistory takes results that may include errands.
func readHistory(p run.Project, results []refs.Result, items []*queue.Item) (history, error) {
	spending, err := p.Ledger.Spending(results)
	h := newHistory(withoutErrands(results), items)
	h.spending = spending
	return h, err
}

func withoutErrands(results []refs.Result) []refs.Result {
	return slices.DeleteFunc(results, func(r refs.Result) bool { return refs.IsErrand(r.BeadID) })
}

// spent is what some kinds of expense have come to since a time. It has no duration.
func (h history) spent(since time.Time, kinds ...refs.ExpenseKind) (sum Cost) {
	for _, e := range h.spending.Since(since) {
		if slices.Contains(kinds, e.Kind) {
			sum.add(costOfExpense(e))
		}
	}
	return sum
}

func newHistory(results []refs.Result, items []*queue.Item) history {
	h := history{
		results: results, byBead: map[bead.ID][]refs.Result{},
		items: make(map[bead.ID]*queue.Item, len(items)),
	}
	for _, r := range results {
		h.byBead[r.BeadID] = append(h.byBead[r.BeadID], r)
	}
	for _, item := range items {
		h.items[item.ID] = item
	}
	return h
}

// results tells warn of records that cannot be read, which hide no others. It fails if that is all there is.
func results(p run.Project, id bead.ID, warn func(string)) ([]refs.Result, error) {
	found, err := p.Ledger.Results(id)
	if err != nil && len(found) > 0 {
		warn(err.Error())
		return found, nil
	}
	return found, err
}

// last returns a bead's latest record, or the zero Result.
func (h history) last(id bead.ID) refs.Result {
	if own := h.byBead[id]; len(own) > 0 {
		return own[len(own)-1]
	}
	return refs.Result{}
}

// closer returns the attempt whose result closes a bead. There is none for a bead that a person
// closed, or that has been reverted or reopened since.
func (h history) closer(id bead.ID) (refs.Result, bool) {
	var key string
	switch item := h.items[id]; {
	case item == nil: // this branch does not have the bead, so the records are all that we know
	case item.Closing != nil:
		key = item.Closing.Key
	case item.State == queue.Closed:
		key = cmp.Or(item.ClosedVia, item.Outranked)
	case item.State != queue.Review || item.Claim.Landing() == nil:
		return refs.Result{}, false
	}
	own := h.byBead[id]
	for i, r := range slices.Backward(own) {
		if r.Status.Closes() {
			return r, byAgent(r)
		}
		// A branch that was merged later closes its bead with no further record.
		if string(r.AttemptID) == key {
			for _, later := range own[i+1:] {
				if later.Status == refs.AwaitingReview && strings.HasPrefix(later.Detail, refs.WaitsForBranch) { // a revision
					r = later
				}
			}
			return r, byAgent(r)
		}
	}
	return refs.Result{}, false
}

// total is the cost of all of a bead's attempts.
func (h history) total(id bead.ID) (sum Cost) {
	for _, r := range h.byBead[id] {
		sum.add(costOf(r))
	}
	return sum
}
