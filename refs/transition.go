package refs

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// Transition is a named change to a claim, made by somebody who has no lease on it. This file has
// them all; a holder's changes are the methods of [Lease]. Each one first tests that it still
// applies, because it is run again on a rival's record after a lost race.
type Transition struct {
	change func(*Claim) error
}

// Apply makes a transition, and writes nothing if the claim stays as it was. If the remote does not
// take the record it is kept in this clone, and the error matches ErrUnshared.
func (l *Ledger) Apply(ctx context.Context, id bead.ID, t Transition) error {
	_, err := l.Update(ctx, id, t.decide)
	return err
}

// ApplyHere is [Ledger.Apply] without the network: the record goes out with the next exchange.
func (l *Ledger) ApplyHere(ctx context.Context, id bead.ID, t Transition) error {
	_, err := l.UpdateHere(ctx, id, t.decide)
	return err
}

func (t Transition) decide(c *Claim) error {
	before := *c
	if err := t.change(c); err != nil {
		return err
	}
	if reflect.DeepEqual(before, *c) {
		return ErrUnchanged
	}
	return nil
}

// infallible makes a transition that never refuses. change must replace what a claim points to, and not edit it.
func infallible(change func(*Claim)) Transition {
	return Transition{func(c *Claim) error {
		change(c)
		return nil
	}}
}

// HeldInPerson reports whether somebody has claimed the bead by hand, and not through a worker.
func (c Claim) HeldInPerson(who gitstore.Person) bool {
	return c.Holder != nil && c.Holder.Worker == "" && c.Holder.Person == who
}

// Unclaim frees a bead. Without force, a live claim that is not who's own gives a *HeldError.
func Unclaim(who gitstore.Person, force bool) Transition {
	return Transition{func(c *Claim) error {
		if c.Live && !force && !c.HeldInPerson(who) {
			return &HeldError{Holder: *c.Holder}
		}
		c.Holder = nil
		return nil
	}}
}

// Stop tells the worker that holds a bead, if one does, to end its attempt and leave the bead to a person.
func Stop(why string) Transition {
	return infallible(func(c *Claim) {
		if c.Live && c.Holder.Worker != "" {
			c.Parked = why
		}
	})
}

// ReleaseOwn frees a bead if who holds it in person.
func ReleaseOwn(who gitstore.Person) Transition {
	return infallible(func(c *Claim) {
		if c.HeldInPerson(who) {
			c.Holder = nil
		}
	})
}

// ReleaseStale frees a bead whose holder is dead or out of time.
func ReleaseStale() Transition {
	return infallible(func(c *Claim) {
		if !c.Live {
			c.Holder = nil
		}
	})
}

// Remains are what a dead worker's attempt has left.
type Remains struct {
	Attempt AttemptID
	// Landed is where its result went, or nil.
	Landed *Landed
	// Unfinished is the work of an implementer that was still running, or nil, and LastWords what it last said.
	Unfinished *Kept
	LastWords  string
	// Question is what that implementer had asked, or "".
	Question string
	CostUSD  float64
}

// ReleaseDead frees a bead that a dead worker's attempt holds.
func ReleaseDead(r Remains) Transition {
	return infallible(func(c *Claim) {
		if c.Holder == nil || c.Holder.Token != r.Attempt {
			return
		}
		c.Holder, c.Charges, c.SpentUSD = nil, c.Charges.with(r.Attempt, r.CostUSD), c.SpentUSD+r.CostUSD
		switch {
		case r.Landed != nil:
			c.Progress = Progress{Landed: r.Landed}
		case r.Unfinished != nil && (c.Kept == nil || c.Kept.Attempt != r.Attempt):
			c.Kept, c.Account = r.Unfinished, r.LastWords
		}
		if r.Question != "" && c.Parked == "" {
			c.Question, c.Parked = r.Question, "asks: "+r.Question
		}
	})
}

// BaseMended gives a bead back the counts, the tier and the result that it had before it met a failing base.
func BaseMended() Transition {
	return infallible(func(c *Claim) {
		if c.Mending != nil && !c.Live {
			spent := c.SpentUSD
			c.Progress = c.Mending.Before
			c.SpentUSD = spent
		}
	})
}

// ClearCooldown lets the loop try a bead again at once.
func ClearCooldown() Transition {
	return infallible(func(c *Claim) { c.RetryAfter = time.Time{} })
}

