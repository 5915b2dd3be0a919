package queue

import (
	"encoding/json"
	"iter"
	"maps"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
)

const (
	keyClaim       bead.Key = "claim"
	keyAttachments bead.Key = "attachments"
)

// corrected returns a whole bead, deleted or not, with its status corrected by history.
func (v *View) corrected(id bead.ID) (*bead.Bead, error) {
	b, err := v.Load(id)
	if err != nil {
		return nil, err
	}
	status := v.status(&b.Head)
	switch status {
	case b.Status:
	case bead.Closed:
		b.Fields[bead.KeyStatus] = bead.Value(status)
		if closing := v.closing(&b.Head); closing != nil {
			maps.Copy(b.Fields, closedBy(closing).Set)
		}
		delete(b.Fields, bead.KeyBlockReason)
	default:
		b.Fields[bead.KeyStatus] = bead.Value(status)
		for _, key := range []bead.Key{bead.KeyClosedAt, bead.KeyCloseReason, bead.KeyClosedVia} {
			delete(b.Fields, key)
		}
	}
	b.Status = status
	return b, nil
}

// standing yields the fields that say where a bead stands.
func (item *Item) standing() iter.Seq2[bead.Key, json.RawMessage] {
	return func(yield func(bead.Key, json.RawMessage) bool) {
		more := yield(bead.KeyState, bead.Value(item.State))
		if more && item.Why != "" {
			more = yield(bead.KeyStateReason, bead.Value(item.Why))
		}
		if parent := item.Parent(); more && parent != "" {
			more = yield(bead.KeyParent, bead.Value(parent))
		}
		if more && len(item.HeldBy) > 0 {
			ids, _ := json.Marshal(item.HeldBy) // strings cannot fail
			yield(bead.KeyBlockedBy, ids)
		}
	}
}

// Summary returns a bead as the lists print it: its fields, and where it stands.
func (v *View) Summary(item *Item) (bead.Fields, error) {
	b, err := v.corrected(item.ID)
	if err != nil {
		return nil, err
	}
	row := b.Row()
	maps.Insert(row, item.standing())
	return row, nil
}

// AppendSummary appends the JSON of [View.Summary], in one key order whether or not the listing
// had the bead's row at hand.
func (v *View) AppendSummary(out []byte, item *Item) ([]byte, error) {
	row := item.RowJSON()
	if row == "" || item.State == Closed || v.status(item.Head) != item.Status {
		b, err := v.corrected(item.ID)
		if err != nil {
			return nil, err
		}
		fields := b.Row()
		for key := range item.standing() {
			delete(fields, key)
		}
		row = string(fields.Append(nil))
	}
	out = append(out, row[:len(row)-1]...)
	for key, value := range item.standing() {
		out = append(append(append(append(out, `,"`...), key...), `":`...), value...)
	}
	return append(out, '}'), nil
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
		claim = new(item.Claim)
		if !claim.Live() {
			claim.State = claim.Unheld()
		}
	}
	if row[keyClaim], err = json.Marshal(claim); err != nil {
		return nil, err
	}
	if attached, _ := v.ledger.Attachments(item.ID); len(attached) > 0 { // the worker reports those that cannot be read
		if row[keyAttachments], err = json.Marshal(attached); err != nil {
			return nil, err
		}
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
