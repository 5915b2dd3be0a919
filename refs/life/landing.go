package life

import (
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// Landing is the commit that closes a bead, so that branches and clones without it leave the bead alone.
type Landing struct {
	// Key identifies the commit through rebases: its attempt, or else a fingerprint.
	Key    string       `json:"key"`
	Commit gitstore.OID `json:"commit"`
	Branch string       `json:"branch"`
	// Proposed is set if Branch was made for this bead and waits to be merged.
	Proposed bool `json:"proposed,omitempty"`
	// Epic is set if Branch is that epic's, which its beads share.
	Epic bead.ID `json:"epic,omitempty"`
	// Made is nil for a person's commit, and in the records of the releases up to 7c18c23.
	Made *Provenance `json:"made,omitempty"`
}

func (l Landing) state() State {
	if l.Proposed {
		return InRequest{l}
	}
	return Landed{l}
}

// Published ends an attempt whose result is on a branch. An order to stop comes too late for it.
type Published struct {
	Token   AttemptID
	Landing Landing
}

func (e Published) apply(r *Record, _ time.Time) error {
	if err := r.heldBy(e.Token); err != nil {
		return err
	}
	r.land(e.Landing)
	return nil
}

// Rebased names the commit that a landing has become.
type Rebased struct{ To Landing }

func (e Rebased) apply(r *Record, _ time.Time) error {
	if landing := r.Landing(); landing != nil && landing.Key == e.To.Key {
		e.To.Made = landing.Made
		r.become(e.To.state())
	}
	return nil
}

// Unlanded frees a bead whose landing was taken off its branch again, or no longer closes it.
type Unlanded struct {
	// Key or else Commit names the landing.
	Key    string
	Commit gitstore.OID
	// Ending says why, if that is to be held against the result, and Kept is what the next agent is shown.
	Ending *Ending
	Rules  Rules
	Kept   *Kept
}

func (e Unlanded) apply(r *Record, now time.Time) error {
	landing := r.Landing()
	if landing == nil || landing.Key != e.Key && landing.Commit != e.Commit {
		return nil
	}
	r.become(Free{})
	if e.Ending != nil {
		r.end(*e.Ending, e.Rules, now)
	}
	r.Kept = e.Kept
	return nil
}

// ClosedByCommit records a person's commit that closes a bead, and releases their own claim on it. It
// leaves anybody else's live claim alone. Every clone that pulls a published commit sees it, and
// their records would only diverge, so then only the holder writes one.
type ClosedByCommit struct {
	By      gitstore.Person
	Landing Landing
	Pushed  bool
}

func (e ClosedByCommit) apply(r *Record, _ time.Time) error {
	if landed, ok := r.Unheld().(Landed); ok && landed.Landing.Commit == e.Landing.Commit {
		return nil
	}
	if r.HeldInPerson(e.By) || !r.Live() && !e.Pushed {
		if before := r.Landing(); before != nil && before.Key == e.Landing.Key {
			e.Landing.Made = before.Made
		}
		r.land(e.Landing)
	}
	return nil
}
