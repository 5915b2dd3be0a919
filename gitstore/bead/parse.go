package bead

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
	if err := f.file(file); err != nil {
		return nil, err
	}
	return f.bead()
}

func (f *fold) file(file []byte) error {
	number := 0
	for line := range bytes.Lines(file) {
		number++
		line = trimLine(line)
		if len(line) == 0 {
			continue
		}
		if err := f.line(line); err != nil {
			return &lineError{number, err}
		}
	}
	return nil
}

// trimLine also drops a byte-order mark, which a merge or 'cat' can carry to any line.
func trimLine(line []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))) }

// checkVersion takes the format's version out of a line, and refuses a newer one.
func checkVersion(row Fields) error {
	if value := row[keyVersion]; value != nil {
		if version, _ := strconv.ParseFloat(string(value), 64); version > Version {
			return fmt.Errorf("bead format %v is newer than this git-ddx reads (%d); upgrade git-ddx", version, Version)
		}
	}
	delete(row, keyVersion)
	return nil
}

func (f *fold) line(line []byte) error {
	row, err := parseLine(line)
	if err != nil {
		return err
	}
	if err := checkVersion(row); err != nil {
		return err
	}
	if row[KeyID] != nil {
		return f.whole(row)
	}
	var c Change
	if row["at"] == nil {
		return errors.New(`neither a bead (no "id") nor a change (no "at")`)
	}
	at, err := row.Time("at")
	if err != nil {
		return err
	}
	row["at"] = Value(at)
	decoder := json.NewDecoder(bytes.NewReader(row.Append(nil)))
	decoder.DisallowUnknownFields() // a mistyped key must not be a change that silently does nothing
	if err := decoder.Decode(&c); err != nil {
		return fmt.Errorf("not a valid change: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	for _, key := range append(c.Set.keys(), c.Unset...) {
		if slices.Contains(fixedKeys, key) {
			return fmt.Errorf("'%s' cannot be set or unset", key)
		}
	}
	if f.importsOnly && !c.Imported {
		return nil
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
		take(row, KeyLabels, texts, &c.Add.Labels),
		take(row, keyReopens, texts, &c.Reopens),
		take(row, KeyDependencies, objects, &c.Add.Dependencies),
		take(row, KeyComments, objects, &c.Add.Comments),
	); err != nil {
		return err
	}
	var err error
	c.At, err = row.Time(KeyUpdatedAt)
	if err == nil && c.At.IsZero() {
		c.At, err = row.Time(KeyCreatedAt)
	}
	return cmp.Or(err, f.apply(c, false))
}

// take moves a list out of a row.
func take[T any](row Fields, key Key, split func(json.RawMessage) ([]T, error), into *[]T) (err error) {
	if *into, err = split(row[key]); err != nil {
		return fmt.Errorf("'%s' %w", key, err)
	}
	delete(row, key)
	return nil
}

var (
	errNotTexts   = errors.New("must be a list of strings")
	errNotObjects = errors.New("must be a list of objects")
)

func texts(value json.RawMessage) ([]string, error) { return listOf(value, '"', textOf, errNotTexts) }

func objects(value json.RawMessage) ([]Fields, error) {
	return listOf(value, '{', object, errNotObjects)
}

func listOf[T any](value json.RawMessage, opening byte, decode func(json.RawMessage) T, wrong error) ([]T, error) {
	items, ok := list(value)
	if !ok {
		return nil, wrong
	}
	var all []T
	for _, item := range items {
		if item[0] != opening {
			return nil, wrong
		}
		all = append(all, decode(item))
	}
	return all, nil
}
