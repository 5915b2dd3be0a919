package life

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// Facts are what a branch, a bead's file and this clone say of a bead, apart from its record.
type Facts struct {
	// Status is the file's, corrected by history. BlockReason is set if that is blocked.
	Status      bead.Status
	BlockReason string
	// Damage says why the record cannot be read, or is "".
	Damage string
	// WaitsFor names the unfinished beads that it depends on.
	WaitsFor                     []string
	DeferUntil, ParentDeferUntil time.Time
	Epic, NotWork, NotForAgents  bool
	Children, OpenChildren       int
	Assignee                     string
	// OthersWork is set if the assignee is not the user.
	OthersWork bool
	// Named is set if the user asked for this very bead, which overrides its assignee and its cooldown.
	Named bool

	// SpentWhole is the bead that this one was split from, if their shared budget is used up.
	SpentWhole bead.ID

	// Branch is the one that results land on.
	Branch string
	// LandingSeen is set if that branch has had the record's landing, even if it has undone it since.
	LandingSeen bool
	// RequestOpen is set if the bead's own request has been neither merged nor given up.
	RequestOpen bool
	// RequestURL is the address of the request that has the record's landing, or "".
	RequestURL string
	// ResultHere is set if this clone has the kept result, and ResultCurrent if that was made for the bead's present text.
	ResultHere, ResultCurrent bool
	// ResultBranchGone is set if the branch that it was made for has been renamed or deleted.
	ResultBranchGone bool
}

// Step is what should happen to a bead.
type Step string

// The steps. The first four are a worker's.
const (
	Implement   Step = "implement"
	Review      Step = "review"  // check and review the kept result
	Confirm     Step = "confirm" // judge the bead on what its parts have landed
	Land        Step = "land"
	Wait        Step = "wait"
	NeedsPerson Step = "needs a person"
	Done        Step = "done"
)

// Reason is why a bead waits, or needs a person.
type Reason string

// The reasons to wait, and then those to need a person.
const (
	IsHeld       Reason = "held"
	IsMarked     Reason = "marked as in progress"
	HasStatus    Reason = "status"
	HasNeeds     Reason = "dependencies"
	IsDeferred   Reason = "deferred"
	IsRecord     Reason = "not work"
	IsNotForLoop Reason = "not for agents"
	HasChildren  Reason = "open children"
	IsAssigned   Reason = "assigned"
	IsCooling    Reason = "cooling down"
	WholeIsSpent Reason = "shared budget"

	IsDamaged     Reason = "damaged"
	IsBlocked     Reason = "blocked"
	IsProposed    Reason = "proposed"
	IsParked      Reason = "parked"
	IsDeclined    Reason = "declined"
	HasQuestion   Reason = "question"
	NeedsReview   Reason = "review"
	NeedsMerge    Reason = "merge"
	LandedAway    Reason = "landed elsewhere"
	ResultAway    Reason = "result in another clone"
	OtherBranch   Reason = "approved for another branch"
	EpicCompleted Reason = "epic"
)

// Decision is what [Next] says. Reason and Why are empty for a worker's step, and for Done.
type Decision struct {
	Step   Step
	Reason Reason
	// Why is the reason in a few words, which can follow the bead's name.
	Why string
}

// Workable reports whether the step is a worker's.
func (d Decision) Workable() bool {
	return d.Step == Implement || d.Step == Review || d.Step == Confirm || d.Step == Land
}

func wait(reason Reason, why string) Decision  { return Decision{Wait, reason, why} }
func needs(reason Reason, why string) Decision { return Decision{NeedsPerson, reason, why} }

// Next says what should happen to a bead now. No worker takes a bead against what a person has set.
func Next(f Facts, r Record, now time.Time) Decision {
	switch {
	case f.Status == bead.Closed || f.Status == bead.Deleted:
		return Decision{Step: Done}
	case f.Damage != "":
		return needs(IsDamaged, f.Damage)
	case r.Live() && r.Holder().Reviewing:
		return wait(IsHeld, "being checked and reviewed by "+r.Holder().String())
	case r.Live():
		return wait(IsHeld, "held by "+r.Holder().String())
	}
	set := setByPerson(f, r, now)
	if decision := byState(f, r, set); decision.Step != "" {
		return decision
	}
	if set.Step == "" {
		return work(f, r, now)
	}
	if r.Stage() == Approved && set.Step == Wait {
		set.Why = "approved, but " + set.Why
	}
	return set
}

// byState returns the decision for a state that no worker may take a bead out of, or the zero Decision.
func byState(f Facts, r Record, set Decision) Decision {
	switch state := r.Unheld().(type) {
	case InRequest:
		if !f.LandingSeen {
			return needs(NeedsMerge, strings.TrimSuffix("waits for the branch "+state.Landing.Branch+" to be merged: "+f.RequestURL, ": "))
		}
	case Landed:
		if landing := state.Landing; !f.LandingSeen {
			return needs(LandedAway, fmt.Sprintf("landed on %s as %s, which this branch does not have", landing.Branch, landing.Commit.Short()))
		}
	case Parked:
		if set.Reason != IsBlocked {
			return needs(state.For.reason(), state.Why)
		}
		if state.For == ForPerson && strings.HasSuffix(state.Why, set.Why) { // 'stop' does both, and this says who ran it
			return needs(IsBlocked, state.Why)
		}
	case AwaitingPerson:
		if set.Reason != IsBlocked && set.Reason != IsDeferred {
			return needs(NeedsReview, strings.TrimSuffix("waits for a person's review: "+r.Kept.Concern, ": "))
		}
	case Free, Held:
	}
	return Decision{}
}

