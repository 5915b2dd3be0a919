// Package policy decides what follows an attempt: retry, escalate, cool down or park.
package policy

import (
	"cmp"
	"fmt"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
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
	// BeadBudget is what one bead may cost, in dollars; 0 is no limit.
	BeadBudget float64
}

// Outcome is an attempt that has ended.
type Outcome struct {
	refs.Result
	// Setback tells the next agent what went wrong.
	Setback string
	// Finished is the implementer's finished result, at the stage that it reached, or nil.
	Finished *refs.Kept
	// Unfinished is the work of an implementer that was cut short, or nil. Advanced is set if that
	// is more than the implementer started from.
	Unfinished *refs.Kept
	Advanced   bool
	TimedOut   bool
	// Account is what the implementer said, if one ran.
	Account string
	// RedBase is the base, if the check that failed does so there too.
	RedBase gitstore.OID
	// Collides lists the result's files, if it conflicted.
	Collides []string
	// Landed is where the result went, if anywhere.
	Landed *refs.Landed
}

// Next returns a bead's progress after an attempt.
func Next(p refs.Progress, o Outcome, rules Rules, now time.Time) refs.Progress {
	if o.Landed != nil {
		return refs.Progress{Landed: o.Landed}
	}
	if o.RedBase != "" && o.Fault == "" && p.Mending == nil {
		uncounted := o
		uncounted.Fault = refs.FaultBase
		p.Mending = &refs.Mending{Base: o.RedBase, Before: count(p, uncounted, rules, now)}
	}
	p = count(p, o, rules, now)
	p.SpentUSD += o.CostUSD
	return park(p, o, rules)
}

// park leaves a bead to a person once it has used up its attempts or its budget.
func park(p refs.Progress, o Outcome, rules Rules) refs.Progress {
	costsNoMore := p.Kept != nil && (p.Kept.Stage == refs.Approved || p.Kept.Stage == refs.Human)
	switch {
	case p.Parked != "":
		return p
	case rules.BeadBudget > 0 && p.SpentUSD >= rules.BeadBudget-1e-9 && !costsNoMore:
		p.Parked = fmt.Sprintf("parked after costing $%.2f, with a budget of $%g: %s", p.SpentUSD, rules.BeadBudget, o.Detail)
	case o.counts() && p.Attempts >= rules.MaxAttempts && p.Mending == nil:
		p.Parked = fmt.Sprintf("parked after attempt %d of %d: %s", p.Attempts, rules.MaxAttempts, o.Detail)
	default:
		return p
	}
	p.RetryAfter = time.Time{}
	return p
}

// counts reports whether the outcome uses up one of the bead's attempts.
func (o Outcome) counts() bool {
	return o.Fault == "" && o.Status != refs.AwaitingReview && o.Status != refs.LandConflict && o.Status != refs.NeedsInput
}

// count returns the counts, the tier and the kept result that follow from an outcome.
func count(p refs.Progress, o Outcome, rules Rules, now time.Time) refs.Progress {
	p.RetryAfter, p.Landed = time.Time{}, nil
	p.Kept, p.Account = cmp.Or(o.Unfinished, p.Kept), cmp.Or(o.Account, p.Account)
	if o.Review != nil {
		p.Findings = o.Review.Findings
	}
	keep := func(stage refs.Stage) {
		if o.Finished != nil {
			kept := *o.Finished
			kept.Stage, kept.Blocked, p.Kept = stage, o.Review != nil && o.Review.Verdict == refs.Block, &kept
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
	case o.Status == refs.NeedsInput:
		if o.Review != nil && o.Review.Verdict != refs.Approve && len(o.Review.Findings) > 0 {
			keep(refs.Rework)
		} else {
			keep(refs.Unreviewed)
		}
		p.Question, p.Parked = o.Question, o.Detail
		return p
	case o.Status == refs.LandConflict:
		keep(refs.Conflicted)
		p.Setback, p.Collides = o.Setback, o.Collides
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
	case o.TimedOut && o.Advanced: // it needs more time, and carries on at once
	default:
		coolDown()
	}
	p.Conflicts, p.Setback = 0, o.Setback
	p.Attempts++
	return p
}

// Fingerprint identifies what a bead asks for. A result made under another fingerprint was not judged by this one.
func Fingerprint(b *bead.Bead) string {
	return queue.Fingerprint(b.Title, b.Text(bead.KeyDescription), b.Text(bead.KeyAcceptance), b.Text(bead.KeyVerify))
}
