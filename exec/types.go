// Package exec does the work, in three layers: [Work] picks beads, retries and escalates; [Try] is
// one attempt at one bead; [Run] is one call to an agent. It is the front of the packages in
// exec/internal, which docs/architecture.md describes.
package exec

import (
	"github.com/git-ddx/git-ddx/exec/internal/approval"
	"github.com/git-ddx/git-ddx/exec/internal/exchange"
	"github.com/git-ddx/git-ddx/exec/internal/gc"
	"github.com/git-ddx/git-ddx/exec/internal/observe"
	"github.com/git-ddx/git-ddx/exec/internal/project"
	"github.com/git-ddx/git-ddx/exec/internal/scheduler"
)

type (
	// Project is a repository that uses git-ddx, and where its settings are.
	Project = project.Project
	// Options steer a run. The zero value drains the queue, one bead at a time, at any cost.
	Options = project.Options

	// Observer is told of a run as it goes. Its methods are called from several goroutines.
	Observer = observe.Observer
	// Activity is what a running attempt is doing.
	Activity = observe.Activity
	// Phase is the step that an attempt is at.
	Phase = observe.Phase

	// Summary is what [Work] did.
	Summary = scheduler.Summary
	// StopReason says why a run ended. Besides those named here, it can be any [refs.Fault].
	StopReason = scheduler.StopReason
	// Leftover is a bead that is not closed, and why.
	Leftover = scheduler.Leftover
	// Outcome is what came of [Try].
	Outcome = scheduler.Outcome
	// Plan is what [Work] would do if every attempt landed.
	Plan = scheduler.Plan
	// Step is one attempt that a run would make.
	Step = scheduler.Step
	// Reviewer is the tier that would review a step.
	Reviewer = scheduler.Reviewer

	// Submission is a result that waits for a person's review.
	Submission = approval.Submission
	// Synced is what [Sync] did.
	Synced = exchange.Synced
	// Dropped is a landing that was taken off the branch again.
	Dropped = exchange.Dropped
	// Collected is what [GC] did, or would do.
	Collected = gc.Collected
)

// The phases of an attempt, in order.
const (
	Preparing    = observe.Preparing
	Implementing = observe.Implementing
	Checking     = observe.Checking
	Reviewing    = observe.Reviewing
	Landing      = observe.Landing
)

// The reasons for a run's end that are no fault.
const (
	Drained = scheduler.Drained
	Once    = scheduler.Once
	// Failing means that several beads in a row failed in the same way.
	Failing = scheduler.Failing
)
