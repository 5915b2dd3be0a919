package bead

import (
	"errors"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
)

// Layers are lines that count for beads, and that their files may lack.
type Layers struct {
	// Pending are the clone's pending lines, and Incoming those of a branch that the working tree is behind.
	Pending, Incoming Pending
}

func (l Layers) has(id ID) bool { return l.Pending.Has(id) || l.Incoming.Has(id) }

func (l Layers) ids() []ID {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.Pending.IDs(), l.Incoming.IDs()))))
}

// read returns a bead's file, which need not exist if a layer has the bead, with the lines that it lacks.
func (l Layers) read(id ID, file func(name string) ([]byte, error)) ([]byte, error) {
	content, err := file(fileName(id))
	if !l.has(id) || err != nil && !errors.Is(err, ErrNotFound) {
		return content, err
	}
	if content, err = l.Incoming.Over(id, content); err != nil {
		return nil, err
	}
	return l.Pending.Over(id, content)
}

// ReadIncoming returns the bead files that one commit has, and another lacks or has otherwise. Without closings it leaves
// out the lines that came with a closing commit, since a bead is closed only where its code is.
func ReadIncoming(repo *gitstore.Repo, from, to gitstore.OID, closings bool) (Pending, error) {
	old, oldErr := repo.Lookup(from, Folder)
	next, nextErr := repo.Lookup(to, Folder)
	incoming := Pending{repo: repo, files: gitstore.Tree{}, stripClosings: !closings}
	if err := errors.Join(oldErr, nextErr); err != nil || old == next {
		return incoming, err
	}
	changes, err := repo.Changes(old.ID, next.ID)
	for _, change := range changes {
		if isSoundEntry(change.Path, change.New) {
			incoming.files[change.Path] = change.New
		}
	}
	return incoming, err
}

// overlay is a set of bead files with layers over them.
type overlay struct {
	base   Source
	file   func(name string) ([]byte, error)
	layers Layers
}

func (l Layers) over(base Source, file func(name string) ([]byte, error)) Source {
	if len(l.Pending.files)+len(l.Incoming.files) == 0 {
		return base
	}
	return overlay{base, file, l}
}

// With returns the beads as people see them: the files, and the lines of some layers.
func (d *Dir) With(layers Layers) Source {
	return layers.over(d, func(name string) ([]byte, error) { return readFile(d.path, name) })
}

func (o overlay) Load(id ID) (*Bead, error) {
	if !o.layers.has(id) {
		return o.base.Load(id)
	}
	content, err := o.layers.read(id, o.file)
	if err != nil {
		return nil, err
	}
	return ParseFile(fileName(id), content)
}

func (o overlay) IDs() ([]ID, error) {
	ids, err := o.base.IDs()
	return append(slices.DeleteFunc(ids, o.layers.has), o.layers.ids()...), err
}

func (o overlay) List() (Listing, error) {
	listing, err := o.base.List()
	if err != nil {
		return Listing{}, err
	}
	listing.Heads = slices.DeleteFunc(listing.Heads, func(h *Head) bool { return o.layers.has(h.ID) })
	listing.Damaged = slices.DeleteFunc(listing.Damaged, func(d *DamagedError) bool { return o.layers.has(d.ID) })
	for _, id := range o.layers.ids() {
		if err := listing.add(headOf(o.Load(id))); err != nil {
			return Listing{}, err
		}
	}
	return listing, nil
}
