package bead

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// keyOriginal holds, in an export, the true values of fields that bd would refuse; null is absent.
const keyOriginal Key = "ddx_original"

// bdTitleSize is the longest title that bd accepts, in bytes.
const bdTitleSize = 500

var (
	bdTypes = []Type{
		Task, Epic, "bug", "feature", "chore", "decision", "spike", "story", "milestone", "message", "molecule", "gate", "event",
	}
	bdTextKeys = []Key{"external_ref", "owner", "spec_id", "source_system", KeyCreatedBy}
)

// Export returns a bead as a row that bd accepts, and reports whether that meant replacing a value.
// bd refuses a whole file for one type, status or title that it does not like; the row keeps such
// a value under another key, from which an import puts it back.
func (b *Bead) Export() (row Fields, replaced bool) {
	row = b.whole()
	original := Fields{}
	replace := func(key Key, with json.RawMessage) {
		original[key] = row[key]
		if row[key] == nil {
			original[key] = json.RawMessage("null")
		}
		row[key] = with
	}
	if len(b.Title) > bdTitleSize {
		replace(KeyTitle, Value(strings.ToValidUTF8(b.Title[:bdTitleSize-len("…")], "")+"…"))
	}
	if b.Status.Custom() {
		replace(KeyStatus, Value(Deferred)) // which, like any custom status, is neither ready nor finished
	}
	if !slices.Contains(bdTypes, b.Type) {
		replace(KeyType, Value(Task))
		if b.Type.Bookkeeping() {
			replace("pinned", Value(true))
		}
	}
	if b.Status != Closed && b.Status != Deleted && row[KeyClosedAt] != nil {
		replace(KeyClosedAt, nil)
	}
	for _, key := range bdTextKeys {
		if !blank(row[key]) && row[key][0] != '"' {
			replace(key, Value(row.Plain(key)))
		}
	}
	for _, key := range otherTimeKeys {
		if t, err := row.Time(key); err != nil || t.IsZero() && string(row[key]) == `""` {
			replace(key, nil)
		}
	}
	if minutes := row["estimated_minutes"]; minutes != nil && string(minutes) != "null" {
		if _, err := strconv.ParseUint(string(minutes), 10, 31); err != nil {
			replace("estimated_minutes", nil)
		}
	}
	if len(original) > 0 {
		row[keyOriginal] = original.Append(nil)
	}
	return row, len(original) > 0
}
