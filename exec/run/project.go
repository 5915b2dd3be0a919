// Package run holds what all parts of one run share: its project, options and settings, how it reports
// progress, and how a step says that it has failed.
package run

import (
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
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
	// Unconfined is set for an agent that works in the user's own checkout, and so outside the sandbox.
	Unconfined bool
	// From is the revision that agents start on, in place of the base's tip.
	From string
	// Onto is the branch that results land on, in place of the setting 'target' or the one that is checked out.
	Onto string

	Once         bool
	Jobs         int
	PollInterval time.Duration
	// For is how long new attempts may start; 0 is no limit.
	For time.Duration
	// Labels limits the run to beads that have all of them.
	Labels []string
	// Beads limits it to these and all that is below them, and Parent to what is below that one. Both are as the user typed them.
	Beads  []string
	Parent string
	// MaxBeads is how many different beads it may attempt; 0 is no limit.
	MaxBeads int
}