func (p ParkReason) reason() Reason {
	switch p {
	case OpenQuestion:
		return HasQuestion
	case KeptClashing:
		return IsDeclined
	case OutOfAttempts, OutOfMoney, ClosedRequest, ForPerson:
	}
	return IsParked
}

// setByPerson returns what in a bead's file keeps workers from it, or the zero Decision. Up to the deferrals, this
// is bd 1.0.5's rule for what is ready.
func setByPerson(f Facts, r Record, now time.Time) Decision {
	switch {
	case f.Status == bead.Blocked:
		return needs(IsBlocked, cmp.Or(f.BlockReason, "blocked by hand"))
	case f.Status == bead.InProgress || f.Status == bead.Hooked:
		return wait(IsMarked, "marked as in progress by "+cmp.Or(f.Assignee, "somebody"))
	case f.Status == bead.Proposed:
		return needs(IsProposed, "is proposed, and waits to be accepted")
	case f.Status != bead.Open:
		return wait(HasStatus, "its status is "+string(f.Status))
	case len(f.WaitsFor) > 0:
		return wait(HasNeeds, "waits for "+strings.Join(f.WaitsFor, ", "))
	case f.NotWork:
		return wait(IsRecord, "is a record, not work")
	case f.DeferUntil.After(now):
		return wait(IsDeferred, "deferred until "+f.DeferUntil.In(now.Location()).Format(dayAndMinute))
	case f.ParentDeferUntil.After(now):
		return wait(IsDeferred, "its parent is deferred until "+f.ParentDeferUntil.In(now.Location()).Format(dayAndMinute))
	case r.Revising() && f.RequestOpen && f.Epic: // feedback on an epic's branch is the epic's to answer
	case f.Epic && f.Children > 0 && f.OpenChildren == 0:
		return needs(EpicCompleted, "all of its children are closed")
	case f.Epic:
		return wait(IsNotForLoop, "is an epic")
	case f.NotForAgents:
		return wait(IsNotForLoop, "is a template, or marked execution-eligible: false")
	case f.OpenChildren > 0:
		return wait(HasChildren, "has open children")
	}
	if f.OthersWork && !f.Named {
		return wait(IsAssigned, "is assigned to "+f.Assignee)
	}
	return Decision{}
}

const dayAndMinute = "2006-01-02 15:04"

// work returns the step for a bead that nothing keeps from the loop.
func work(f Facts, r Record, now time.Time) Decision {
	approved := r.Stage() == Approved && f.ResultCurrent
	switch {
	case approved && !r.Kept.MadeFor(f.Branch) && f.ResultBranchGone && f.ResultHere:
		return Decision{Step: Review}
	case approved && !r.Kept.MadeFor(f.Branch):
		return needs(OtherBranch, "approved for "+r.Kept.Branch+", and lands only there")
	case approved && !f.ResultHere:
		return needs(ResultAway, "approved in another clone, which has yet to land or sync it")
	case approved:
		return Decision{Step: Land}
	case f.SpentWhole != "":
		return wait(WholeIsSpent, "shares the budget of "+string(f.SpentWhole)+", which is spent")
	case r.CoolingDown(now) && !f.Named:
		return wait(IsCooling, "cools down until "+r.Retry.After.In(now.Location()).Format("15:04"))
	case r.Stage() == Unreviewed && f.ResultCurrent && f.ResultHere:
		return Decision{Step: Review}
	case r.Context.Split != nil && r.Context.Split.Confirm && f.Children > 0:
		return Decision{Step: Confirm}
	}
	return Decision{Step: Implement}
}

// CoolingDown reports whether the loop waits before it tries the bead again. An end that is further
// off than any cooldown was set by a wrong clock, and does not count.
func (r Record) CoolingDown(now time.Time) bool {
	left := r.Retry.After.Sub(now)
	return left > 0 && (r.Rules == Rules{} || left <= r.Rules.Cooldown+MaxSkew)
}

// Changed says what a person has done to a bead, since an attempt claimed it, that keeps the result from
// landing. It returns words such as "was closed", or "".
func Changed(f Facts, r Record, now time.Time) string {
	if f.Status == bead.Closed {
		return "was closed"
	}
	switch set := setByPerson(f, r, now); {
	case set.Step == "":
		return ""
	case f.Status != bead.Open:
		return "was set to " + string(f.Status)
	case set.Reason == HasNeeds:
		return "came to wait for " + f.WaitsFor[0]
	case set.Reason == IsDeferred:
		return "was deferred"
	case set.Reason == IsAssigned:
		return "was assigned to " + f.Assignee
	case set.Reason == HasChildren:
		return "was given children"
	}
	return "was taken out of the loop's hands"
}
