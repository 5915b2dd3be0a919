package exec

import (
	"github.com/git-ddx/git-ddx/exec/internal/scheduler"
	"github.com/git-ddx/git-ddx/refs"
)

// StopReason says why a run ended. Besides those named here, it can be any [refs.Fault].
type StopReason string

// The reasons that are no fault.
const (
	Drained = StopReason(scheduler.Drained)
	Once    = StopReason(scheduler.Once)
	// TimeLimit means that the time which Options.For allows is over.
	TimeLimit = StopReason(scheduler.TimeLimit)
	// MaxBeads means that as many beads have been attempted as Options.MaxBeads allows.
	MaxBeads = StopReason(scheduler.MaxBeads)
	// Failing means that the base fails its checks, or that the agent failed in one way on several beads in a row.
	Failing = StopReason(scheduler.Failing)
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

func summaryOf(s scheduler.Summary) Summary {
	summary := Summary{
		ProjectRoot: s.ProjectRoot, Attempts: len(s.Results), NoReadyWork: len(s.Results) == 0 && s.StopReason == scheduler.Drained,
		StopReason: StopReason(s.StopReason), Results: s.Results, Unfinished: leftoversOf(s.Unfinished), Err: s.Err,
	}
	if s.Err != nil {
		summary.StopDetail = s.Err.Error()
	}
	for _, result := range s.Results {
		if result.Status.Closes() {
			summary.Successes++
		} else {
			summary.Failures++
		}
		summary.CostUSD += result.CostUSD
		summary.UnbilledUSD += result.UnbilledUSD
		summary.CostUnknown = summary.CostUnknown || result.CostUnknown
	}
	return summary
}

// Leftover is a bead that is not closed, and why.
type Leftover scheduler.Leftover

func leftoversOf(left []scheduler.Leftover) []Leftover {
	return convert(left, func(l scheduler.Leftover) Leftover { return Leftover(l) })
}

// Outcome is what came of [Try]: a [refs.Result], and an Err that explains its Fault.
type Outcome scheduler.Outcome
