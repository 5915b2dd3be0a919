package worker

import (
	"cmp"
	"fmt"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// StopReason says why a run ended. Besides those named here, it can be any [refs.Fault].
type StopReason string

// The reasons that are no fault.
const (
	Drained StopReason = "drained"
	Once    StopReason = "once"
	// TimeLimit means that the time for starting attempts is over.
	TimeLimit StopReason = "time_limit"
	// MaxBeads means that as many beads have been attempted as were allowed.
	MaxBeads StopReason = "max_beads"
	// Failing means that the base fails its checks, or that the agent failed in one way on several beads in a row.
	Failing StopReason = "repeated_failure"
)

// Summary is what a run did.
type Summary struct {
	ProjectRoot string `json:"project_root"`
	Attempts    int    `json:"attempts"`
	Successes   int    `json:"successes"`
	Failures    int    `json:"failures"`
	// NoReadyWork is set if the run found nothing to attempt.
	NoReadyWork bool          `json:"no_ready_work"`
	CostUSD     float64       `json:"cost_usd"`
	UnbilledUSD float64       `json:"unbilled_usd"`
	CostUnknown bool          `json:"cost_unknown"`
	StopReason  StopReason    `json:"stop_reason"`
	StopDetail  string        `json:"stop_detail"`
	Results     []refs.Result `json:"results"`
	// Unfinished lists the beads that the run left open, whether or not it attempted them.
	Unfinished []Leftover `json:"unfinished"`

	// Err is what stopped the run early, with a hint, or nil.
	Err error `json:"-"`
}

// add takes in an attempt that has ended.
func (s *Summary) add(result refs.Result) {
	s.Results = append(s.Results, result)
	s.Attempts++
	if result.Status.Closes() {
		s.Successes++
	} else {
		s.Failures++
	}
	s.CostUSD += result.CostUSD
	s.UnbilledUSD += result.UnbilledUSD
	s.CostUnknown = s.CostUnknown || result.CostUnknown
}

// Leftover is a bead that is not closed, and why.
type Leftover struct {
	BeadID    bead.ID     `json:"bead_id"`
	Title     string      `json:"title"`
	State     queue.State `json:"state"`
	Why       string      `json:"why"`
	Attempted bool        `json:"attempted"`
}

// leftovers explains each bead in view that is not closed and is in scope.
func leftovers(view *queue.View, s scope, attempted func(bead.ID) bool) ([]Leftover, error) {
	inScope, err := s.in(view)
	if err != nil {
		return nil, err
	}
	items, err := view.Unfinished()
	if err != nil {
		return nil, err
	}
	left := []Leftover{}
	for _, item := range items {
		if !inScope(item) {
			continue
		}
		next, err := view.Next(item)
		if err != nil {
			return nil, err
		}
		if next.Reason == life.IsCooling {
			next.Why = fmt.Sprintf("cools down for another %v", time.Until(item.Claim.Retry.After).Round(time.Second))
		}
		left = append(left, Leftover{item.ID, item.Title, item.State, cmp.Or(next.Why, item.Why), attempted(item.ID)})
	}
	return left, nil
}
