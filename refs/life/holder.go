package life

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
)

// AttemptID names one attempt at a bead. It is also the token of that attempt's claim.
type AttemptID string

const attemptTime = "20060102-150405-"

// AttemptAt returns "<UTC date and time>-<suffix>".
func AttemptAt(began time.Time, suffix string) AttemptID {
	return AttemptID(began.UTC().Format(attemptTime) + suffix)
}

// Time returns the second in which the attempt began, and whether the ID says.
func (id AttemptID) Time() (time.Time, bool) {
	t, err := time.Parse(attemptTime, string(id[:min(len(id), len(attemptTime))]))
	return t, err == nil
}

// Since reports whether an attempt began at or after a time.
func (id AttemptID) Since(t time.Time) bool {
	began, known := id.Time()
	return known && !began.Before(t.Truncate(time.Second))
}

// WorkerID names one worker process.
type WorkerID string

// Holder is a person or a worker that has claimed a bead. Its times are by its own clock.
type Holder struct {
	gitstore.Person
	Host string `json:"host"`
	// Worker is empty for a person.
	Worker  WorkerID  `json:"worker,omitempty"`
	Token   AttemptID `json:"token"`
	Since   time.Time `json:"since"`
	Renewed time.Time `json:"renewed,omitzero"`
	Expires time.Time `json:"expires"`
	// Reviewing is set once the holder has a finished result.
	Reviewing bool `json:"reviewing,omitempty"`
	// Offline is set if the remote never agreed to this claim.
	Offline bool `json:"offline,omitempty"`
	// Redirected is why a person has told the holder to start again from its work so far, or "".
	Redirected string `json:"redirected,omitempty"`
	// Queued is set while the holder's result is in a merge queue.
	Queued *Queued `json:"queued,omitempty"`
}

func (h Holder) String() string {
	if h.Worker != "" {
		return fmt.Sprintf("%s's worker on %s", h.Name, h.Host)
	}
	return h.Name
}

// MaxSkew is how far another machine's clock may be ahead of ours and still be believed.
const MaxSkew = time.Minute

// Expired reports whether the lease has run out. One that was written by a clock far ahead of ours
// lasts for its term from when this clone first saw it, which firstSeen is asked only then.
func (h Holder) Expired(now time.Time, firstSeen func() time.Time) bool {
	written := h.Since
	if h.Renewed.After(written) {
		written = h.Renewed
	}
	if written.After(now.Add(MaxSkew)) {
		return now.Sub(firstSeen()) >= h.Expires.Sub(written)
	}
	return !now.Before(h.Expires)
}

// Queued is a result's announcement in a merge queue.
type Queued struct {
	Branch string `json:"branch"`
	// Local is set if the result lands in its own clone alone.
	Local bool `json:"local,omitempty"`
	// Patch is a tree that holds the change. Unless Local is set, it is the tree of the claim's commit.
	Patch   gitstore.OID `json:"patch"`
	Since   time.Time    `json:"since"`
	Expires time.Time    `json:"expires"`
}

// Claimed takes a bead. If the bead turns out to be past its limits, a worker's claim parks it and takes nothing.
type Claimed struct {
	// Holder needs no times.
	Holder Holder
	Term   time.Duration
	// The rest is a worker's. ExpectedUSD is what its attempt is charged until that has a cost of its own.
	Rules       Rules
	ExpectedUSD float64
	// OnlyLands is set if it lands an approved result, which no limit forbids.
	OnlyLands bool
	// Revises is the tip of the request's branch that the attempt starts from, or "".
	Revises gitstore.OID
}

func (e Claimed) apply(r *Record, now time.Time) error {
	old := r.Holder()
	switch {
	case r.Live() && old.Token == e.Holder.Token: // our own push, whose reply was lost
		return nil
	case r.Live():
		return &HeldError{*old}
	}
	holder := e.Holder
	holder.Since, holder.Expires = now, now.Add(e.Term)
	if holder.Worker == "" {
		r.State = Held{Holder: holder, Then: r.Unheld()}
		return nil
	}
	switch r.Unheld().(type) {
	case Held, Parked, AwaitingPerson:
		return ErrChanged
	case Free, InRequest, Landed: // the worker's branch has undone that landing
	}
	r.Rules, r.State = e.Rules, Free{}
	if old != nil && old.Worker != "" {
		r.countDeath()
	}
	lastFailure, _, _ := strings.Cut(r.Retry.Setback, "\n")
	if r.Parked() == nil && !e.OnlyLands {
		r.applyLimits(lastFailure)
	}
	if r.Parked() != nil {
		return nil
	}
	r.State = Held{Holder: holder, Then: Free{}}
	r.Spent.charge(holder.Token, e.ExpectedUSD, now)
	r.beginRevision(e.Revises)
	return nil
}

