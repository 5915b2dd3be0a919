package app

import (
	"context"
	"math"
	"strings"

	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
)

// DefaultSince is how far back a status looks for attempts, as report.ParseSince reads it.
const DefaultSince = "24h"

const maxJobs = 256

// DefaultOptions returns the options of a run for which the user chose nothing.
func DefaultOptions() run.Options { return run.Options{MaxCost: 100, Jobs: 1} }

// CheckOptions returns a [UsageError] if a run's options are out of range.
func CheckOptions(o run.Options) error {
	switch {
	case o.MinPower < 0 || o.MinPower > config.MaxPower:
		return Usagef("--min-power must be from %d to %d", config.MinPower, config.MaxPower)
	case o.MaxPower < 0 || o.MaxPower > config.MaxPower:
		return Usagef("--max-power must be from %d to %d", config.MinPower, config.MaxPower)
	case o.MaxPower > 0 && o.MinPower > o.MaxPower:
		return Usagef("--min-power %d is above --max-power %d", o.MinPower, o.MaxPower)
	case o.MaxCost < 0 || math.IsNaN(o.MaxCost):
		return Usagef("--max-cost must be 0 or more")
	case o.PollInterval < 0:
		return Usagef("--poll-interval must be 0 or more")
	case o.MaxBeads < 0:
		return Usagef("--max-beads must be 0 or more")
	case o.For < 0:
		return Usagef("--for must be 0 or more")
	case o.Jobs < 1 || o.Jobs > maxJobs:
		return Usagef("--jobs must be from 1 to %d", maxJobs)
	}
	return nil
}

// Reject sends back a result that waits for review. It needs a reason or findings, which reach the next attempt.
func Reject(ctx context.Context, p run.Project, d exec.Decision, observer run.Observer) (refs.Result, error) {
	if strings.TrimSpace(d.Reason) == "" && len(d.Findings) == 0 {
		return refs.Result{}, UsageError{missingError{"say what must change with --reason", "say what must change"}}
	}
	return exec.Reject(ctx, p, d, observer)
}
