package gitstore

import (
	"errors"
	"os"
)

var (
	// ErrMoved reports a ref that did not have the value which the writer expected.
	ErrMoved = errors.New("ref has moved")
	// ErrMissing reports an object or path that the repository does not hold.
	ErrMissing = errors.New("not found")
)

// OID is an object ID in hexadecimal, of any hash's length. The empty OID means "absent".
type OID string

// Short abbreviates the ID for display.
func (id OID) Short() string { return string(id[:min(len(id), 8)]) }

// Kind is an object's type.
type Kind string

// The kinds of object that git-ddx reads and writes.
const (
	KindBlob   Kind = "blob"
	KindTree   Kind = "tree"
	KindCommit Kind = "commit"
)

// Store reads and writes objects and refs. It is safe for concurrent use, and sees what other
// processes have written.
type Store interface {
	// Backend is "libgit2" or "git".
	Backend() string
	// ReadObject returns an object's content, or ErrMissing.
	ReadObject(id OID) ([]byte, error)
	// ObjectSize returns an object's size without loading it, or ErrMissing.
	ObjectSize(id OID) (int64, error)
	// WriteObject stores an object.
	WriteObject(kind Kind, data []byte) (OID, error)
	// Ref returns the value of a full ref name or "HEAD"; it is empty if there is none.
	Ref(name string) (OID, error)
	// Refs returns the refs below a prefix that ends in "/", keyed by the rest of their names.
	Refs(prefix string) (map[string]OID, error)
	// SwapRef changes a ref from old to next, or returns ErrMoved. An empty old creates the ref and
	// an empty next deletes it. Of any number of competing processes, at most one succeeds.
	SwapRef(name string, old, next OID) error
	// Walk visits, in no particular order, the commits reachable from tip but not from hide, which
	// may be empty. visit must not call the store.
	Walk(tip, hide OID, visit func(Commit)) error
	// Contains reports whether commit is tip or one of its ancestors.
	Contains(tip, commit OID) (bool, error)
	// Close frees the store's memory and processes.
	Close() error
}

// openStore prefers libgit2, unless the build lacks it, it cannot serve this repository, or
// DDX_BACKEND=git.
func openStore(r *Repo) Store {
	r.plumbing = newPlumbing(r)
	if os.Getenv("DDX_BACKEND") == r.plumbing.Backend() {
		return r.plumbing
	}
	return preferLibgit2(r, r.plumbing)
}
