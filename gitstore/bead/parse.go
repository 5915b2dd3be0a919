package bead

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is the largest bead file that is read or written.
const MaxFileSize = 64 << 20

var errTooLarge = errors.New("larger than the limit of 64 MiB")

// lineError is a fault in one line of a file.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.err) }
func (e *lineError) Unwrap() error { return e.err }

func withoutLine(err error) error {
	var located *lineError
	if errors.As(err, &located) {
		return located.err
	}
	return err
}

// Parse folds the lines of a bead's file.
func Parse(file []byte) (*Bead, error) {
	if len(file) > MaxFileSize {
		return nil, errTooLarge
	}
	f := newFold()
	number := 0
	for line := range bytes.Lines(file) {
		number++
		// A merge can carry a byte-order mark to any line.
		line, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), line)
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		if err := f.line(line); err != nil {
			return nil, &lineError{number, err}
		}
	}
	return f.bead()
}

// write is one line's word on one field or member. A nil value removes it.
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
		order = map[bool]int{true: 1, false: -1}[w.change]
	}
	if !seen || cmp.Or(order, bytes.Compare(w.value, old.value)) > 0 {
		l[key] = w
	}
}

type edgeKey struct {
	on       ID
	relation Relation
}

type commentKey struct {
	at           time.Time
	author, text string
}

type fold struct {
	id       ID
	newest   time.Time
	fields   latest[Key]
	labels   latest[string]
	edges    latest[edgeKey]
	comments latest[commentKey]
	reopened []string
}

func newFold() *fold {
	return &fold{fields: latest[Key]{}, labels: latest[string]{}, edges: latest[edgeKey]{}, comments: latest[commentKey]{}}
}

func (f *fold) line(line []byte) error {
	var row Fields
	switch err := json.Unmarshal(line, &row); {
	case bytes.HasPrefix(line, []byte("<<<<<<<")):
		return errors.New("a merge conflict marker; keep both sides' lines and delete the markers")
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
		return errNotText
	case err != nil || row == nil:
		return errors.New("not a JSON object on one line")
	}
	var version float64
	if _ = json.Unmarshal(row[keyVersion], &version); version > Version {
		return fmt.Errorf("bead format %v is newer than this git-ddx reads (%d); upgrade git-ddx", version, Version)
	}
	delete(row, keyVersion)
	if row[KeyID] != nil {
		return f.whole(row)
	}
	var c Change
	if row["at"] == nil {
		return errors.New(`neither a bead (no "id") nor a change (no "at")`)
	}
	decoder := json.NewDecoder(bytes.NewReader(encode(row)))
	decoder.DisallowUnknownFields() // a mistyped key must not be a change that silently does nothing
	if err := decoder.Decode(&c); err != nil {
		return fmt.Errorf("not a valid change: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	for _, key := range slices.Concat(slices.Collect(maps.Keys(c.Set)), c.Unset) {
		if slices.Contains(fixedKeys, key) {
			return fmt.Errorf("'%s' cannot be set or unset", key)
		}
	}
	return f.apply(c, true)
}

// whole folds a line that holds a whole bead as if it were a change made when it was last updated.
// There can be several: one for each side of a merge that rewrote or imported the first line.
func (f *fold) whole(row Fields) error {
	id := ID(row.Text(KeyID))
	if err := id.Validate(); err != nil {
		return err
	}
	if f.id != "" && f.id != id {
		return fmt.Errorf("a second bead, '%s', in the file of '%s'", id, f.id)
	}
	f.id = id
	c := Change{Set: row}
	if err := cmp.Or(
		takeList(row, KeyLabels, "strings", &c.Add.Labels),
		takeList(row, KeyDependencies, "objects", &c.Add.Dependencies),
		takeList(row, KeyComments, "objects", &c.Add.Comments),
	); err != nil {
		return err
	}
	var err error
	if c.At, err = row.Time(KeyUpdatedAt); err == nil && c.At.IsZero() {
		c.At, err = row.Time(KeyCreatedAt)
	}
	return cmp.Or(err, f.apply(c, false))
}

func takeList[T string | Fields](row Fields, key Key, of string, into *[]T) error {
	if value := row[key]; value != nil && json.Unmarshal(value, into) != nil {
		return fmt.Errorf("'%s' must be a list of %s", key, of)
	}
	delete(row, key)
	return nil
}

func (f *fold) apply(c Change, change bool) error {
	if c.At = c.At.UTC(); c.At.Year() < 1 || c.At.Year() > 9000 {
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
	for _, key := range c.Unset {
		f.fields.put(key, write{c.At, change, nil})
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
		f.edges.put(edgeKey{edge.On, edge.Relation}, entry(encode(dependency)))
	}
	for _, comment := range m.Comments {
		written, err := comment.Time(KeyCreatedAt)
		if err != nil {
			return fmt.Errorf("a comment's %w", err)
		}
		if comment == nil {
			return errors.New("a comment must be an object")
		}
		f.comments.put(commentKey{written, comment.Text("author"), comment.Text("text")}, entry(encode(comment)))
	}
	return nil
}

func edgeOf(dependency Fields) Edge {
	edge := Edge{On: ID(dependency.Text("depends_on_id")), Relation: cmp.Or(Relation(strings.ToLower(dependency.Text("type"))), Blocks)}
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
	b := &Bead{Fields: Fields{KeyStatus: Value(Open), KeyPriority: Value(DefaultPriority), KeyType: Value(Task)}, UpdatedAt: f.newest}
	for key, w := range f.fields {
		if w.value != nil {
			b.Fields[key] = w.value
		}
	}
	if !f.newest.IsZero() {
		b.Fields[KeyUpdatedAt] = Value(f.newest)
	}
	if err := b.fillHead(); err != nil {
		return nil, err
	}
	// A status set by itself, as by hand, is not the work of the commit that once closed the bead.
	if via := f.fields[KeyClosedVia]; b.Status != Closed || via.at.Before(f.fields[KeyStatus].at) {
		b.ClosedVia = ""
		delete(b.Fields, KeyClosedVia)
	}
	b.Reopened = slices.Compact(slices.Sorted(slices.Values(f.reopened)))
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

func object(encoded json.RawMessage) (f Fields) {
	_ = json.Unmarshal(encoded, &f) // we encoded it
	return f
}
