package life

import (
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

// How much one bead's experience holds. A longer text is about one change, and teaches nothing general.
const (
	maxRuns, maxRemarks = 12, 20
	maxRemarkText       = 300
)

// Experience is what a bead's attempts can teach others. It outlasts a landing, and goes to every clone with the claim.
type Experience struct {
	// Runs and Remarks are oldest first.
	Runs    []Run    `json:"runs,omitempty"`
	Remarks []Remark `json:"remarks,omitempty"`
}

// Tier tells apart the tiers whose runs must not be counted together.
type Tier struct {
	Harness string       `json:"harness"`
	Model   string       `json:"model,omitempty"`
	Effort  string       `json:"effort,omitempty"`
	Power   config.Power `json:"power"`
}

// TierOf leaves out what does not change how a tier does.
func TierOf(t config.Tier) Tier { return Tier{t.Harness, t.Model, t.Effort, t.Power} }

// Grade is what became of a run.
type Grade string

// The grades. A run has none while it waits, or if what ended it was not the model's doing.
const (
	Pass Grade = "passed"
	Fail Grade = "failed"
)

// Run is one run of an implementer.
type Run struct {
	Attempt AttemptID `json:"attempt"`
	Tier
	// Hard is set if the bead had failed before, or a person had said that it is hard.
	Hard  bool  `json:"hard,omitempty"`
	Grade Grade `json:"grade,omitempty"`
	// The cost includes its reviews.
	CostUSD     float64 `json:"cost_usd,omitempty"`
	UnbilledUSD float64 `json:"unbilled_usd,omitempty"`
	CostUnknown bool    `json:"cost_unknown,omitempty"`
}

// Remark is a finding, without its place.
type Remark struct {
	Summary string    `json:"summary,omitempty"`
	Lesson  string    `json:"lesson,omitempty"`
	At      time.Time `json:"at"`
}

// Latest is when the newest run began or the newest remark was made.
func (e Experience) Latest() (latest time.Time) {
	if len(e.Runs) > 0 {
		latest, _ = e.Runs[len(e.Runs)-1].Attempt.Time()
	}
	if n := len(e.Remarks); n > 0 && e.Remarks[n-1].At.After(latest) {
		return e.Remarks[n-1].At
	}
	return latest
}

// Ran tells of the run whose result an attempt holds, and of what its reviewer found. It may be sent again.
type Ran struct {
	Token AttemptID
	// Run has no tier if the attempt only took up its result. Then only the cost is taken.
	Run      Run
	Findings []Finding
}

func (e Ran) apply(r *Record, now time.Time) error {
	if holder := r.Holder(); holder == nil || holder.Token != e.Token {
		return nil
	}
	runs := slices.Clone(r.Experience.Runs)
	if i := slices.IndexFunc(runs, func(run Run) bool { return run.Attempt == e.Run.Attempt }); i >= 0 {
		runs[i].CostUSD, runs[i].UnbilledUSD, runs[i].CostUnknown = e.Run.CostUSD, e.Run.UnbilledUSD, e.Run.CostUnknown
	} else if e.Run.Tier != (Tier{}) {
		runs = append(runs, e.Run)
	}
	r.Experience.Runs = runs[max(len(runs)-maxRuns, 0):]
	r.Experience.remark(e.Findings, now)
	return nil
}

func (e *Experience) remark(findings []Finding, now time.Time) {
	short := func(text string) string {
		if text = strings.Join(strings.Fields(text), " "); len(text) <= maxRemarkText {
			return text
		}
		return ""
	}
	for _, f := range findings {
		next := Remark{short(f.Summary), short(f.Lesson), now.Truncate(time.Second)}
		known := slices.ContainsFunc(e.Remarks, func(m Remark) bool {
			return m.Summary == next.Summary && m.Lesson == next.Lesson
		})
		if !known && next.Summary+next.Lesson != "" {
			e.Remarks = append(slices.Clip(e.Remarks[max(len(e.Remarks)+1-maxRemarks, 0):]), next)
		}
	}
}

// learn takes in an ending. A failure counts against the last run only if that is the run which it is about.
func (e *Experience) learn(ending Ending, now time.Time) {
	if ending.Verdict != nil {
		e.remark(ending.Verdict.Findings, now)
	}
	last := len(e.Runs) - 1
	switch {
	case last < 0 || e.Runs[last].Power != ending.Power || ending.Confirming:
	case ending.Cause == TooLarge, ending.Cause == Outside && ending.Finished == nil && e.Runs[last].Grade == "":
		e.Runs = append([]Run(nil), e.Runs[:last]...) // nothing that lands later will be its work
	case ending.Cause.Counts() && ending.Cause != NoVerdict && ending.RedBase == "":
		e.regrade(e.Runs[last].Grade, Fail)
	}
}

// regrade changes the grade of the last run, if that is the given one.
func (e *Experience) regrade(from, to Grade) {
	if last := len(e.Runs) - 1; last >= 0 && e.Runs[last].Grade == from {
		e.Runs = slices.Clone(e.Runs)
		e.Runs[last].Grade = to
	}
}
