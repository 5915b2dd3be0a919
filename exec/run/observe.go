package run

import (
	"time"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Phase is the step that an attempt is at.
type Phase string

// The phases of an attempt, in order.
const (
	Preparing    Phase = "preparing"
	Implementing Phase = "implementing"
	Checking     Phase = "checking"
	Reviewing    Phase = "reviewing"
	Landing      Phase = "landing"
)

// Activity is what a running attempt is doing.
type Activity struct {
	BeadID    bead.ID        `json:"bead_id"`
	AttemptID life.AttemptID `json:"attempt_id"`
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

// Observer is told of a run as it goes. Its methods are called from several goroutines.
type Observer interface {
	// Active reports a change in a running attempt.
	Active(Activity)
	// Finished reports an attempt that has ended, and what the bead's next one will start from.
	Finished(refs.Result, life.Record)
	// Notice reports something that the user should know. A state of affairs is reported once while it lasts.
	Notice(string)
}

// Nobody is the Observer of a run that nobody watches.
type Nobody struct{}

// Active implements Observer.
func (Nobody) Active(Activity) {}

// Finished implements Observer.
func (Nobody) Finished(refs.Result, life.Record) {}

// Notice implements Observer.
func (Nobody) Notice(string) {}
