package budget

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// ErrDaySpent reports that the day's budget allows no more. It lasts until the next day.
var ErrDaySpent = errors.New("the day's budget")

// Budget counts the metered spending of all of a worker's jobs. It is safe for concurrent use.
type Budget struct {
	runLimit float64
	jobs     int

	mu      sync.Mutex
	history history
	spent   float64
	inHand  []*Reservation
	// dayLimit is the day's budget, and byOthers what other processes have spent or reserved of it.
	dayLimit, byOthers float64
	// today holds the cost of each of this process's attempts that began today.
	today map[life.AttemptID]float64
}

// New returns the budget of a run of so many jobs. A limit of 0 is none.
func New(limit float64, jobs int) *Budget {
	return &Budget{runLimit: limit, jobs: max(jobs, 1), history: history{}, today: map[life.AttemptID]float64{}}
}

// Learn takes in what earlier attempts cost, oldest first.
func (b *Budget) Learn(results []refs.Result) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.history.learn(results)
}

// Expected returns a cost that nine in ten of such calls have stayed within, or a cautious guess.
func (b *Budget) Expected(job Job) float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.history.expected(job)
}

// SetDay gives the day's budget, when the day began, and what has been spent or reserved since.
func (b *Budget) SetDay(limit float64, began time.Time, spending refs.Spending) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.today, func(id life.AttemptID, _ float64) bool { return !id.Since(began) })
	b.dayLimit, b.byOthers = limit, 0
	for _, expense := range spending {
		if _, own := b.today[expense.Attempt]; !own {
			b.byOthers += expense.CostUSD
		}
	}
}

func (b *Budget) pots() (total, day pot) {
	total, day = pot{limit: b.runLimit, spent: b.spent}, pot{limit: b.dayLimit, spent: b.byOthers}
	for _, usd := range b.today {
		day.spent += usd
	}
	for _, r := range b.inHand {
		total.reserved += r.implement + r.review
	}
	day.reserved = total.reserved
	return total, day
}

// refusal explains why the run's pot or, if that is not at fault, the day's allows no more.
func refusal(total, day pot, runAtFault bool) error {
	if runAtFault {
		return run.ExternalFailure(refs.FaultCostCap, hint.With(fmt.Errorf("the cost cap of $%g is reached: $%.2f spent", total.limit, total.spent),
			"run it again, or raise --max-cost; finished work is kept and will not be paid for twice"))
	}
	return run.ExternalFailure(refs.FaultCostCap, hint.With(fmt.Errorf("%w of $%g is reached: $%.2f spent", ErrDaySpent, day.limit, day.spent),
		"wait until midnight, or raise 'budget.per_day' in %s", config.File))
}

// Request describes an attempt that is about to start.
type Request struct {
	Attempt life.AttemptID
	// Metered lists the calls that it will make and that may cost money.
	Metered []Job
	// BeadLeft is what is left of its bead's own budget; 0 is no limit.
	BeadLeft float64
}

// Reservation is money that is set aside for one attempt.
type Reservation struct {
	budget  *Budget
	request Request
	// implement and review are promised to the two kinds of call, and not spent yet.
	implement, review float64
	spent             float64
	calling           bool
}

// Reserve sets aside what an attempt is expected to cost. If the cost cap or the day's budget does
// not cover that, the error is a *failure.Failure. The caller must call Release.
func (b *Budget) Reserve(request Request) (*Reservation, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := &Reservation{budget: b, request: request}
	for _, job := range request.Metered {
		*r.promised(job) = b.history.expected(job)
	}
	total, day := b.pots()
	expected, alone := r.implement+r.review, total.reserved == 0 && !slices.ContainsFunc(b.inHand, func(r *Reservation) bool { return r.calling })
	if len(request.Metered) > 0 && (!total.admits(expected, alone) || !day.admits(expected, alone)) {
		return nil, refusal(total, day, !total.admits(expected, alone))
	}
	b.inHand, b.today[request.Attempt] = append(b.inHand, r), 0
	return r, nil
}

func (r *Reservation) promised(job Job) *float64 {
	if job.Review {
		return &r.review
	}
	return &r.implement
}

// Expected is what the attempt has cost, and is expected to cost yet.
func (r *Reservation) Expected() float64 {
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	return r.spent + r.implement + r.review
}

// Reserved is what a call is charged if it reports nothing.
func (r *Reservation) Reserved(job Job) float64 {
	return cmp.Or(r.budget.Expected(job), history{}.expected(job))
}

// Left returns the most that a call which is expected to be free may spend, 0 meaning any amount.
func (r *Reservation) Left() float64 {
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	total, day := r.budget.pots()
	d := demand{sharers: r.budget.jobs}
	return least(total.share(d), day.share(d), r.request.BeadLeft)
}

// Begin returns the most that a metered call may spend, 0 meaning any amount, and sets that aside.
// The caller must call End, unless the error says that nothing is left.
func (r *Reservation) Begin(job Job) (limit float64, err error) {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	total, day := b.pots()
	if total.empty() || day.empty() {
		return 0, refusal(total, day, total.empty())
	}
	d := demand{own: *r.promised(job), idle: max(b.jobs-len(b.inHand), 0), sharers: b.jobs}
	for _, other := range b.inHand {
		if other.calling {
			d.sharers--
		}
	}
	limit = least(total.share(d), day.share(d))
	if !job.Review { // a result that is paid for is reviewed even past its bead's budget
		d.later = r.review
		limit = least(total.share(d), day.share(d), r.request.BeadLeft)
	}
	*r.promised(job), r.calling = limit, true
	return limit, nil
}

// End records what a call cost. complete says that it ran to its end, and so shows what such calls cost.
func (r *Reservation) End(job Job, usd float64, complete bool) {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent += usd
	r.spent += usd
	b.today[r.request.Attempt] = r.spent
	*r.promised(job), r.calling = 0, false
	if complete || usd > b.history.expected(job) {
		b.history.add(job, usd)
	}
}

// Release gives back what the attempt has not spent. It may be called more than once.
func (r *Reservation) Release() {
	r.budget.mu.Lock()
	defer r.budget.mu.Unlock()
	r.implement, r.review = 0, 0
	r.budget.inHand = slices.DeleteFunc(r.budget.inHand, func(other *Reservation) bool { return other == r })
}
