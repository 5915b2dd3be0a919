package life

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// maxConflicts is how many landings in a row may fail to apply before a bead is declined.
const maxConflicts = 3

// Cause is why an attempt ended without a landing. Each has its own answer.
type Cause string

// The causes. The first six count against the bead.
const (
	Wrong      Cause = "wrong"       // a check or a reviewer refused the change
	Invalid    Cause = "invalid"     // the change must never land, nor be built on
	Idle       Cause = "idle"        // the agent changed nothing
	NoVerdict  Cause = "no verdict"  // the reviewer gave none
	Crashed    Cause = "crashed"     // the agent failed, or timed out with nothing to show
	OutOfTime  Cause = "out of time" // the agent timed out, having got further
	Conflict   Cause = "conflict"    // it does not fit what landed meanwhile
	Unclear    Cause = "unclear"     // an agent asked a question
	TooLarge   Cause = "too large"   // the agent split the bead
	Passed     Cause = "passed"      // only a person's review is missing
	Outside    Cause = "outside"     // the provider, the network, the base or the machine failed
	Superseded Cause = "superseded"  // a person stopped the attempt, or changed the bead
)

// Counts reports whether an ending uses up one of the bead's attempts.
func (c Cause) Counts() bool {
	return slices.Contains([]Cause{Wrong, Invalid, Idle, NoVerdict, Crashed, OutOfTime}, c)
}

// Ending is what an attempt that did not land has established.
type Ending struct {
	Cause Cause
	// Detail is a line for people, and Setback tells the next agent what went wrong.
	Detail, Setback string
	// Power is that of the implementer whose work this is about.
	Power config.Power
	// Verdict is nil unless a reviewer gave one.
	Verdict  *Verdict
	Question string
	// Finished is the implementer's finished result, at the stage that it reached, or nil.
	Finished *Kept
	// Unfinished is the work of an implementer that was cut short, or nil.
	Unfinished *Kept
	// Account is what the implementer said, if one ran.
	Account string
	// RedBase is the base, if the check that failed does so there too.
	RedBase gitstore.OID
	// Collides lists the result's files, if it conflicted.
	Collides []string
	// Filed lists the beads that were filed apart from the result, and Parts is set if the bead was split.
	Filed []bead.ID
	Parts *Parts
	// Confirming is set if the attempt had no implementer, and judged what the bead's children had landed.
	Confirming bool
}

// Verdict is what a review means for the next attempt.
type Verdict struct {
	Findings []Finding
	Rejected bool
	// Blocked is set if the whole approach is wrong.
	Blocked bool
	// Essence fingerprints the result that was judged.
	Essence string
}

// Finished ends an attempt that did not land, and frees its bead. If a person has told it to stop, that stands.
type Finished struct {
	Token  AttemptID
	Rules  Rules
	Ending Ending
}

func (e Finished) apply(r *Record, now time.Time) error {
	if err := r.heldBy(e.Token); err != nil {
		return err
	}
	if r.Holder().Redirected != "" { // it carries on at the same tier
		r.Retry.Power = max(r.Retry.Power, e.Ending.Power)
	}
	r.release()
	r.end(e.Ending, e.Rules, now)
	return nil
}

// end takes an ending into a record that nobody holds.
func (r *Record) end(e Ending, rules Rules, now time.Time) {
	r.Rules, r.Retry.After = rules, time.Time{}
	r.Kept = cmp.Or(e.Unfinished, r.Kept)
	r.Context.learn(e)
	r.Experience.learn(e, now)
	if e.RedBase != "" && e.Cause.Counts() && r.RedBase == nil {
		r.RedBase = &RedBase{Commit: e.RedBase, Before: r.Retry, Kept: cmp.Or(e.Finished, r.Kept)}
	}
	if e.Confirming && (e.Cause.Counts() || e.Cause == Passed || e.Cause == Conflict) {
		r.endConfirming(e)
	} else {
		r.answer(e, now)
	}
	r.settle(e.Detail)
}

func (c *Context) learn(e Ending) {
	c.Account = cmp.Or(e.Account, c.Account)
	for _, id := range e.Filed {
		if !slices.Contains(c.Filed, id) {
			c.Filed = append(slices.Clip(c.Filed), id)
		}
	}
	if e.Verdict != nil {
		c.Findings = e.Verdict.Findings
	}
	if v := e.Verdict; v != nil && v.Rejected && e.Cause != Unclear && v.Essence != "" &&
		!slices.Contains(c.Rejected, v.Essence) {
		c.Rejected = append(slices.Clip(c.Rejected), v.Essence)
	}
}

