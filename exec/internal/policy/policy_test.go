package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/git-ddx/git-ddx/refs"
)

func TestNext(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	later := now.Add(15 * time.Minute)
	kept := func(stage refs.Stage) *refs.Kept { return &refs.Kept{Commit: "abc", Stage: stage} }
	findings := []refs.Finding{{Summary: "wrong"}}
	rejection := &refs.Review{Verdict: refs.RequestChanges, Findings: findings}
	landed := &refs.Landed{Key: "k"}
	ended := func(status refs.Status, fault refs.Fault, finished *refs.Kept, review *refs.Review) Outcome {
		return Outcome{Result: refs.Result{Status: status, Fault: fault, Power: 3, Detail: "why", Review: review}, Finished: finished, Setback: "how"}
	}
	type progress = refs.Progress

	for name, c := range map[string]struct {
		before  progress
		outcome Outcome
		want    progress
	}{
		"a landing forgets the rest": {
			progress{Attempts: 3, Findings: findings}, Outcome{Landed: landed}, progress{Landed: landed},
		},
		"a rejection escalates at once": {
			progress{},
			ended(refs.ReviewFailed, "", kept(refs.Unreviewed), rejection),
			progress{Attempts: 1, Power: 4, Findings: findings, Setback: "how", Kept: kept(refs.Rework)},
		},
		"no verdict retries only the review": {
			progress{},
			ended(refs.ReviewFailed, "", kept(refs.Unreviewed), nil),
			progress{Attempts: 1, RetryAfter: later, Setback: "how", Kept: kept(refs.Unreviewed)},
		},
		"a failed check keeps earlier findings, and never lowers the power": {
			progress{Attempts: 1, Power: 7, Findings: findings, Conflicts: 2},
			ended(refs.CheckFailed, "", kept(refs.Approved), nil),
			progress{Attempts: 2, Power: 7, Findings: findings, Setback: "how", Kept: kept(refs.Rework)},
		},
		"an invalid result is not built on": {
			progress{Kept: kept(refs.Rework)},
			ended(refs.ValidationFailed, "", kept(refs.Unreviewed), nil),
			progress{Attempts: 1, Power: 4, Setback: "how"},
		},
		"no change cools down and escalates": {
			progress{},
			ended(refs.NoChanges, "", nil, nil),
			progress{Attempts: 1, Idle: 1, Power: 4, RetryAfter: later, Setback: "how"},
		},
		"a crash only cools down": {
			progress{Kept: kept(refs.Rework)},
			ended(refs.ExecutionFailed, "", nil, nil),
			progress{Attempts: 1, RetryAfter: later, Setback: "how", Kept: kept(refs.Rework)},
		},
		"the last attempt parks": {
			progress{Attempts: 3},
			ended(refs.ExecutionFailed, "", nil, nil),
			progress{Attempts: 4, Setback: "how", Parked: "parked after attempt 4 of 4: why"},
		},
		"a conflict has a count of its own": {
			progress{Attempts: 3},
			ended(refs.LandConflict, "", kept(refs.Approved), nil),
			progress{Attempts: 3, Conflicts: 1, Setback: "how", Kept: kept(refs.Conflicted)},
		},
		"the third conflict declines": {
			progress{Conflicts: 2},
			ended(refs.LandConflict, "", kept(refs.Approved), nil),
			progress{Conflicts: 3, Setback: "how", Kept: kept(refs.Conflicted), Declined: true, Parked: "3 landings in a row could not be reconciled; the last: why"},
		},
		"a fault costs nothing": {
			progress{Attempts: 3, Setback: "earlier", RetryAfter: later},
			ended(refs.ExecutionFailed, refs.FaultRateLimit, nil, nil),
			progress{Attempts: 3, Setback: "earlier"},
		},
		"a fault keeps the stage that was reached": {
			progress{}, ended(refs.AwaitingReview, refs.FaultNetwork, kept(refs.Approved), nil), progress{Kept: kept(refs.Approved)},
		},
		"a superseded result loses its approval": {
			progress{}, ended(refs.ExecutionFailed, refs.FaultSuperseded, kept(refs.Approved), nil), progress{Kept: kept(refs.Rework), Setback: "how"},
		},
		"waiting for a person costs nothing": {
			progress{}, ended(refs.AwaitingReview, "", kept(refs.Human), nil), progress{Kept: kept(refs.Human)},
		},
	} {
		assert.Equal(t, c.want, Next(c.before, c.outcome, Rules{MaxAttempts: 4, Cooldown: 15 * time.Minute}, now), name)
	}
}
