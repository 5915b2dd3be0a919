package bead

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// write is the value that one line gives to one field or member. A nil value removes it.
type write struct {
	at     time.Time
	change bool // from a change line, which outranks a whole line of the same instant
	value  json.RawMessage
}

// latest keeps the winning write for each key. Ties are broken by value, never by position.
type latest[K comparable] map[K]write

func (l latest[K]) put(key K, w write) {
	old, seen := l[key]
	order := w.at.Compare(old.at)
	if order == 0 && w.change != old.change {
		order = -1
		if w.change {
			order = 1
		}
	}
	if !seen || cmp.Or(order, bytes.Compare(w.value, old.value)) > 0 {
		l[key] = w
	}
}

type edgeKey struct {
	on       ID
	relation Relation
}

func (e Edge) key() edgeKey { return edgeKey{e.On, e.Relation} }

type commentKey struct {
	at           time.Time
	author, text string
}

func keyOfComment(comment Fields) commentKey {
	written, _ := comment.Time(KeyCreatedAt)
	return commentKey{written, comment.Text(KeyAuthor), comment.Text(KeyText)}
}

// Turn is a moment at which a bead was given a status.
type Turn struct {
	At     time.Time
	By     string
	Status Status
	Reason string
	// ByCommit is set if it is a commit that closed the bead.
	ByCommit bool
}

func (t Turn) compare(other Turn) int {
	if order := t.At.Compare(other.At); order != 0 {
		return order
	}
	return cmp.Compare(fmt.Sprint(t), fmt.Sprint(other))
}

// fold is what the lines read so far say.
type fold struct {
	id       ID
	newest   time.Time
	fields   latest[Key]
	labels   latest[string]
	edges    latest[edgeKey]
	comments latest[commentKey]
	reopened []string
	turns    []Turn
	// deletion is kept apart from the status, so that a later status from another clone does not
	// bring a deleted bead back. Only restoring it does.
	deletion latest[Key]
	// closing is the latest closing line's key, even if that has been unset since.
	closing write
	// importsOnly leaves out the changes that were made here.
	importsOnly bool
}

func newFold() *fold {
	return &fold{
		fields: make(latest[Key], 16), labels: latest[string]{}, edges: latest[edgeKey]{}, comments: latest[commentKey]{}, deletion: latest[Key]{},
	}
}

func (f *fold) apply(c Change, change bool) error {
	c.At = c.At.UTC()
	if c.At.Year() < 1 || c.At.Year() > 9000 {
		return fmt.Errorf("the year %d is out of range", c.At.Year())
	}
	if c.At.After(f.newest) {
		f.newest = c.At
	}
	if err := normalise(c.Set); err != nil {
		return err
	}
	for key, value := range c.Set {
		f.fields.put(key, write{c.At, change, value})
	}
	if key := c.Set[KeyClosedVia]; key != nil && cmp.Or(c.At.Compare(f.closing.at), bytes.Compare(key, f.closing.value)) > 0 {
		f.closing = write{c.At, change, key}
	}
	for _, key := range c.Unset {
		f.fields.put(key, write{c.At, change, nil})
	}
	if change && !c.Imported && c.Set.Text(KeyStatus) == string(Deleted) {
		f.deletion.put(KeyDeletedAt, write{c.At, change, Value(c.At)})
	} else if slices.Contains(c.Unset, KeyDeletedAt) {
		f.deletion.put(KeyDeletedAt, write{c.At, change, nil})
	}
	if status := Status(c.Set.Text(KeyStatus)); change && status != "" {
		reason := cmp.Or(c.Set.Text(KeyCloseReason), c.Set.Text(KeyBlockReason), c.Set.Text(KeyDeleteReason))
		f.turns = append(f.turns, Turn{c.At, c.By, status, reason, c.Set[KeyClosedVia] != nil})
	}
	f.reopened = append(f.reopened, c.Reopens...)
	return cmp.Or(f.members(c.Add, c.At, change, true), f.members(c.Remove, c.At, change, false))
}

