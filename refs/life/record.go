// Package life is a bead's life as a state machine. [Apply] says what an event makes of a bead's
// record, and [Next] what should happen to the bead now. Nothing here reads a clock, a file or a ref.
package life

import (
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// Record is what the loop knows of a bead, on every machine. The zero Record is that of a bead which
// nobody has tried. What a Record points to is never changed, so a copy is safe to keep.
type Record struct {
	// State is Free if it is nil.
	State State
	// Kept is the last result, until one lands.
	Kept       *Kept
	Retry      Retry
	Context    Context
	Spent      Spent
	Experience Experience
	// Request outlasts a landing, because it spans the attempts that revise one branch.
	Request *Request
	// RedBase is set while the bead is being tried on a base that fails its checks.
	RedBase *RedBase
	// Rules are the project's, as the last event that came with any had them.
	Rules Rules
}

// State is where a bead is in its life.
//
//sumtype:decl
type State interface{ isState() }

// Free is a bead that the loop may take.
type Free struct{}

// Held is a bead that a worker or a person has claimed.
type Held struct {
	Holder Holder
	// Lapsed is set, by whoever reads the record, if the lease has run out or the worker is dead.
	Lapsed bool
	// Then is the state that the bead has once it is let go, and is never Held. If that is Parked, a
	// worker must stop.
	Then State
}

// Parked is a bead that the loop has left to a person.
type Parked struct {
	For ParkReason
	Why string
}

// AwaitingPerson is a bead whose kept result waits for a person's review.
type AwaitingPerson struct{}

// InRequest is a bead whose result is on a branch that waits to be merged.
type InRequest struct{ Landing Landing }

// Landed is a bead that a commit has closed. A branch that has since reverted that commit, or
// reopened the bead, treats it as Free.
type Landed struct{ Landing Landing }

func (Free) isState()           {}
func (Held) isState()           {}
func (Parked) isState()         {}
func (AwaitingPerson) isState() {}
func (InRequest) isState()      {}
func (Landed) isState()         {}

// ParkReason is why a bead is parked, which decides what lifts that.
type ParkReason string

// The reasons. Unblocking or reopening lifts any.
const (
	OutOfAttempts ParkReason = "failures"
	OutOfMoney    ParkReason = "budget"
	KeptClashing  ParkReason = "conflicts"
	OpenQuestion  ParkReason = "question"
	ClosedRequest ParkReason = "request"
	// ForPerson is a bead that a person has stopped, or that only a person can judge.
	ForPerson ParkReason = "person"
)

// Retry is the counts and the tier: all that is taken back when a failing base turns out to have been to blame.
type Retry struct {
	// Attempts counts the failures that were the bead's own.
	Attempts int `json:"attempts,omitempty"`
	// Idle counts those in which the agent changed nothing, and Deaths those in which the worker died.
	Idle   int `json:"idle,omitempty"`
	Deaths int `json:"deaths,omitempty"`
	// Conflicts counts the landings in a row that did not apply.
	Conflicts int `json:"conflicts,omitempty"`
	// Collides lists the files in which they conflicted. Whoever holds the bead has those reserved.
	Collides []string `json:"collides,omitempty"`
	// Outages counts the failures that were taken back as an outage's doing.
	Outages int `json:"forgiven,omitempty"`
	// Power is the least that the next implementer should have.
	Power config.Power `json:"power,omitempty"`
	// After is the end of the cooldown.
	After time.Time `json:"retry_after,omitzero"`
	// Setback is what went wrong last, in words for the next agent.
	Setback string `json:"setback,omitempty"`
}

// Context is what agents and people have said and filed. No later event takes it back.
type Context struct {
	// Findings are those of the last review, until another replaces them.
	Findings []Finding `json:"findings,omitempty"`
	// Rejected has the essence of each result that a model or a person has turned down.
	Rejected []string `json:"rejected,omitempty"`
	// Account is what the last implementer said of its work.
	Account string `json:"account,omitempty"`
	// Question is what an agent waits to be told. The bead is parked while it is open.
	Question string   `json:"question,omitempty"`
	Answers  []Answer `json:"answers,omitempty"`
	// Filed lists the beads that attempts have filed apart from a landing.
	Filed []bead.ID `json:"filed,omitempty"`
	Split *Parts    `json:"split,omitempty"`
}

// RedBase marks attempts that count only for as long as the base fails.
type RedBase struct {
	// Commit is the one that was first found to fail.
	Commit gitstore.OID
	// Before and Kept are what the bead gets back when the base passes. Kept is nil once it is out of date.
	Before Retry
	Kept   *Kept
}

// Rules are the project's limits on one bead. A zero is no limit.
type Rules struct {
	MaxAttempts int           `json:"failures,omitempty"`
	BudgetUSD   float64       `json:"usd,omitempty"`
	Cooldown    time.Duration `json:"cooldown_ns,omitempty"`
}

// Holder returns who has claimed the bead, even if that has lapsed, or nil.
func (r Record) Holder() *Holder {
	if held, ok := r.State.(Held); ok {
		return &held.Holder
	}
	return nil
}

// Live reports whether the bead has a holder that has not lapsed.
func (r Record) Live() bool {
	held, ok := r.State.(Held)
	return ok && !held.Lapsed
}

// Running reports whether a live worker holds the bead.
func (r Record) Running() bool { return r.Live() && r.Holder().Worker != "" }

// HeldInPerson reports whether somebody has claimed the bead by hand, and not through a worker.
func (r Record) HeldInPerson(who gitstore.Person) bool {
	holder := r.Holder()
	return holder != nil && holder.Worker == "" && holder.Person == who
}

// Unheld returns the state that the bead has, or would have without its holder.
func (r Record) Unheld() State {
	state := r.State
	if held, ok := state.(Held); ok {
		state = held.Then
	}
	if state == nil {
		return Free{}
	}
	return state
}

// Parked returns why the bead is parked, or will be once its holder lets go, or nil.
func (r Record) Parked() *Parked {
	if parked, ok := r.Unheld().(Parked); ok {
		return &parked
	}
	return nil
}

// Landing returns where the bead's result went, or nil.
func (r Record) Landing() *Landing {
	switch state := r.Unheld().(type) {
	case Landed:
		return &state.Landing
	case InRequest:
		return &state.Landing
	case Free, Held, Parked, AwaitingPerson:
	}
	return nil
}

// Stage returns what the kept result needs next, or "" if there is none.
func (r Record) Stage() Stage {
	if r.Kept == nil {
		return ""
	}
	return r.Kept.Stage
}

// Passed reports whether the kept result needs no agent any more.
func (r Record) Passed() bool { return r.Stage() == Human || r.Stage() == Approved }

// LastChance reports whether the bead has seen a worker die, and one more failure would park it.
func (r Record) LastChance() bool {
	return r.Retry.Deaths > 0 && r.Retry.Attempts+1 == r.Rules.MaxAttempts
}

// become changes the state, and leaves any holder in place.
func (r *Record) become(state State) {
	if held, ok := r.State.(Held); ok {
		held.Then = state
		state = held
	}
	r.State = state
}

func (r *Record) release() { r.State = r.Unheld() }

func (r *Record) park(reason ParkReason, why string) {
	r.become(Parked{reason, why})
	r.Retry.After = time.Time{}
}

// land forgets how the bead got here, but for what people have told it.
func (r *Record) land(landing Landing) {
	r.State = landing.state()
	r.Experience.regrade("", Pass)
	r.Kept, r.RedBase, r.Retry = nil, nil, Retry{}
	r.Spent.restart("")
	r.Context = Context{Answers: r.Context.Answers}
}
