package bead

import (
	"errors"
	"slices"
)

// overlay is a working tree's beads with the pending lines laid over them.
type overlay struct {
	dir     *Dir
	pending Pending
}

// WithPending returns the beads as people see them: the files, and the clone's pending lines as they are now.
func (d *Dir) WithPending() (Source, error) {
	pending, err := ReadPending(d.repo)
	if len(pending.files) == 0 {
		return d, err
	}
	return overlay{d, pending}, err
}

func readOver(dir string, pending Pending, id ID) ([]byte, error) {
	file, err := readFile(dir, fileName(id))
	if !pending.Has(id) || err != nil && !errors.Is(err, ErrNotFound) {
		return file, err
	}
	return pending.Over(id, file)
}

func (o overlay) Load(id ID) (*Bead, error) {
	if !o.pending.Has(id) {
		return o.dir.Load(id)
	}
	content, err := readOver(o.dir.path, o.pending, id)
	if err != nil {
		return nil, err
	}
	return ParseFile(fileName(id), content)
}

func (o overlay) IDs() ([]ID, error) {
	ids, err := o.dir.IDs()
	return append(slices.DeleteFunc(ids, o.pending.Has), o.pending.IDs()...), err
}

func (o overlay) List() (Listing, error) {
	listing, err := o.dir.List()
	if err != nil {
		return Listing{}, err
	}
	listing.Heads = slices.DeleteFunc(listing.Heads, func(h *Head) bool { return o.pending.Has(h.ID) })
	listing.Damaged = slices.DeleteFunc(listing.Damaged, func(d *DamagedError) bool { return o.pending.Has(d.ID) })
	for _, id := range o.pending.IDs() {
		if err := listing.add(headOf(o.Load(id))); err != nil {
			return Listing{}, err
		}
	}
	return listing, nil
}
