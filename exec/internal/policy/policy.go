// Package policy decides what follows an attempt: retry, escalate, cool down or park.
package policy

import (
	"fmt"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// maxConflicts is how many landings in a row may fail to apply before a bead is declined.
const maxConflicts = 3

// Rules are the project's settings.
type Rules struct {
	MaxAttempts int
	Cooldown    time.Duration
}

// Outcome is an attempt that has ended.
type Outcome struct {
	refs.Result
	// Setback tells the next agent what went wrong.
	Setback string
	// Finished is the implementer's finished result, at the stage that it reached, or nil.
	Finished *refs.Kept
	// Landed is where the result went, if anywhere.
	Landed *refs.Landed
}

// Next returns a bead's progress after an attempt.
func Next(p refs.Progress, o Outcome, rules Rules, now time.Time) refs.Progress {
	if o.Landed != nil {
		return refs.Progress{Landed: o.Landed}
	}
	p.RetryAfter, p.Landed = time.Time{}, nil
	if o.Review != nil {
		p.Findings = o.Review.Findings
	}
	keep := func(stage refs.Stage) {
		if o.Finished != nil {
			kept := *o.Finished
			kept.Stage, p.Kept = stage, &kept
		}
	}
	escalate := func() { p.Power = max(p.Power, min(o.Power+1, config.MaxPower)) }
	coolDown := func() { p.RetryAfter = now.Add(rules.Cooldown).UTC() }

	switch {
	case o.Fault == refs.FaultSuperseded:
		keep(refs.Rework)
		return p
	case o.Fault != "" || o.Status == refs.AwaitingReview:
		if o.Finished != nil {
			keep(o.Finished.Stage)
		}
		return p
	case o.Status == refs.LandConflict:
		keep(refs.Conflicted)
		p.Setback = o.Setback
		p.Conflicts++
		if p.Conflicts >= maxConflicts {
			p.Declined, p.Parked = true, fmt.Sprintf("%d landings in a row could not be reconciled; the last: %s", p.Conflicts, o.Detail)
		}
		return p
	case o.Status == refs.ReviewFailed && o.Review == nil: // no verdict: retry the review, not the work
		keep(refs.Unreviewed)
		coolDown()
	case o.Status == refs.ReviewFailed, o.Status == refs.CheckFailed:
		keep(refs.Rework)
		escalate()
	case o.Status == refs.ValidationFailed:
		p.Kept = nil
		escalate()
	case o.Status == refs.NoChanges:
		p.Kept = nil
		p.Idle++
		escalate()
		coolDown()
	default:
		coolDown()
	}
	p.Conflicts, p.Setback = 0, o.Setback
	p.Attempts++
	if p.Attempts >= rules.MaxAttempts {
		p.RetryAfter, p.Parked = time.Time{}, fmt.Sprintf("parked after attempt %d of %d: %s", p.Attempts, rules.MaxAttempts, o.Detail)
	}
	return p
}

// Fingerprint identifies what a bead asks for. A result made under another fingerprint was not judged by this one.
func Fingerprint(b *bead.Bead) string {
	return queue.Fingerprint(b.Title, b.Text(bead.KeyDescription), b.Text(bead.KeyAcceptance), b.Text(bead.KeyVerify))
}
