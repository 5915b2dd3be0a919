package life

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Event is something that has happened to a bead. One that a person causes names what they saw, and is
// refused if that has changed.
type Event interface {
	// apply changes the record, replacing whatever that points to and editing none of it.
	apply(r *Record, now time.Time) error
}

// Apply returns the record that follows an event, or why the event is refused. It must be given the
// newest record, and so runs again after each lost race.
func Apply(r Record, event Event, now time.Time) (Record, error) {
	next := r
	if err := event.apply(&next, now); err != nil {
		return r, err
	}
	lastFailure, _, _ := strings.Cut(next.Retry.Setback, "\n")
	next.settle(lastFailure)
	return next, nil
}

// costTolerance allows for sums in floating point.
const costTolerance = 1e-9

// settle gives a bead that nothing has set aside the state that its result and its limits call for.
func (r *Record) settle(lastFailure string) {
	switch r.Unheld().(type) {
	case Free, AwaitingPerson:
	case Held, Parked, InRequest, Landed:
		return
	}
	switch holder := r.Holder(); {
	case holder != nil && holder.Worker != "": // its attempt has limits of its own
	case r.Stage() == Human:
		r.become(AwaitingPerson{})
	case r.Stage() == Approved: // landing it costs nothing
		r.become(Free{})
	default:
		r.applyLimits(lastFailure)
	}
}

// applyLimits parks a bead that may have no further run, and frees any other.
func (r *Record) applyLimits(lastFailure string) {
	switch rules := r.Rules; {
	case rules.BudgetUSD > 0 && r.Spent.USD >= rules.BudgetUSD-costTolerance:
		why := fmt.Sprintf("parked after costing $%.2f, with a budget of $%g: %s", r.Spent.USD, rules.BudgetUSD, lastFailure)
		r.park(OutOfMoney, strings.TrimSuffix(why, ": "))
	case r.outOfAttempts() && r.RedBase == nil:
		r.parkForAttempts(lastFailure)
	default:
		r.become(Free{})
	}
}

func (r *Record) outOfAttempts() bool {
	return r.Rules.MaxAttempts > 0 && r.Retry.Attempts >= r.Rules.MaxAttempts
}

func (r *Record) parkForAttempts(lastFailure string) {
	r.park(OutOfAttempts, fmt.Sprintf("parked after attempt %d of %d: %s", r.Retry.Attempts, r.Rules.MaxAttempts, lastFailure))
}

// The refusals that carry nothing more.
var (
	// ErrLost reports a lease that somebody else has taken over or cancelled.
	ErrLost = errors.New("the claim was taken over")
	// ErrChanged reports a record that is no longer the one which a worker read.
	ErrChanged = errors.New("the claim has changed")
	// ErrDecided reports a result or a request that is no longer the one which was looked at.
	ErrDecided = errors.New("somebody else has just decided")
	// ErrAnswered reports a question that is no longer open.
	ErrAnswered = errors.New("the question is no longer open")
)

// StoppedError reports a lease whose holder a person has told to stop. All that is left to do with it
// is to finish. It matches ErrLost.
type StoppedError struct {
	Why string
	// CarriesOn is set if another attempt is to follow at once.
	CarriesOn bool
}

func (e *StoppedError) Error() string { return e.Why }
func (e *StoppedError) Unwrap() error { return ErrLost }

// HeldError reports a bead that has a live claim.
type HeldError struct{ Holder Holder }

func (e *HeldError) Error() string { return "held by " + e.Holder.String() }