func (f *fold) members(m Members, at time.Time, change, add bool) error {
	entry := func(value json.RawMessage) write {
		if !add {
			value = nil
		}
		return write{at, change, value}
	}
	for _, label := range m.Labels {
		f.labels.put(label, entry(json.RawMessage("true")))
	}
	for _, dependency := range m.Dependencies {
		edge := edgeOf(dependency)
		if edge.On == "" {
			return errors.New(`a dependency needs a "depends_on_id"`)
		}
		f.edges.put(edge.key(), entry(dependency.Append(nil)))
	}
	for _, comment := range m.Comments {
		if _, err := comment.Time(KeyCreatedAt); err != nil {
			return fmt.Errorf("a comment's %w", err)
		}
		if comment == nil {
			return errors.New("a comment must be an object")
		}
		f.comments.put(keyOfComment(comment), entry(comment.Append(nil)))
	}
	return nil
}

func edgeOf(dependency Fields) Edge {
	edge := Edge{On: ID(dependency.Text(keyTarget)), Relation: cmp.Or(ParseRelation(dependency.Text("type")), Blocks)}
	if edge.Relation == WaitsFor {
		var metadata struct{ Gate string }
		_ = json.Unmarshal([]byte(dependency.Text("metadata")), &metadata) // bd stores JSON in a string here
		edge.AnyChild = metadata.Gate == "any-children"
	}
	return edge
}

func (f *fold) bead() (*Bead, error) {
	if f.id == "" {
		return nil, errors.New(`no line holds the whole bead, with its "id"`)
	}
	b := &Bead{Fields: make(Fields, len(f.fields)+4), UpdatedAt: f.newest}
	b.Fields[KeyStatus], b.Fields[KeyPriority], b.Fields[KeyType] = Value(Open), json.RawMessage{'0' + byte(DefaultPriority)}, Value(Task)
	for key, w := range f.fields {
		if w.value != nil {
			b.Fields[key] = w.value
		}
	}
	if !f.newest.IsZero() {
		b.Fields[KeyUpdatedAt] = Value(f.newest)
	}
	f.reconcileStatus(b.Fields)
	if err := b.fillHead(); err != nil {
		return nil, err
	}
	b.Reopened = slices.Compact(slices.Sorted(slices.Values(f.reopened)))
	b.Turns = slices.Compact(slices.SortedFunc(slices.Values(f.turns), Turn.compare))
	if f.closing.value != nil && b.Status != Closed {
		if key := (Fields{KeyClosedVia: f.closing.value}).Text(KeyClosedVia); !slices.Contains(b.Reopened, key) {
			b.Outranked = key
		}
	}
	b.Labels = present(f.labels, cmp.Compare)
	for _, key := range present(f.edges, func(a, b edgeKey) int { return cmp.Or(cmp.Compare(a.on, b.on), cmp.Compare(a.relation, b.relation)) }) {
		dependency := object(f.edges[key].value)
		b.Dependencies, b.Edges = append(b.Dependencies, dependency), append(b.Edges, edgeOf(dependency))
	}
	for _, key := range present(f.comments, func(a, b commentKey) int {
		return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.author, b.author), cmp.Compare(a.text, b.text))
	}) {
		b.Comments = append(b.Comments, object(f.comments[key].value))
	}
	return b, nil
}

// reconcileStatus makes the fields that go with a status agree with it after a merge.
func (f *fold) reconcileStatus(fields Fields) {
	if deletedAt := f.deletion[KeyDeletedAt].value; deletedAt != nil {
		fields[KeyStatus] = Value(Deleted)
		if fields[KeyDeletedAt] == nil {
			fields[KeyDeletedAt] = deletedAt
		}
	}
	status := Status(fields.Text(KeyStatus))
	older := func(key Key) bool { return f.fields[key].at.Before(f.fields[KeyStatus].at) }
	// If the status was set without a closing commit, as by hand, an earlier closing commit no longer applies.
	if status != Closed || older(KeyClosedVia) {
		delete(fields, KeyClosedVia)
	}
	for _, key := range []Key{KeyClosedAt, KeyCloseReason} {
		if status != Closed && status != Deleted && older(key) {
			delete(fields, key)
		}
	}
	if status != Blocked && older(KeyBlockReason) {
		delete(fields, KeyBlockReason)
	}
}

// present returns the members that were last added and not removed, in order.
func present[K comparable](members latest[K], compare func(a, b K) int) []K {
	var keys []K
	for key, w := range members {
		if w.value != nil {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, compare)
	return keys
}
