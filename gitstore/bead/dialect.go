package bead

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// aliases maps the keys that DDx, and scripts that edit bd's file, use to bd's own.
var aliases = map[Key]Key{
	"acceptance": KeyAcceptance, "acceptanceCriteria": KeyAcceptance, "body": KeyDescription, "type": KeyType, "issueType": KeyType,
	"createdAt": KeyCreatedAt, "updatedAt": KeyUpdatedAt, "closedAt": KeyClosedAt, "closeReason": KeyCloseReason,
}

// edgeKeys are the fields in which other tools name a bead's parent or blockers, in place of edges.
var edgeKeys = map[Key]Relation{KeyParent: ParentChild, "blockedBy": Blocks, KeyBlockedBy: Blocks}

// derivedKeys are what bd and br work out afresh for each export, or know only on one machine.
var derivedKeys = []Key{"_type", "content_hash", "source_repo", "source_repo_path", "dependency_count", "dependent_count", "comment_count"}

// otherTimeKeys are bd's times that we do not interpret.
var otherTimeKeys = []Key{KeyDeletedAt, "started_at", "due_at", "compacted_at"}

// convertRow turns a row of another tracker into a bead. The result does not depend on
// the row's spacing, escapes, time offsets or key order.
func convertRow(row Fields) (*Bead, error) {
	if err := checkVersion(row); err != nil {
		return nil, err
	}
	maps.Copy(row, object(row[keyOriginal]))
	for _, key := range object(row[keyOriginal]).keys() {
		if string(row[key]) == "null" {
			delete(row, key)
		}
	}
	delete(row, keyOriginal)
	for _, key := range derivedKeys {
		delete(row, key)
	}
	canonicalise(row, otherTimeKeys...)
	unalias(row)
	deriveStatus(row)
	if blank(row[KeyPriority]) {
		row[KeyPriority] = Value(0) // bd once left out a priority of 0
	}
	if blank(row[KeyID]) { // bd needs only a title
		created, _ := row.Time(KeyCreatedAt)
		row[KeyID] = Value(fmt.Sprintf("bd-%012x", xxhash.Sum64String(row.Text(KeyTitle)+created.String())>>16))
	}
	row[KeyID] = Value(strings.TrimSpace(idText(row[KeyID])))
	if err := cmp.Or(convertEdges(row), convertComments(row)); err != nil {
		return nil, err
	}
	f := newFold()
	if err := f.whole(row); err != nil {
		return nil, err
	}
	return f.bead()
}

// deriveStatus gives a row that has no status the one that other tools' keys imply, so that finished work does not become ready.
func deriveStatus(row Fields) {
	switch {
	case !blank(row[KeyStatus]):
	case slices.ContainsFunc([]Key{"passes", "done", "completed", "closed"}, func(key Key) bool { return row.Plain(key) == "true" }):
		row[KeyStatus] = Value(Closed)
	case row.Text(KeyState) != "":
		row[KeyStatus] = Value(ForeignStatus(row.Text(KeyState)))
	}
}

func blank(value json.RawMessage) bool {
	return value == nil || string(value) == "null" || string(value) == `""`
}

// idText accepts a number too, as an ID that a script wrote.
func idText(value json.RawMessage) string {
	if len(value) > 0 && value[0] >= '0' && value[0] <= '9' {
		return string(value)
	}
	return textOf(value)
}

// canonicalise encodes each value in one fixed way, and puts the given keys in UTC if they are times.
func canonicalise(f Fields, times ...Key) {
	for key, value := range f {
		switch value[0] {
		case '"':
			if bytes.Contains(value, []byte(`\u`)) || bytes.Contains(value, []byte(`\/`)) {
				f[key] = Value(textOf(value))
			}
		case '{', '[':
			if bytes.ContainsAny(value, " \t\r") {
				f[key] = encode(value)
			}
		}
	}
	for _, key := range times {
		if t, err := f.Time(key); err == nil && !t.IsZero() {
			f[key] = Value(t)
		}
	}
}

// unalias moves values to bd's keys. An alias that disagrees with bd's key stays beside it.
func unalias(row Fields) {
	for _, alias := range row.keys() {
		key, isAlias := aliases[alias]
		if !isAlias {
			continue
		}
		if slices.Contains(timeKeys, key) {
			pair := Fields{alias: row[alias], key: row[key]}
			theirs, err := pair.Time(alias)
			if err == nil && !theirs.IsZero() {
				row[alias] = Value(theirs)
			}
			if ours, err := pair.Time(key); err == nil && (ours.Equal(theirs) || key == KeyUpdatedAt && ours.Before(theirs)) {
				delete(row, key)
			}
		}
		if blank(row[key]) || blank(row[alias]) || bytes.Equal(row[key], row[alias]) {
			if !blank(row[alias]) {
				row[key] = row[alias]
			}
			delete(row, alias)
		}
	}
	for _, key := range []Key{KeyDescription, KeyAcceptance, KeyDesign, KeyNotes} {
		if lines, err := texts(row[key]); err == nil && lines != nil {
			row[key] = Value(strings.Join(lines, "\n"))
		} else if err == nil {
			delete(row, key)
		}
	}
}

func convertEdges(row Fields) error {
	id := ID(row.Text(KeyID))
	items, ok := list(row[KeyDependencies])
	if !ok {
		return fmt.Errorf("'%s' must be a list", KeyDependencies)
	}
	var edges []Fields
	for _, item := range items {
		edge := object(item)
		if edge == nil {
			edge = Dependency(id, ID(idText(item)), Blocks)
		} else if edge[keyTarget] == nil { // bd's 'show --json' lists the beads themselves
			edge = Dependency(id, ID(idText(edge[KeyID])), Relation(cmp.Or(edge.Text("dependency_type"), edge.Text("type"))))
		}
		canonicalise(edge, KeyCreatedAt)
		edge[keyOwner], edge["type"] = Value(id), Value(edgeOf(edge).Relation)
		edges = append(edges, edge)
	}
	for _, key := range row.keys() {
		relation, namesEdges := edgeKeys[key]
		if !namesEdges {
			continue
		}
		items, ok := list(row[key])
		if !ok && !blank(row[key]) {
			items = []json.RawMessage{row[key]}
		}
		for _, item := range items {
			on := ID(idText(item))
			if on == "" {
				return fmt.Errorf("'%s' must be an ID or a list of IDs", key)
			}
			if !slices.ContainsFunc(edges, func(f Fields) bool { return edgeOf(f).key() == edgeKey{on, relation} }) {
				edges = append(edges, Dependency(id, on, relation))
			}
		}
		delete(row, key)
	}
	row[KeyDependencies] = encodeList(edges)
	return nil
}

func convertComments(row Fields) error {
	items, ok := list(row[KeyComments])
	if !ok {
		return fmt.Errorf("'%s' must be a list", KeyComments)
	}
	comments := make([]Fields, len(items))
	for i, item := range items {
		comment := object(item)
		if comment == nil {
			comment = Fields{KeyText: item}
		}
		for _, rename := range [][2]Key{{"body", KeyText}, {"content", KeyText}, {"createdAt", KeyCreatedAt}} {
			if from, to := rename[0], rename[1]; comment[to] == nil && comment[from] != nil {
				comment[to] = comment[from]
				delete(comment, from)
			}
		}
		if text := comment[KeyText]; text == nil || text[0] != '"' {
			return fmt.Errorf("a comment needs a '%s'", KeyText)
		}
		canonicalise(comment, KeyCreatedAt)
		comments[i] = comment
	}
	row[KeyComments] = encodeList(comments)
	return nil
}
