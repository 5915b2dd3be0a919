package bead

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

var (
	textKeys = []Key{
		KeyTitle, KeyDescription, KeyDesign, KeyAcceptance, KeyNotes, KeyStatus, KeyType, KeyAssignee,
		KeyCloseReason, KeyVerify, KeyRole, KeyBlockReason, KeyClosedVia,
	}
	timeKeys = []Key{KeyCreatedAt, KeyUpdatedAt, KeyClosedAt, KeyDeferUntil}
	// fixedKeys are those that a change cannot set or unset.
	fixedKeys = []Key{KeyID, KeyLabels, KeyDependencies, KeyComments, keyVersion}
)

// Time returns a field's value as an instant in UTC; it is zero if the field is absent or empty.
func (f Fields) Time(key Key) (time.Time, error) {
	if value := string(f[key]); value == "" || value == "null" || value == `""` {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339Nano, strings.Replace(strings.ToUpper(strings.TrimSpace(f.Text(key))), " ", "T", 1))
	if year := t.UTC().Year(); err != nil || year < 1 || year > 9999 {
		return time.Time{}, fmt.Errorf("'%s' must be a time such as 2026-01-31T09:00:00Z, not %.40s", key, f[key])
	}
	return t.UTC(), nil
}

// normalise checks the fields that we interpret, and gives each value its one spelling.
func normalise(f Fields) (err error) {
	for _, key := range slices.Sorted(maps.Keys(f)) {
		value := f[key]
		switch isText := slices.Contains(textKeys, key); {
		case string(value) == "null" && (isText || key == KeyPriority):
			f[key] = nil
		case isText && value[0] != '"':
			return fmt.Errorf("'%s' must be a string", key)
		case key == KeyStatus:
			f[key] = Value(ParseStatus(f.Text(key)))
		case key == KeyType:
			f[key] = Value(cmp.Or(Type(strings.ToLower(strings.TrimSpace(f.Text(key)))), Task))
		case key == KeyPriority:
			var priority Priority
			priority, err = ParsePriority(strings.TrimSuffix(strings.Trim(string(value), `"`), ".0"))
			f[key] = Value(priority)
		case slices.Contains(timeKeys, key):
			var t time.Time
			if t, err = f.Time(key); t.IsZero() {
				f[key] = nil
			} else {
				f[key] = Value(t)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fillHead reads the fields, which are already normalised, into the Head.
func (b *Bead) fillHead() error {
	f := b.Fields
	b.Head = Head{
		ID: ID(f.Text(KeyID)), Title: f.Text(KeyTitle), Status: Status(f.Text(KeyStatus)), Type: Type(f.Text(KeyType)),
		Assignee: f.Text(KeyAssignee), ClosedVia: f.Text(KeyClosedVia),
		NotWork: string(f["pinned"]) == "true" || string(f["ephemeral"]) == "true" || string(f["wisp"]) == "true",
	}
	b.CreatedAt, _ = f.Time(KeyCreatedAt)
	b.DeferUntil, _ = f.Time(KeyDeferUntil)
	if strings.TrimSpace(b.Title) == "" && b.Status != Deleted {
		return errNoTitle
	}
	return json.Unmarshal(f[KeyPriority], &b.Priority)
}

// Plain returns a field's value for a person to read: a string as it is, and anything else as JSON.
func (f Fields) Plain(key Key) string { return cmp.Or(f.Text(key), string(f[key])) }

// OtherKeys lists, in order, the bead's role and the fields that git-ddx keeps without interpreting them.
func (b *Bead) OtherKeys() []Key {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.Fields)), func(key Key) bool {
		return key != KeyRole && (slices.Contains(textKeys, key) || slices.Contains(timeKeys, key) ||
			slices.Contains([]Key{KeyID, KeyPriority, KeyCreatedBy, KeyEvents}, key))
	})
}
