package queue

import (
	"encoding/json"
	"maps"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
)

// The keys that --json adds to a bead's own.
const (
	keyState     bead.Key = "state"
	keyWhy       bead.Key = "state_reason"
	keyBlockedBy bead.Key = "blocked_by"
	keyParent    bead.Key = "parent"
	keyClaim     bead.Key = "claim"
)

// Row returns a whole bead, deleted or not, with its status corrected by history.
func (v *View) Row(id bead.ID) (bead.Fields, error) {
	b, err := v.Load(id)
	if err != nil {
		return nil, err
	}
	row := b.Row()
	switch status := v.status(&b.Head); {
	case status == b.Status:
	case status == bead.Closed:
		closing := closedBy(v.closing(&b.Head))
		maps.Copy(row, closing.Set)
		delete(row, bead.KeyBlockReason)
	default:
		row[bead.KeyStatus] = bead.Value(status)
		for _, key := range []bead.Key{bead.KeyClosedAt, bead.KeyCloseReason, bead.KeyClosedVia} {
			delete(row, key)
		}
	}
	return row, nil
}

// Summary returns a bead as the lists print it: its fields, and where it stands.
func (v *View) Summary(item *Item) (bead.Fields, error) {
	row, err := v.Row(item.ID)
	if err != nil {
		return nil, err
	}
	row[keyState] = bead.Value(item.State)
	if item.Why != "" {
		row[keyWhy] = bead.Value(item.Why)
	}
	if parent := item.Parent(); parent != "" {
		row[keyParent] = bead.Value(parent)
	}
	if len(item.HeldBy) > 0 {
		row[keyBlockedBy], err = json.Marshal(item.HeldBy)
	}
	return row, err
}

// Detail is [View.Summary] with the bead's claim, which is null if it never had one, and its
// events: those that it was imported with, and then the given results.
func (v *View) Detail(item *Item, results []refs.Result) (bead.Fields, error) {
	row, err := v.Summary(item)
	if err != nil {
		return nil, err
	}
	var claim *refs.Claim
	if item.Claim.Rev != "" {
		claim = &item.Claim
		if !claim.Live {
			released := *claim
			released.Holder, claim = nil, &released
		}
	}
	if row[keyClaim], err = json.Marshal(claim); err != nil {
		return nil, err
	}
	var imported []json.RawMessage
	_ = json.Unmarshal(row[bead.KeyEvents], &imported) // what is not a list is not events
	events := append([]json.RawMessage{}, imported...)
	for _, result := range results {
		event, err := json.Marshal(result)
		if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	row[bead.KeyEvents], err = json.Marshal(events)
	return row, err
}
