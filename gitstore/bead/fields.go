package bead

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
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
	fixedKeys = []Key{KeyID, KeyLabels, KeyDependencies, KeyComments, keyVersion, keyReopens, keyOriginal}
)

// Time returns a field's value as an instant in UTC; it is zero if the field is absent or empty.
func (f Fields) Time(key Key) (time.Time, error) {
	if blank(f[key]) {
		return time.Time{}, nil
	}
	text := strings.ToUpper(strings.TrimSpace(f.Text(key)))
	text = strings.ReplaceAll(strings.Replace(text, " ", "T", 1), " ", "")
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"} {
		if t, err := time.Parse(layout, text); err == nil && t.UTC().Year() >= 1 && t.UTC().Year() <= 9999 {
			return t.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("'%s' must be a time with a zone, such as 2026-01-31T09:00:00Z, not %.40s", key, f[key])
}

// normalise checks the fields that we interpret, and encodes each value in one fixed way.
func normalise(f Fields) (err error) {
	for _, key := range f.keys() {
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
			f[key] = strconv.AppendInt(nil, int64(priority), 10)
		case slices.Contains(timeKeys, key):
			var t time.Time
			t, err = f.Time(key)
			if t.IsZero() {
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
		NotWork:      string(f["pinned"]) == "true" || string(f["ephemeral"]) == "true" || string(f["wisp"]) == "true" || strings.TrimSpace(f.Text(keySuperseded)) != "",
		NotForAgents: string(f["is_template"]) == "true" || f.Plain("execution-eligible") == "false",
	}
	b.CreatedAt, _ = f.Time(KeyCreatedAt)
	b.ClosedAt, _ = f.Time(KeyClosedAt)
	b.DeferUntil, _ = f.Time(KeyDeferUntil)
	if strings.TrimSpace(b.Title) == "" && b.Status != Deleted {
		return errNoTitle
	}
	b.Priority = Priority(f[KeyPriority][0] - '0')
	return nil
}

// OtherKeys lists, in order, the bead's role and the fields that git-ddx keeps without interpreting them.
func (b *Bead) OtherKeys() []Key {
	return slices.DeleteFunc(b.Fields.keys(), func(key Key) bool {
		return key != KeyRole && (slices.Contains(textKeys, key) || slices.Contains(timeKeys, key) ||
			slices.Contains([]Key{KeyID, KeyPriority, KeyCreatedBy, KeyEvents, KeySourceText}, key))
	})
}