// Unpark gives a bead that the loop has left to a person a full count of attempts, and a full budget, again.
func Unpark() Transition {
	return infallible(func(c *Claim) {
		if c.Parked != "" || c.Declined {
			c.resetCounts()
		}
	})
}

func (p *Progress) resetCounts() {
	p.Attempts, p.Idle, p.Conflicts, p.RetryAfter, p.Parked, p.Declined = 0, 0, 0, time.Time{}, "", false
	p.SpentUSD = 0
	p.waiveQuestion()
}

// Restart starts a reopened bead at the lowest tier. A result that waited to land becomes one to
// rework, if this clone has it. Landed stays: the bead's reopening line overrides it, so branches
// without that line still leave the bead alone.
func (l *Ledger) Restart() Transition {
	return infallible(func(c *Claim) {
		c.resetCounts()
		c.Power, c.Proposal = 0, nil
		if c.Live || c.Kept == nil || c.Kept.Stage != Approved && c.Kept.Stage != Human {
			return
		}
		kept := *c.Kept
		kept.Stage = Rework
		c.Kept = nil
		if l.Has(kept.Commit) {
			c.Kept = &kept
		}
	})
}

// Forgive takes back a bead's last failure, which turned out to be an outage's doing.
func Forgive() Transition {
	return infallible(func(c *Claim) {
		if !c.Live && c.Attempts > 0 {
			c.Attempts, c.Forgiven, c.RetryAfter, c.Parked = c.Attempts-1, c.Forgiven+1, time.Time{}, ""
		}
	})
}

// ErrDecided reports a result that is no longer the one which a person looked at.
var ErrDecided = errors.New("somebody else has just decided")

// ApproveResult records a person's approval of the result that they saw, or gives ErrDecided.
func ApproveResult(seen Kept, by string) Transition {
	return onResult(seen, func(c *Claim) {
		approved := seen
		approved.Stage, approved.ApprovedBy = Approved, by
		c.Kept = &approved
	})
}

// RejectResult sends back the result that a person saw, or gives ErrDecided.
func RejectResult(seen Kept, next Progress) Transition {
	return onResult(seen, func(c *Claim) { c.Progress = next })
}

func onResult(seen Kept, change func(*Claim)) Transition {
	return Transition{func(c *Claim) error {
		if c.Live || c.Kept == nil || *c.Kept != seen {
			return ErrDecided
		}
		change(c)
		return nil
	}}
}

// MoveLanding names the commit that a landing has become in a rebase.
func MoveLanding(to Landed) Transition {
	return infallible(func(c *Claim) {
		if c.Landed != nil && c.Landed.Key == to.Key {
			c.Landed = &to
		}
	})
}

// DropLanding replaces the record of a landing that was taken off its branch again.
func DropLanding(key string, next Progress) Transition {
	return infallible(func(c *Claim) {
		if c.Landed != nil && c.Landed.Key == key {
			c.Progress = next
		}
	})
}

// ForgetLanding frees a bead that a commit closed until it was amended.
func ForgetLanding(commit gitstore.OID) Transition {
	return infallible(func(c *Claim) {
		if c.Landed != nil && c.Landed.Commit == commit {
			c.Landed = nil
		}
	})
}

// LandByCommit records a person's commit that closes a bead, and releases who's own claim on it. It
// leaves anybody else's live claim alone. Every clone that pulls a published commit sees it, and
// their records would only diverge, so then only the holder writes one.
func LandByCommit(who gitstore.Person, landed Landed, published bool) Transition {
	return infallible(func(c *Claim) {
		recorded := c.Landed != nil && c.Landed.Commit == landed.Commit && !c.Landed.Proposed
		if !recorded && (c.HeldInPerson(who) || !c.Live && !published) {
			c.Holder, c.Progress = nil, Progress{Landed: &landed}
		}
	})
}

// ErrChanged reports a claim that is no longer the one which a worker read.
var ErrChanged = errors.New("the claim has changed")

// AdmitIfUnchanged is the [Terms.Admit] of a worker. Any change since it read the queue may mean
// that the bead has landed, on a tip which it has not seen, and gives ErrChanged.
func AdmitIfUnchanged(seen Claim) func(*Claim) error {
	return func(c *Claim) error {
		if c.Rev != seen.Rev {
			return ErrChanged
		}
		c.Landed = nil
		return nil
	}
}