// heldBy is the fence. The clock plays no part, so a lease that ran out unnoticed is still good, and one
// that was taken over is not, whatever this machine believes the time to be.
func (r Record) heldBy(token AttemptID) error {
	switch holder := r.Holder(); {
	case holder == nil:
		return ErrLost
	case holder.Token != token:
		return fmt.Errorf("%w by %s", ErrLost, holder)
	}
	return nil
}

// MayGoOn returns an error that matches ErrLost if an attempt has lost its claim, or has been told to stop.
func (r Record) MayGoOn(token AttemptID) error {
	if err := r.heldBy(token); err != nil {
		return err
	}
	if parked := r.Parked(); parked != nil && r.Holder().Worker != "" {
		return &StoppedError{Why: parked.Why}
	}
	if why := r.Holder().Redirected; why != "" {
		return &StoppedError{Why: why, CarriesOn: true}
	}
	return nil
}

// editHolder changes the holder of an attempt that may go on.
func (r *Record) editHolder(token AttemptID, edit func(*Holder)) error {
	if err := r.MayGoOn(token); err != nil {
		return err
	}
	holder := r.Holder()
	edit(holder)
	r.State = Held{Holder: *holder, Then: r.Unheld()}
	return nil
}

// Renewed extends a lease. It goes before whatever must not happen once a lease is lost.
type Renewed struct {
	Token AttemptID
	Term  time.Duration
}

func (e Renewed) apply(r *Record, now time.Time) error {
	return r.editHolder(e.Token, func(h *Holder) { h.Renewed, h.Expires = now, now.Add(e.Term) })
}

// Checkpointed records how far an attempt has come, so that a crash loses none of it.
type Checkpointed struct {
	Token AttemptID
	Kept  Kept
}

func (e Checkpointed) apply(r *Record, _ time.Time) error {
	r.Kept = &e.Kept
	return r.editHolder(e.Token, func(h *Holder) { h.Reviewing = e.Kept.Stage != Rework })
}

// Announced puts an attempt's result in a merge queue or, if Queued is nil, takes it out.
type Announced struct {
	Token  AttemptID
	Queued *Queued
}

func (e Announced) apply(r *Record, _ time.Time) error {
	return r.editHolder(e.Token, func(h *Holder) { h.Queued = e.Queued })
}

// Released gives back a claim under which nothing was done.
type Released struct{ Token AttemptID }

func (e Released) apply(r *Record, _ time.Time) error {
	if err := r.heldBy(e.Token); err != nil {
		return err
	}
	r.release()
	return nil
}

// Died frees a bead whose worker is dead, and takes in what its attempt left.
// A worker's death counts against the bead, which may be what killed it.
type Died struct {
	Token AttemptID
	// Rules apply only if the record has none.
	Rules Rules
	// Landing is where the attempt's result went, or nil.
	Landing *Landing
	// Unfinished is the work of an implementer that was still running, or nil, and LastWords what it last said.
	Unfinished *Kept
	LastWords  string
	// Question is what that implementer had asked, or "".
	Question string
}

func (e Died) apply(r *Record, _ time.Time) error {
	holder := r.Holder()
	if holder == nil || holder.Token != e.Token {
		return nil
	}
	r.release()
	r.Rules = cmp.Or(r.Rules, e.Rules) // whoever finds the dead attempt may be on another branch, with other rules
	if e.Landing != nil {
		r.land(*e.Landing)
		return nil
	}
	if e.Unfinished != nil && (r.Kept == nil || r.Kept.Attempt != e.Token) {
		r.Kept, r.Context.Account = e.Unfinished, e.LastWords
	}
	switch {
	case holder.Worker == "":
	case e.Question != "":
		r.ask(e.Question)
	case r.Parked() == nil:
		r.countDeath()
	}
	return nil
}

// Expired frees a bead whose holder has lapsed, and has left nothing here.
type Expired struct{}

func (Expired) apply(r *Record, now time.Time) error {
	if holder := r.Holder(); holder != nil && !r.Live() {
		return Died{Token: holder.Token}.apply(r, now)
	}
	return nil
}

// countDeath parks even a result that has passed, whose checks may be what kills each worker. A first death never
// uses up the last attempt, since another bead or the machine may have caused it.
func (r *Record) countDeath() {
	r.Retry.Deaths++
	if r.Retry.Deaths == 1 && r.LastChance() {
		return
	}
	r.Retry.Attempts++
	if r.outOfAttempts() {
		r.parkForAttempts("its worker died")
	}
}
