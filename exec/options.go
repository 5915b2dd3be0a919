// Package exec does the work, in three layers: [Work] picks beads, retries and escalates; [Try] is
// one attempt at one bead; [Run] is one call to an agent.
package exec

import (
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Project is a repository that uses git-ddx, and where its settings are.
type Project struct {
	Repo   *gitstore.Repo
	Ledger *refs.Ledger
	Queue  *queue.Queue
	// ConfigFile and LibraryPath are --config and --library-base-path, or "".
	ConfigFile  string
	LibraryPath string
}

// Options steer a run. The zero value drains the queue, one bead at a time, at any cost.
type Options struct {
	// These override the implementer's tier.
	Harness, Provider, Model, Effort string
	// MinPower and MaxPower bound the implementer's tier; 0 is no bound.
	MinPower, MaxPower config.Power
	// MaxCost is the cap on metered spending, in dollars; 0 is none.
	MaxCost  float64
	NoReview bool
	// From is the revision that agents start on, in place of the base's tip.
	From string

	Once         bool
	Jobs         int
	PollInterval time.Duration
	// Labels limits the run to beads that have all of them.
	Labels []string
}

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

// Observer is told of a run as it goes. Its methods are called from several goroutines.
type Observer interface {
	// Active reports a change in a running attempt.
	Active(Activity)
	// Finished reports an attempt that has ended, and what the bead's next one will start from.
	Finished(refs.Result, refs.Progress)
	// Notice reports something that the user should know. No text is given twice.
	Notice(string)
}

// ReapCommand is the name of a hidden subcommand that must call [Reap] with its arguments. It is
// started when a worker has been killed.
const ReapCommand = proc.ReapCommand

// Reap kills the processes that a dead worker left.
func Reap(worker string, groups ...string) { proc.Reap(worker, groups...) }
