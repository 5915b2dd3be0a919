package queue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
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
	status := v.status(h)
	if status == bead.Closed {
		item.Closing = v.closing(h)
		return item, nil
	}
	var err error
	if item.HeldBy, err = v.holders(h); err != nil {
		return nil, err
	}
	item.State, item.Why = v.claimed(h, claim, status)
	if item.State != "" {
		return item, nil
	}
	item.Why, err = v.notReady(item, status)
	item.State = Created
	if item.Why == "" {
		item.State = Ready
	}
	return item, err
}

// claimed returns the state of a bead that somebody has taken or set aside, or "".
func (v *View) claimed(h *bead.Head, claim refs.Claim, status bead.Status) (State, string) {
	var stage refs.Stage
	if claim.Kept != nil {
		stage = claim.Kept.Stage
	}
	switch elsewhere := claim.Landed != nil && !v.knows(h, claim.Landed.Key) && !v.ledger.Withdrawn(*claim.Landed); {
	case claim.Err != nil:
		return Blocked, claim.Err.Error()
	case claim.Live && claim.Holder.Reviewing:
		return Review, "being checked and reviewed by " + claim.Holder.String()
	case claim.Live:
		return InProgress, "held by " + claim.Holder.String()
	case elsewhere && claim.Landed.Proposed:
		return Review, v.mergeReason(claim)
	case elsewhere:
		return Review, fmt.Sprintf("landed on %s as %s, which this branch does not have", claim.Landed.Branch, claim.Landed.Commit.Short())
	case status == bead.Blocked:
		return Blocked, v.blockReason(h.ID)
	case claim.Declined:
		return Declined, claim.Parked
	case claim.Parked != "":
		return Blocked, claim.Parked
	case stage == refs.Human && claim.Kept.Concern != "":
		return Review, "waits for a person's review: " + claim.Kept.Concern
	case stage == refs.Human:
		return Review, "waits for a person's review"
	case stage == refs.Approved:
		return Review, "approved, and waits to land"
	case status == bead.InProgress || status == bead.Hooked:
		return InProgress, "marked as in progress by " + cmp.Or(h.Assignee, "somebody")
	}
	return "", ""
}

// knows reports whether this branch has seen a closing, even if it has since undone it.
func (v *View) knows(h *bead.Head, key string) bool {
	return h.ClosedVia == key || slices.Contains(h.Reopened, key) || len(v.history.withKey(drops, h.ID, key)) > 0 ||
		slices.ContainsFunc(v.history.closings(h.ID), func(c Closing) bool { return c.Key == key })
}

func (v *View) blockReason(id bead.ID) string {
	if b, err := v.source.Load(id); err == nil && b.Text(bead.KeyBlockReason) != "" {
		return b.Text(bead.KeyBlockReason)
	}
	return "blocked by hand"
}

// notReady applies bd 1.0.5's rule, and returns "" for a bead that is ready.
func (v *View) notReady(item *Item, status bead.Status) (string, error) {
	switch {
	case status == bead.Proposed:
		return "is proposed, and waits to be accepted", nil
	case status != bead.Open:
		return "its status is " + string(status), nil
	case len(item.HeldBy) > 0:
		names := make([]string, len(item.HeldBy))
		for i, id := range item.HeldBy {
			names[i] = string(id)
			if v.damaged[id] != nil {
				names[i] += " (damaged)"
			}
		}
		return "waits for " + strings.Join(names, ", "), nil
	case item.NotWork || item.Type.Bookkeeping():
		return "is a record, not work", nil
	case item.DeferUntil.After(v.now):
		return "deferred until " + localTime(item.DeferUntil), nil
	}
	for _, edge := range item.Edges {
		if edge.Relation != bead.ParentChild {
			continue
		}
		parent, err := v.head(edge.On)
		if err != nil {
			return "", err
		}
		if parent != nil && parent.Status != bead.Deleted && parent.DeferUntil.After(v.now) {
			return "its parent is deferred until " + localTime(parent.DeferUntil), nil
		}
	}
	return "", nil
}

func localTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// holders lists what a bead and its unfinished ancestors wait for.
func (v *View) holders(h *bead.Head) ([]bead.ID, error) {
	held, ancestors, err := v.climb(h)
	if err != nil {
		return nil, err
	}
	// Remember each ancestor's answer, from the top down, so that no chain is climbed more than twice.
	for _, ancestor := range slices.Backward(ancestors) {
		if v.held[ancestor], _, err = v.climb(ancestor); err != nil {
			delete(v.held, ancestor)
			return nil, err
		}
	}
	return held, nil
}

