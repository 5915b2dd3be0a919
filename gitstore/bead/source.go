package bead

import (
	"errors"
	"fmt"
	"path"
	"strings"
)

// Folder is where bead files are, relative to the top of the working tree.
const Folder = ".ddx/beads"

const extension = ".jsonl"

// ErrNotFound reports a bead that has no file.
var ErrNotFound = errors.New("no such bead")

// Path returns the slash-separated path of a bead's file from the top of the working tree.
func (id ID) Path() string { return Folder + "/" + id.Encode() + extension }

// IDAt returns the bead whose file is at a slash-separated path from the top of the working tree.
func IDAt(file string) (ID, bool) {
	dir, name := path.Split(file)
	if dir != Folder+"/" {
		return "", false
	}
	return idOfName(name)
}

func idOfName(name string) (ID, bool) {
	return DecodeID(strings.TrimSuffix(name, extension)), isBeadName(name)
}

// DamagedError is a bead file that cannot be read.
type DamagedError struct {
	ID   ID
	Path string
	Err  error
}

func (e *DamagedError) Error() string { return fmt.Sprintf("%s: %v", e.Path, e.Err) }
func (e *DamagedError) Unwrap() error { return e.Err }

// Listing is every bead in a Source, deleted ones included, in no particular order.
type Listing struct {
	Heads   []*Head
	Damaged []*DamagedError
}

// Source is a set of bead files: a working tree's or a commit's.
type Source interface {
	// Load returns one bead, ErrNotFound or a *DamagedError.
	Load(id ID) (*Bead, error)
	// IDs lists the beads without reading them.
	IDs() ([]ID, error)
	// List reads every bead's Head. A damaged file never hides the rest.
	List() (Listing, error)
}

// ParseFile reads the content of the file with the given name, which must be its bead's.
// Its error is a *DamagedError.
func ParseFile(name string, content []byte) (*Bead, error) {
	b, err := Parse(content)
	if err == nil && path.Base(b.ID.Path()) != name {
		err = fmt.Errorf("holds the bead '%s', whose file must be named %s", b.ID, path.Base(b.ID.Path()))
	}
	if err != nil {
		return nil, damaged(name, err)
	}
	return b, nil
}

func damaged(name string, err error) *DamagedError {
	id, _ := idOfName(name)
	return &DamagedError{id, Folder + "/" + name, err}
}

// add records the outcome of reading one file, and returns an error that is not the file's own.
func (l *Listing) add(head *Head, err error) error {
	var damage *DamagedError
	switch {
	case err == nil:
		l.Heads = append(l.Heads, head)
	case errors.As(err, &damage):
		l.Damaged = append(l.Damaged, damage)
	case !errors.Is(err, ErrNotFound):
		return err
	}
	return nil
}

// headOf keeps a Head without keeping the rest of its bead in memory.
func headOf(b *Bead, err error) (*Head, error) {
	if err != nil {
		return nil, err
	}
	head := b.Head
	return &head, nil
}