// answer gives an ending the answer that its cause calls for.
func (r *Record) answer(e Ending, now time.Time) {
	keep := func(stage Stage) {
		if e.Finished != nil {
			r.Kept = e.Finished.at(stage)
			r.Kept.Blocked = e.Verdict != nil && e.Verdict.Blocked
		}
	}
	escalate := func() { r.Retry.Power = max(r.Retry.Power, min(e.Power+1, config.MaxPower)) }
	coolDown := func() { r.Retry.After = now.Add(r.Rules.Cooldown) }

	switch e.Cause {
	case Wrong:
		keep(Rework)
		escalate()
	case Invalid:
		r.Kept = nil
		escalate()
	case Idle:
		r.Kept = nil
		r.Retry.Idle++
		escalate()
		coolDown()
	case NoVerdict:
		keep(Unreviewed)
		coolDown()
	case Crashed:
		coolDown()
	case OutOfTime: // it carries on at once
	case Conflict:
		keep(Conflicted)
		r.conflict(e)
	case Unclear:
		if v := e.Verdict; v != nil && v.Rejected && len(v.Findings) > 0 {
			keep(Rework)
		} else {
			keep(Unreviewed)
		}
		r.ask(e.Question)
	case TooLarge:
		r.split(e)
	case Passed, Outside:
		if e.Finished != nil {
			keep(e.Finished.Stage)
		}
	case Superseded:
		keep(Rework)
		r.outdateRedBase()
		if r.Retry.Setback != "" {
			e.Setback += "\n\nBefore that: " + r.Retry.Setback
		}
		r.Retry.Setback = e.Setback
	}
	if e.Cause.Counts() {
		r.Retry.Attempts++
		r.Retry.Conflicts, r.Retry.Setback = 0, e.Setback
	}
}

func (r *Record) conflict(e Ending) {
	r.Retry.Conflicts++
	r.Retry.Setback, r.Retry.Collides = e.Setback, e.Collides
	if r.Retry.Conflicts >= maxConflicts && r.Parked() == nil {
		r.park(KeptClashing, fmt.Sprintf("%d landings in a row could not be reconciled; the last: %s", r.Retry.Conflicts, e.Detail))
	}
}

// ask opens a question. A bead that a person has stopped stays parked for that reason, which no answer lifts.
func (r *Record) ask(question string) {
	r.Context.Question = question
	r.outdateRedBase()
	if r.Parked() == nil {
		r.park(OpenQuestion, "asks: "+question)
	}
}

// split keeps the implementer's edits for the attempt that follows the bead's parts.
func (r *Record) split(e Ending) {
	before, parts := cmp.Or(r.Context.Split, &Parts{}), *e.Parts
	parts.Beads, parts.Times = slices.Concat(before.Beads, parts.Beads), before.Times+1
	r.Context.Split = &parts
	r.Kept, r.Retry.Setback, r.Retry.Collides = nil, "", nil
	r.outdateRedBase()
	if e.Finished != nil {
		r.Kept = e.Finished.at(Rework)
		r.Kept.CutShort = "it left a part of the work to other beads"
	}
}

// endConfirming counts nothing: no implementer has failed, and now one gets its turn.
func (r *Record) endConfirming(e Ending) {
	parts := *cmp.Or(r.Context.Split, &Parts{})
	parts.Confirm = false
	r.Context.Split = &parts
	if e.Cause != Passed {
		r.Retry.Setback = "The beads that this one was split into have landed, and did not finish it: " + e.Setback
		return
	}
	r.Retry.Setback = ""
	if r.Parked() == nil {
		r.park(ForPerson, e.Detail)
	}
}

// outdateRedBase keeps the result that first met a failing base from coming back, after something was said of it.
func (r *Record) outdateRedBase() {
	if red := r.RedBase; red != nil {
		r.RedBase = &RedBase{Commit: red.Commit, Before: red.Before}
	}
}

// BaseFixed gives a bead back the counts, the tier and the result that it had before it met a failing base.
type BaseFixed struct{}

func (BaseFixed) apply(r *Record, _ time.Time) error {
	red := r.RedBase
	if red == nil || r.Live() {
		return nil
	}
	r.Retry, r.RedBase = red.Before, nil
	if red.Kept != nil && !r.Passed() {
		r.Kept = red.Kept
	}
	return nil
}

// Outage takes back a bead's last failure, which turned out to be an outage's doing. What it cost still counts.
type Outage struct{}

func (Outage) apply(r *Record, _ time.Time) error {
	if r.Live() || r.Retry.Attempts == 0 {
		return nil
	}
	r.Retry.Attempts--
	r.Retry.Outages++
	r.Experience.regrade(Fail, "")
	r.Retry.After = time.Time{}
	if parked := r.Parked(); parked != nil && parked.For == OutOfAttempts {
		r.become(Free{})
	}
	return nil
}
