package queue

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Next says what should happen to a bead now.
func (v *View) Next(item *Item) (life.Decision, error) {
	facts, err := v.facts(item)
	return life.Next(facts, item.Claim.Record, v.now), err
}

// NextIfNamed is [View.Next] for a bead that the user has asked for.
func (v *View) NextIfNamed(item *Item) (life.Decision, error) {
	facts, err := v.facts(item)
	facts.Named = true
	return life.Next(facts, item.Claim.Record, v.now), err
}

// NextOnceFreed is [View.Next] for the time when the beads that this one waits for, and its children, have closed.
func (v *View) NextOnceFreed(item *Item) (life.Decision, error) {
	facts, err := v.facts(item)
	facts.WaitsFor, facts.OpenChildren = nil, 0
	return life.Next(facts, item.Claim.Record, v.now), err
}

// Workable returns the beads that the user's worker would take now, in order.
func (v *View) Workable() ([]*Item, error) {
	items, err := v.Unfinished()
	if err != nil {
		return nil, err
	}
	var workable []*Item
	for _, item := range items {
		if item.State != Ready && item.State != Review {
			continue
		}
		next, err := v.Next(item)
		if err != nil {
			return nil, err
		}
		if next.Workable() {
			workable = append(workable, item)
		}
	}
	slices.SortStableFunc(workable, func(a, b *Item) int { return cmp.Compare(a.Precedence(), b.Precedence()) })
	return workable, nil
}

// Precedence puts first the results that are paid for and need only finishing. It puts last the
// beads that failed in what looked like an outage, since they may have been its cause.
func (item *Item) Precedence() int {
	if stage := item.Claim.Stage(); (stage == life.Unreviewed || stage == life.Approved) && item.Claim.Retry.Outages == 0 {
		return -1
	}
	return item.Claim.Retry.Outages
}

// CoolingDown reports whether the loop is waiting before it tries the bead again.
func (item *Item) CoolingDown() bool { return item.Claim.CoolingDown(time.Now()) }

// ChangeSince says what has been done to a bead, since an attempt claimed it, that keeps that attempt's result
// from landing. It returns words such as "was closed", or "".
func (v *View) ChangeSince(claimed *bead.Bead) (string, error) {
	item, err := v.Item(claimed.ID)
	if errors.Is(err, bead.ErrNotFound) || errors.As(err, new(*bead.DamagedError)) {
		return "was deleted or damaged", nil
	} else if err != nil {
		return "", err
	}
	now, err := v.Load(claimed.ID)
	if err != nil {
		return "", err
	}
	facts, err := v.facts(item)
	facts.Named = now.Assignee == claimed.Assignee
	why := life.Changed(facts, item.Claim.Record, v.now)
	if why == "" && FingerprintOf(now) != FingerprintOf(claimed) {
		why = "was rewritten"
	}
	return why, err
}

// FingerprintOf identifies what a bead asks for. A result made under another fingerprint was not judged by this one.
func FingerprintOf(b *bead.Bead) string {
	return Fingerprint(b.Title, b.Text(bead.KeyDescription), b.Text(bead.KeyAcceptance), b.Text(bead.KeyVerify))
}

// facts adds to [View.ownFacts] those that take a listing of all beads, or the user's name.
func (v *View) facts(item *Item) (life.Facts, error) {
	if item.State == Closed {
		return life.Facts{Status: bead.Closed}, nil
	}
	facts, err := v.ownFacts(item)
	if err != nil {
		return facts, err
	}
	asker := item.Head
	if facts.Epic { // it is done only once its branch is merged
		asker = nil
	}
	if facts.SpentWhole, err = v.spentWhole(item.ID); err != nil {
		return facts, err
	}
	open, all, err := v.openChildrenFor(asker, item.ID)
	facts.OpenChildren, facts.Children = len(open), all
	facts.OthersWork = item.Assignee != "" && !v.isUser(item.Assignee)
	facts.RequestOpen = v.Request(item) != nil
	return facts, err
}

// ownFacts are those that decide a bead's state. They cost no more among many beads than among few.
func (v *View) ownFacts(item *Item) (life.Facts, error) {
	claim := item.Claim
	facts := life.Facts{
		Status: v.status(item.Head), DeferUntil: item.DeferUntil, Assignee: item.Assignee,
		Epic: item.Type == bead.Epic, NotWork: item.NotWork || item.Type.Bookkeeping(), NotForAgents: item.NotForAgents,
	}
	if claim.Err != nil {
		facts.Damage = claim.Err.Error()
	}
	for _, id := range item.HeldBy {
		name := string(id)
		if v.damaged[id] != nil {
			name += " (damaged)"
		}
		facts.WaitsFor = append(facts.WaitsFor, name)
	}
	if landing := claim.Landing(); landing != nil {
		facts.LandingSeen = v.knows(item.Head, landing.Key) || v.ledger.Withdrawn(*landing)
		facts.RequestURL = v.RequestURL(claim)
	}
	if facts.Status == bead.Blocked || claim.Kept != nil {
		b, err := v.Load(item.ID)
		if err != nil {
			return facts, err
		}
		facts.BlockReason = b.Text(bead.KeyBlockReason)
		if kept := claim.Kept; kept != nil {
			facts.Branch, facts.ResultHere = v.ledger.Branch(), v.ledger.Has(kept.Commit)
			facts.ResultBranchGone = !kept.MadeFor(facts.Branch) && !v.ledger.HasBranch(kept.Branch)
			facts.ResultCurrent = kept.Fingerprint == FingerprintOf(b)
		}
	}
	var err error
	facts.ParentDeferUntil, err = v.parentDeferral(item.Head)
	return facts, err
}

func (v *View) parentDeferral(h *bead.Head) (until time.Time, err error) {
	for _, edge := range h.Edges {
		if edge.Relation != bead.ParentChild {
			continue
		}
		parent, err := v.head(edge.On)
		if err != nil {
			return until, err
		}
		if parent != nil && parent.Status != bead.Deleted && parent.DeferUntil.After(until) {
			until = parent.DeferUntil
		}
	}
	return until, nil
}

// isUser reports whether an assignee is the user, by name, by address or by the address's first part.
func (v *View) isUser(assignee string) bool {
	assignee = strings.TrimPrefix(strings.TrimSpace(assignee), "@")
	me := v.user()
	login, _, _ := strings.Cut(me.Email, "@")
	if _, afterID, isNoReply := strings.Cut(login, "+"); isNoReply && strings.HasSuffix(me.Email, ".noreply.github.com") {
		login = afterID
	}
	names := []string{"", me.Name, me.Email, login, me.Name + " <" + me.Email + ">"}
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, assignee) })
}
