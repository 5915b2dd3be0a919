package queue

import (
	"slices"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// State is where a bead stands. Unlike its status, it is derived and never stored.
type State string

// The seven states.
const (
	Created    State = "created"
	Ready      State = "ready"
	InProgress State = "in-progress"
	Review     State = "review"
	Closed     State = "closed"
	Blocked    State = "blocked"
	Declined   State = "declined"
)

// States lists the states in the order of a bead's life.
func States() []State { return []State{Created, Ready, InProgress, Review, Closed, Blocked, Declined} }

// Item is a bead with its state.
type Item struct {
	*bead.Head
	State State
	// Why explains a state other than ready or closed, in a few words.
	Why   string
	Claim refs.Claim
	// HeldBy lists the unfinished or damaged beads that this one waits for, itself or through a parent.
	HeldBy []bead.ID
	// Closing is the commit that closes the bead, if one does.
	Closing *Closing
}

// Situation stands for all that a person decides on when they act on a bead: its state and the reason for that, its
// question, result and landing. For a bead that a worker holds it is the attempt's ID, whatever step that is at.
type Situation string

// Situation returns the bead's.
func (item *Item) Situation() Situation {
	claim := item.Claim
	if claim.Running() {
		return Situation(claim.Holder().Token)
	}
	facts := []string{string(item.State), string(item.Status), claim.Context.Question}
	if item.State != Ready && item.State != Created && item.State != InProgress {
		facts = append(facts, item.Why)
	}
	if kept := claim.Kept; kept != nil {
		facts = append(facts, string(kept.Attempt))
	}
	if item.Closing != nil {
		facts = append(facts, string(item.Closing.Commit))
	}
	return Situation(Fingerprint(facts...))
}

// closing returns the commit that closes a bead, if one is neither reverted nor overridden by a reopening.
func (v *View) closing(h *bead.Head) *Closing {
	for _, c := range v.history.closings(h.ID) {
		if !c.Reverted && !slices.Contains(h.Reopened, c.Key) {
			return &c
		}
	}
	return nil
}

// status is the file's status, corrected by history.
func (v *View) status(h *bead.Head) bead.Status {
	switch {
	case h.Status == bead.Deleted, h.Status == bead.Closed && (h.ClosedVia == "" || !v.history.hasReverts()):
		return h.Status
	case v.closing(h) != nil, v.mergedSince(h):
		return bead.Closed
	case h.Status == bead.Closed && slices.ContainsFunc(v.history.closings(h.ID), func(c Closing) bool { return c.Key == h.ClosedVia && c.Reverted }):
		return bead.Open // a merge kept the closing line that the revert meant to remove
	}
	return h.Status
}

// settled reports whether a bead can no longer hold another up.
func (v *View) settled(h *bead.Head) bool {
	status := v.status(h)
	return status == bead.Closed || status == bead.Pinned || status == bead.Deleted
}

func (v *View) describe(h *bead.Head, claim refs.Claim) (*Item, error) {
	item := &Item{Head: h, Claim: claim, State: Closed}
	if v.status(h) == bead.Closed {
		item.Closing = v.closing(h)
		return item, nil
	}
	var err error
	if item.HeldBy, err = v.holders(h); err != nil {
		return nil, err
	}
	facts, err := v.ownFacts(item)
	item.State, item.Why = stateOf(life.Next(facts, claim.Record, v.now), claim.Record)
	return item, err
}

// stateOf says where a bead that is not closed stands, in the states that users know.
func stateOf(next life.Decision, record life.Record) (State, string) {
	state := Ready
	switch next.Reason {
	case life.IsHeld:
		if record.Holder().Reviewing {
			return Review, next.Why
		}
		return InProgress, next.Why
	case life.IsDamaged, life.IsBlocked, life.IsParked, life.HasQuestion:
		return Blocked, next.Why
	case life.IsDeclined:
		return Declined, next.Why
	case life.NeedsReview, life.NeedsMerge, life.LandedAway, life.ResultAway, life.OtherBranch:
		return Review, next.Why
	case life.IsMarked:
		state = InProgress
	case life.IsProposed, life.HasStatus, life.HasNeeds, life.IsDeferred, life.IsRecord:
		state = Created
	case life.IsNotForLoop, life.HasChildren, life.IsAssigned, life.IsCooling, life.WholeIsSpent, life.EpicCompleted:
		// A person could take it.
	}
	switch {
	case next.Step == life.Land:
		return Review, "approved, and waits to land"
	case record.Passed() && !next.Workable():
		return Review, next.Why
	case state == Ready:
		return Ready, ""
	}
	return state, next.Why
}

// knows reports whether this branch has seen a closing, even if it has since undone it.
func (v *View) knows(h *bead.Head, key string) bool {
	return h.ClosedVia == key || slices.Contains(h.Reopened, key) || len(v.history.withKey(drops, h.ID, key)) > 0 ||
		slices.ContainsFunc(v.history.closings(h.ID), func(c Closing) bool { return c.Key == key })
}

// Unwritten returns, for each bead that a commit has closed but whose file does not say so yet,
// the line that says so. Every clone derives the same line.
func (v *View) Unwritten() (map[bead.ID]bead.Change, error) {
	if err := v.list(); err != nil {
		return nil, err
	}
	lines := map[bead.ID]bead.Change{}
	for _, h := range v.listing.Heads {
		if h.Status == bead.Closed || h.Status == bead.Deleted {
			continue
		}
		if c := v.closing(h); c != nil {
			lines[h.ID] = closedBy(c)
		}
	}
	return lines, nil
}

func closedBy(c *Closing) bead.Change { return bead.Closing(c.Time, "closed by a commit", c.Key) }
