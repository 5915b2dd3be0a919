package exec

import (
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/observe"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
)

// Phase is the step that an attempt is at.
type Phase string

// The phases of an attempt, in order.
const (
	Preparing    = Phase(observe.Preparing)
	Implementing = Phase(observe.Implementing)
	Checking     = Phase(observe.Checking)
	Reviewing    = Phase(observe.Reviewing)
	Landing      = Phase(observe.Landing)
)

// Activity is what a running attempt is doing.
type Activity struct {
	BeadID    bead.ID        `json:"bead_id"`
	AttemptID refs.AttemptID `json:"attempt_id"`
	Title     string         `json:"title"`
	Phase     Phase          `json:"phase"`
	// The tier of the agent that is running, or that ran last.
	Harness string       `json:"harness"`
	Model   string       `json:"model"`
	Power   config.Power `json:"power"`
	// Doing is the agent's or the check's current step, in a few words.
	Doing     string    `json:"doing"`
	StartedAt time.Time `json:"started_at"`
	CostUSD   float64   `json:"cost_usd"`
}

func activityOf(a observe.Activity) Activity {
	return Activity{a.BeadID, a.AttemptID, a.Title, Phase(a.Phase), a.Harness, a.Model, a.Power, a.Doing, a.StartedAt, a.CostUSD}
}

// Observer is told of a run as it goes. Its methods are called from several goroutines.
type Observer interface {
	// Active reports a change in a running attempt.
	Active(Activity)
	// Finished reports an attempt that has ended, and what the bead's next one will start from.
	Finished(refs.Result, refs.Progress)
	// Notice reports something that the user should know. A state of affairs is reported once while it lasts.
	Notice(string)
}

// relay is an Observer as the inner packages see it.
type relay struct{ Observer }

func (r relay) Active(a observe.Activity) { r.Observer.Active(activityOf(a)) }
