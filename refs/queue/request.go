package queue

import (
	"slices"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Ancestors returns a bead's parent, that one's parent, and so on, as far as they are unfinished.
func (v *View) Ancestors(h *bead.Head) (ancestors []*bead.Head) {
	for at := h; at.Parent() != ""; ancestors = append(ancestors, at) {
		parent, _ := v.head(at.Parent()) // one that cannot be read is reported where it holds a bead up
		if parent == nil || parent == h || v.settled(parent) || slices.Contains(ancestors, parent) {
			break
		}
		at = parent
	}
	return ancestors
}

// EpicOf returns the outermost unfinished epic that a bead is, or is part of, or "".
func (v *View) EpicOf(h *bead.Head) bead.ID {
	for _, at := range slices.Backward(append([]*bead.Head{h}, v.Ancestors(h)...)) {
		if at.Type == bead.Epic {
			return at.ID
		}
	}
	return ""
}

func (v *View) claimOf(id bead.ID) refs.Claim {
	if v.claims != nil {
		return v.claims[id]
	}
	claim, _ := v.ledger.Claim(id) // one that cannot be read is reported with its bead
	return claim
}

// waitsOn returns a bead's landing if that is on a branch which has yet to be merged, or else nil.
func (v *View) waitsOn(h *bead.Head) *life.Landing {
	if landed := v.claimOf(h.ID).Landing(); landed != nil && landed.Proposed && !v.settled(h) && !v.knows(h, landed.Key) {
		return landed
	}
	return nil
}

// settledFor is [View.settled] as another bead sees it: on an epic's branch, what has landed there is done.
func (v *View) settledFor(other, h *bead.Head) bool {
	if v.settled(h) || other == nil || h.Parent() == "" {
		return v.settled(h)
	}
	landed := v.waitsOn(h)
	return landed != nil && landed.Epic != "" && landed.Epic == v.EpicOf(other)
}

// Waiting returns the rounds of a request whose beads wait for it to be merged.
func (v *View) Waiting(p *life.Request) []life.Round {
	return slices.DeleteFunc(slices.Clone(p.Rounds), func(r life.Round) bool {
		h, _ := v.head(r.Bead)
		if h == nil {
			return true
		}
		landed := v.waitsOn(h)
		return landed == nil || landed.Key != string(r.Attempt)
	})
}

// Request returns the request that a bead owns, if that has been neither merged nor given up, or else nil.
func (v *View) Request(item *Item) *life.Request {
	p := item.Claim.Request
	if p == nil || item.State == Closed {
		return nil
	}
	// While a bead is being revised, its claim has no landing.
	if revising := !p.Shared && p.Revision != nil && !v.knows(item.Head, string(p.Rounds[0].Attempt)); revising || len(v.Waiting(p)) > 0 {
		return p
	}
	return nil
}

// Remaining lists the beads of an epic that have yet to land on its branch.
func (v *View) Remaining(epic bead.ID) (left []bead.ID, err error) {
	items, err := v.Unfinished()
	for _, item := range items {
		isWork := item.Type != bead.Epic && !item.NotWork && !item.Type.Bookkeeping()
		if isWork && v.EpicOf(item.Head) == epic && !v.settledFor(item.Head, item.Head) {
			left = append(left, item.ID)
		}
	}
	return left, err
}

// RequestURL returns the address of the pull request that has a claim's landing, or "".
func (v *View) RequestURL(claim refs.Claim) string {
	if claim.Landing() == nil {
		return ""
	}
	request := claim.Request
	if claim.Landing().Epic != "" {
		request = v.claimOf(claim.Landing().Epic).Request
	}
	if request == nil || request.Branch != claim.Landing().Branch {
		return ""
	}
	return request.URL
}

// mergedSince reports a bead whose status was changed while its request was open, as by a block, and whose
// request has then been merged. The closing line is the older of the two, and a squash may have left no trailer.
func (v *View) mergedSince(h *bead.Head) bool {
	if h.Outranked == "" || slices.ContainsFunc(v.history.closings(h.ID), func(c Closing) bool { return c.Key == h.Outranked }) {
		return false
	}
	claim, _ := v.ledger.Claim(h.ID) // one that cannot be read is reported with its bead
	if landed := claim.Landing(); landed != nil {
		return landed.Proposed && landed.Key == h.Outranked
	}
	return claim.Revising() && string(claim.Request.Rounds[0].Attempt) == h.Outranked
}
