// Package policy decides what follows an attempt: retry, escalate, cool down or park.
package policy

import (
	"cmp"
	"fmt"
	"slices"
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
	// Filed lists the beads that were filed apart from the result, and Parts is set if the bead was split.
	Filed []bead.ID
	Parts *refs.Parts
	// Confirming is set if the attempt had no implementer, and judged what the bead's children had landed.
	Confirming bool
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
	return o.Fault == "" && !slices.Contains([]refs.Status{refs.AwaitingReview, refs.LandConflict, refs.NeedsInput, refs.Split}, o.Status)
}

// count returns the counts, the tier and the kept result that follow from an outcome.
func count(p refs.Progress, o Outcome, rules Rules, now time.Time) refs.Progress {
	p.RetryAfter, p.Landed = time.Time{}, nil
	p.Kept, p.Account = cmp.Or(o.Unfinished, p.Kept), cmp.Or(o.Account, p.Account)
	p.Filed = slices.Concat(p.Filed, slices.DeleteFunc(slices.Clone(o.Filed), func(id bead.ID) bool { return slices.Contains(p.Filed, id) }))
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
		if p.Setback != "" {
			o.Setback += "\n\nBefore that: " + p.Setback
		}
		p.Setback = o.Setback
		return p
	case o.Confirming && o.Fault == "" && o.Status != refs.NeedsInput: // no implementer has failed, and now one gets its turn
		p.Split = new(*p.Split)
		p.Split.Confirm, p.Setback = false, "The beads that this one was split into have landed, and did not finish it: "+o.Setback
		if o.Status == refs.AwaitingReview {
			p.Parked, p.Setback = o.Detail, ""
		}
		return p
	case o.Status == refs.Split:
		return split(p, o)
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

// split keeps the implementer's edits for the attempt that follows the bead's parts.
func split(p refs.Progress, o Outcome) refs.Progress {
	before := cmp.Or(p.Split, &refs.Parts{})
	p.Split = &refs.Parts{
		Beads: slices.Concat(before.Beads, o.Parts.Beads), Times: before.Times + 1, Confirm: o.Parts.Confirm,
		Attempt: cmp.Or(o.Resumed, o.AttemptID), Harness: o.Harness, Model: o.Model, Power: o.Power,
	}
	p.Kept, p.Setback, p.Collides = nil, "", nil
	if o.Finished != nil {
		p.Kept = new(*o.Finished)
		p.Kept.Stage, p.Kept.CutShort = refs.Rework, "it left a part of the work to other beads"
	}
	return p
}

// Fingerprint identifies what a bead asks for. A result made under another fingerprint was not judged by this one.
func Fingerprint(b *bead.Bead) string {
	return queue.Fingerprint(b.Title, b.Text(bead.KeyDescription), b.Text(bead.KeyAcceptance), b.Text(bead.KeyVerify))
}
