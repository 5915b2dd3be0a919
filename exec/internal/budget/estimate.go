package budget

import (
	"slices"

	"github.com/git-ddx/git-ddx/refs"
)

// The cautious guesses, in dollars, at a call to a tier of which there is no evidence yet.
const (
	guessImplement = 3
	guessReview    = 1
)

// remembered is how many of a tier's latest calls an estimate rests on.
const remembered = 20

// Job is one kind of call: an implementer's or a reviewer's, to one model.
type Job struct {
	Review         bool
	Harness, Model string
}

// history holds what each kind of call has cost lately, oldest first.
type history map[Job][]float64

func (h history) add(job Job, usd float64) {
	costs := append(h[job], usd)
	h[job] = costs[max(len(costs)-remembered, 0):]
}

// learn takes in the calls of recorded attempts that ran to their end.
func (h history) learn(results []refs.Result) {
	for _, r := range results {
		if refs.IsErrand(r.BeadID) || r.CostUnknown && r.InputTokens == 0 {
			continue
		}
		implement := r.CostUSD
		if review := r.Review; review != nil && review.Harness != "" && (review.CostUSD > 0 || r.CostUSD == 0) {
			h.add(Job{true, review.Harness, review.Model}, review.CostUSD)
			implement -= review.CostUSD
		}
		if r.Harness != "" && r.Resumed == "" && r.Status != refs.ExecutionFailed {
			h.add(Job{false, r.Harness, r.Model}, implement)
		}
	}
}

// expected returns a cost that nine in ten of such calls have stayed within.
func (h history) expected(job Job) float64 {
	costs := slices.Sorted(slices.Values(h[job]))
	switch {
	case len(costs) > 0:
		return costs[len(costs)-1-len(costs)/10]
	case job.Review:
		return guessReview
	}
	return guessImplement
}
