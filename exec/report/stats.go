package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
)

// Stats is how well, how fast and how cheaply the agents have worked.
type Stats struct {
	// Since is nil for all time.
	Since *time.Time `json:"since"`
	Figures
	// Spent includes these two, which belong to no tier. Errands is the cost of 'plan', 'run' and the like, and
	// Unrecorded that of attempts whose record is not in this clone.
	Errands    Cost `json:"errands"`
	Unrecorded Cost `json:"unrecorded"`
	// Tiers is in order of power.
	Tiers []Tier `json:"tiers"`
	// Ladder is nil if there is no choice of tiers.
	Ladder *Ladder `json:"ladder"`
	// FlakyChecks has the flakiest first.
	FlakyChecks []FlakyCheck `json:"flaky_checks"`
}

// Tier is the figures of one implementer.
type Tier struct {
	Harness string       `json:"harness"`
	Model   string       `json:"model"`
	Power   config.Power `json:"power"`
	Figures
}

// Figures describe one tier, or all of them. A ratio of nothing is nil.
type Figures struct {
	// Runs counts the times that an implementer ran. Each passed, failed, or was never judged: it met
	// a fault or a conflict, or still waits for a verdict.
	Runs        int      `json:"runs"`
	Passed      int      `json:"passed"`
	Failed      int      `json:"failed"`
	SuccessRate *float64 `json:"success_rate"`
	// Interval is where the true rate is likely to be.
	Interval *Interval `json:"success_interval"`
	// Spent covers every run, with its checks and review. PerPass is that, for each run that passed.
	Spent   Cost  `json:"spent"`
	PerPass *Cost `json:"per_pass"`
	// Closed counts the beads that the tier's results close. PerClosed is the mean cost of all of
	// such a bead's attempts, at any tier and any time.
	Closed    int   `json:"closed"`
	PerClosed *Cost `json:"per_closed"`

	closedCost Cost
}

// StatsOf returns the figures for the attempts that ended since a time. warn is told of records
// that cannot be read.
func StatsOf(p run.Project, since time.Time, warn func(string)) (Stats, error) {
	h, err := wholeHistory(p, warn)
	if err != nil {
		return Stats{}, err
	}
	s := h.stats(since)
	if s.Ladder, err = ladderOf(p); err != nil { // the figures are worth seeing even so
		warn(err.Error())
	}
	return s, nil
}

func wholeHistory(p run.Project, warn func(string)) (history, error) {
	view, err := p.Queue.View()
	if err != nil {
		return history{}, err
	}
	items, err := view.Items()
	if err != nil {
		return history{}, err
	}
	all, err := results(p, "", warn)
	if err != nil {
		return history{}, err
	}
	return readHistory(p, all, items)
}

func (h history) stats(since time.Time) Stats {
	s := Stats{Tiers: []Tier{}, FlakyChecks: h.flakyChecks(since)}
	if !since.IsZero() {
		s.Since = new(since.UTC().Truncate(time.Second))
	}
	for _, r := range h.results {
		if !byAgent(r) || r.Ended().Before(since) {
			continue
		}
		i := slices.IndexFunc(s.Tiers, func(t Tier) bool { return t.Harness == r.Harness && t.Model == r.Model && t.Power == r.Power })
		if i < 0 {
			i, s.Tiers = len(s.Tiers), append(s.Tiers, Tier{Harness: r.Harness, Model: r.Model, Power: r.Power})
		}
		s.count(h, r)
		s.Tiers[i].count(h, r)
	}
	s.divide()
	s.Errands, s.Unrecorded = h.spent(since, refs.OnErrand), h.spent(since, refs.Unrecorded)
	s.Spent.add(s.Errands)
	s.Spent.add(s.Unrecorded)
	for i := range s.Tiers {
		s.Tiers[i].divide()
	}
	slices.SortFunc(s.Tiers, func(a, b Tier) int {
		return cmp.Or(cmp.Compare(a.Power, b.Power), cmp.Compare(a.Harness, b.Harness), cmp.Compare(a.Model, b.Model))
	})
	return s
}

func (f *Figures) count(h history, r refs.Result) {
	f.Spent.add(costOf(r))
	if closer, ok := h.closer(r.BeadID); ok && closer.AttemptID == r.AttemptID {
		f.Closed++
		f.closedCost.add(h.total(r.BeadID))
	}
	if r.Resumed != "" {
		return
	}
	f.Runs++
	switch h.outcome(r) {
	case passed:
		f.Passed++
	case failed:
		f.Failed++
	}
}

func (f *Figures) divide() {
	if judged := f.Passed + f.Failed; judged > 0 {
		f.SuccessRate = new(float64(f.Passed) / float64(judged))
	}
	f.Interval = IntervalOf(f.Passed, f.Passed+f.Failed)
	f.PerPass, f.PerClosed = f.Spent.Per(f.Passed), f.closedCost.Per(f.Closed)
}

// outcome is what became of an implementer's work.
type outcome int

const (
	unjudged outcome = iota
	passed
	failed
)

// outcome follows a run through the attempts that took its result up, to the last word on it.
func (h history) outcome(run refs.Result) outcome {
	closer, closed := h.closer(run.BeadID)
	last := unjudged
	for _, r := range h.byBead[run.BeadID] {
		switch {
		case r.AttemptID != run.AttemptID && r.Resumed != run.AttemptID:
		case closed && closer.AttemptID == r.AttemptID: // even if it was merged in spite of feedback
			return passed
		case r.Status.Closes():
			last = passed
		case r.Fault != "", r.Status == refs.AwaitingReview, r.Status == refs.LandConflict, r.Status == refs.NeedsInput, r.Status == refs.Split:
		case r.Status == refs.ReviewFailed && r.Review == nil: // the reviewer gave no verdict
		default:
			last = failed
		}
	}
	return last
}