// climb returns a bead's holders, and those of its ancestors whose own are not remembered yet. It
// visits each ancestor once, so that a cycle of parents ends.
func (v *View) climb(h *bead.Head) (held []bead.ID, ancestors []*bead.Head, err error) {
	var seen map[*bead.Head]bool
	for pending := []*bead.Head{h}; len(pending) > 0; pending = pending[1:] {
		at := pending[0]
		if known, ok := v.held[at]; ok {
			held = append(held, known...)
			continue
		}
		if at != h {
			ancestors = append(ancestors, at)
		}
		for _, edge := range at.Edges {
			if edge.On == at.ID { // bd drops such an edge
				continue
			}
			more, parent, err := v.heldThrough(at, edge)
			if err != nil {
				return nil, nil, err
			}
			held = append(held, more...)
			if parent == nil || seen[parent] {
				continue
			}
			if seen == nil {
				seen = map[*bead.Head]bool{}
			}
			seen[parent] = true
			pending = append(pending, parent)
		}
	}
	slices.Sort(held)
	return slices.Compact(held), ancestors, nil
}

// heldThrough returns the beads that an edge waits for, or the parent whose waits it passes on.
func (v *View) heldThrough(from *bead.Head, edge bead.Edge) (held []bead.ID, parent *bead.Head, err error) {
	if !edge.Relation.Holds() {
		return nil, nil, nil
	}
	target, err := v.head(edge.On)
	switch {
	case err != nil:
		return nil, nil, err
	case target == nil && v.damaged[edge.On] != nil:
		return []bead.ID{edge.On}, nil, nil
	case target == nil || target.Status == bead.Deleted:
		return nil, nil, nil
	case edge.Relation == bead.WaitsFor:
		open, all, err := v.openChildrenFor(from, edge.On)
		if edge.AnyChild && len(open) < all {
			return nil, nil, err
		}
		return open, nil, err
	case v.settledFor(from, target):
		return nil, nil, nil
	case edge.Relation == bead.ParentChild:
		return nil, target, nil
	}
	return []bead.ID{edge.On}, nil, nil
}

// openChildrenFor lists the children that another bead would have to wait for; see [View.settledFor].
func (v *View) openChildrenFor(other *bead.Head, id bead.ID) (open []bead.ID, all int, err error) {
	err = v.list()
	for _, child := range v.children[id] {
		if !v.settledFor(other, child) {
			open = append(open, child.ID)
		}
	}
	return open, len(v.children[id]), err
}

// ChildrenClosed reports whether a bead has children, and none of them is unfinished.
func (v *View) ChildrenClosed(id bead.ID) bool {
	parent, _ := v.head(id)
	if parent != nil && parent.Type == bead.Epic { // it is done only once its branch is merged
		parent = nil
	}
	open, all, err := v.openChildrenFor(parent, id)
	return err == nil && all > 0 && len(open) == 0
}

// Unworkable says why the loop would never take a bead as it stands, or returns "". It takes ready
// beads, and those whose approved result is in this clone. See also [Item.CoolingDown].
func (v *View) Unworkable(item *Item) (string, error) {
	kept := item.Claim.Kept
	if item.State == Review && !item.Claim.Live && kept != nil && kept.Stage == refs.Approved && len(item.HeldBy) == 0 {
		if !v.ledger.Has(kept.Commit) {
			return "approved in another clone, which has yet to land or sync it", nil
		}
		return "", nil
	}
	if item.State != Ready {
		return cmp.Or(item.Why, "already "+string(item.State)), nil
	}
	if item.Claim.Revising() && v.Proposal(item) != nil {
		return "", nil
	}
	if item.Type == bead.Epic {
		return "is an epic", nil
	}
	if item.NotForAgents {
		return "is a template, or marked execution-eligible: false", nil
	}
	open, _, err := v.openChildrenFor(item.Head, item.ID)
	if len(open) > 0 {
		return "has open children", err
	}
	return v.AssignedElsewhere(item), err
}

// AssignedElsewhere says to whom a bead is assigned if that is not the user, by name, by address or by
// the address's first part. Otherwise it returns "".
func (v *View) AssignedElsewhere(item *Item) string {
	assignee := strings.TrimPrefix(strings.TrimSpace(item.Assignee), "@")
	if assignee == "" {
		return ""
	}
	me := v.user()
	login, _, _ := strings.Cut(me.Email, "@")
	if _, afterID, isNoReply := strings.Cut(login, "+"); isNoReply && strings.HasSuffix(me.Email, ".noreply.github.com") {
		login = afterID
	}
	if slices.ContainsFunc([]string{me.Name, me.Email, login, me.Name + " <" + me.Email + ">"}, func(name string) bool { return strings.EqualFold(name, assignee) }) {
		return ""
	}
	return "is assigned to " + item.Assignee
}

// CoolingDown reports whether the loop is waiting before it tries the bead again.
func (item *Item) CoolingDown() bool { return item.Claim.RetryAfter.After(time.Now()) }

// Workable returns the beads that the loop would take now, in order. For those that are assigned to
// somebody, that is the loop which they run.
func (v *View) Workable() ([]*Item, error) {
	items, err := v.Unfinished()
	if err != nil {
		return nil, err
	}
	var workable []*Item
	for _, item := range items {
		why, err := v.Unworkable(item)
		if err != nil {
			return nil, err
		}
		if (why == "" || why == v.AssignedElsewhere(item)) && !item.CoolingDown() {
			workable = append(workable, item)
		}
	}
	return workable, nil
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
