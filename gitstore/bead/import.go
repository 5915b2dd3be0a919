package bead

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"
)

// Outcome is what importing one row did.
type Outcome int

// The outcomes. The last two leave the row out.
const (
	Added      Outcome = iota
	Updated            // the source's changes were taken
	Unchanged          // the source has nothing new
	Overridden         // all that is new in the source has been changed here since
	Stale              // the row is older than one imported before
	Clashes            // the ID is that of another bead
)

// ownKeys are the fields that bd drops. A row that lacks one does not clear it.
var ownKeys = []Key{KeyVerify, KeyRole, KeyMinPower, KeyBlockReason, KeySource, KeySourceText}

// Import adds a bead from another tracker, or else records what has changed there since the last
// import. That line is stamped with the source's time and not ours, so it is the same in every
// clone, and a later edit here outranks it. Import returns the bead as the batch leaves it.
func (b *Batch) Import(theirs *Bead) (*Bead, Outcome, error) {
	b.imports = true
	content, err := b.content(theirs.ID)
	if errors.Is(err, ErrNotFound) {
		b.after[theirs.ID] = firstLine(theirs.whole())
		if len(b.after[theirs.ID]) > MaxFileSize {
			return nil, Added, errTooLarge
		}
		return theirs, Added, nil
	}
	if err != nil {
		return nil, Unchanged, err
	}
	name := path.Base(theirs.ID.Path())
	ours, err := ParseFile(name, content)
	if err != nil || difference(ours, theirs).Empty() {
		return ours, Unchanged, err
	}
	if apart := ours.CreatedAt.Sub(theirs.CreatedAt).Abs(); apart > time.Second && ours.Title != theirs.Title {
		return ours, Clashes, nil
	}
	base, err := lastImported(content)
	if err != nil {
		return nil, Unchanged, damaged(name, err)
	}
	c := difference(base, theirs)
	switch {
	case c.Empty():
		return ours, Unchanged, nil
	case theirs.UpdatedAt.Before(base.UpdatedAt.Add(-time.Second)): // bd on Dolt keeps whole seconds
		return ours, Stale, nil
	}
	c.At, c.Imported = theirs.UpdatedAt, true
	if !c.At.After(base.UpdatedAt) { // scripts edit a row without touching its time
		c.At = base.UpdatedAt.Add(time.Nanosecond)
	}
	content, merged, err := appendLine(content, c)
	if err != nil {
		return nil, Unchanged, fmt.Errorf("cannot change '%s': %w", theirs.ID, err)
	}
	b.after[theirs.ID] = content
	if difference(ours, merged).Empty() {
		return merged, Overridden, nil
	}
	return merged, Updated, nil
}

// lastImported returns a bead without the changes made here.
func lastImported(file []byte) (*Bead, error) {
	f := newFold()
	f.importsOnly = true
	if err := f.file(file); err != nil {
		return nil, err
	}
	return f.bead()
}

// difference returns the change, without a time, that turns one bead into another.
func difference(from, to *Bead) Change {
	c := Change{Set: Fields{}, Reopens: absent(to.Reopened, from.Reopened, same)}
	for key, value := range to.Fields {
		if key != KeyUpdatedAt && !bytes.Equal(value, from.Fields[key]) {
			c.Set[key] = value
		}
	}
	for _, key := range from.Fields.keys() {
		if to.Fields[key] == nil && key != KeyUpdatedAt && !slices.Contains(ownKeys, key) {
			c.Unset = append(c.Unset, key)
		}
	}
	extra := func(a, b *Bead) Members {
		return Members{
			Labels:       absent(a.Labels, b.Labels, same),
			Dependencies: absent(a.Dependencies, b.Dependencies, func(f Fields) edgeKey { return edgeOf(f).key() }),
			Comments:     absent(a.Comments, b.Comments, keyOfComment),
		}
	}
	c.Add, c.Remove = extra(to, from), extra(from, to)
	return c
}

func same(text string) string { return text }

// absent returns the elements of some that are not in others.
func absent[T any, K comparable](some, others []T, identity func(T) K) []T {
	known := make(map[K]bool, len(others))
	for _, other := range others {
		known[identity(other)] = true
	}
	return slices.DeleteFunc(slices.Clone(some), func(one T) bool { return known[identity(one)] })
}
