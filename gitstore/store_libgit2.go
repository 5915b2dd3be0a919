//go:build libgit2

package gitstore

// #cgo pkg-config: libgit2
// #include <git2.h>
import "C"

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	git "github.com/libgit2/git2go/v34"
)

// Libgit2Version is the version of the linked libgit2, or "" in a build without it.
func Libgit2Version() string { return C.LIBGIT2_VERSION }

// libgit2 is the in-process Store.
type libgit2 struct {
	mu   sync.Mutex
	repo *git.Repository
	odb  *git.Odb
	git  *plumbing
}

// preferLibgit2 returns the fallback for repositories that libgit2 1.5 refuses (reftable, SHA-256,
// relative worktrees) and for those it opens but cannot walk or complete (shallow, partial).
func preferLibgit2(r *Repo, fallback *plumbing) Store {
	promised, _ := filepath.Glob(filepath.Join(globQuote(r.CommonDir), "objects", "pack", "*.promisor"))
	if len(promised) > 0 || len(r.ShallowState()) > 0 {
		return fallback
	}
	store := &libgit2{git: fallback}
	if err := store.open(); err != nil {
		return fallback
	}
	return store
}

// open opens the repository, in place of any earlier handle on it.
func (s *libgit2) open() error {
	repo, err := git.OpenRepositoryExtended(s.git.repo.GitDir, git.RepositoryOpenNoSearch, "")
	if err != nil {
		return err
	}
	empty, err := git.NewOdb()
	if err != nil {
		repo.Free()
		return err
	}
	// Libgit2 shares open packs between handles, so the old one must go before the new one finds them.
	if s.repo != nil {
		s.odb.Free()
		s.repo.Free()
	}
	s.repo, s.odb = repo, empty // so that, after an error, reads fail until the next refresh
	odb, err := repo.Odb()
	if err != nil {
		return err
	}
	s.odb = odb
	empty.Free()
	return nil
}

// refresh opens the repository again, which is the only way to make libgit2 close a pack and free
// its mapping and its cache of delta bases.
func (s *libgit2) refresh(stale bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.open(); err != nil {
		return fmt.Errorf("cannot open the repository again: %w", err)
	}
	return s.git.refresh(stale)
}

func globQuote(path string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(path)
}

func (s *libgit2) Backend() string { return "libgit2" }

func (s *libgit2) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.odb.Free()
	s.repo.Free()
	return s.git.Close()
}

// withObject runs read under the lock, and maps a missing object to ErrMissing.
func (s *libgit2) withObject(id OID, read func(*git.Oid) error) error {
	oid, err := git.NewOid(string(id))
	if err != nil {
		return fmt.Errorf("object %s: %w", id, ErrMissing)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch err := read(oid); {
	case git.IsErrorCode(err, git.ErrorCodeNotFound):
		return fmt.Errorf("object %s: %w", id, ErrMissing)
	case err != nil:
		return fmt.Errorf("object %s: %w", id, err)
	}
	return nil
}

func (s *libgit2) read(oid *git.Oid) ([]byte, error) {
	object, err := s.odb.Read(oid)
	if err != nil {
		return nil, err
	}
	defer object.Free()
	return append([]byte{}, object.Data()...), nil
}

func (s *libgit2) ReadObject(id OID) (data []byte, err error) {
	err = s.withObject(id, func(oid *git.Oid) (err error) {
		data, err = s.read(oid)
		return err
	})
	return data, err
}

func (s *libgit2) ObjectSize(id OID) (size int64, err error) {
	err = s.withObject(id, func(oid *git.Oid) error {
		n, _, err := s.odb.ReadHeader(oid)
		size = int64(n)
		return err
	})
	return size, err
}

func (s *libgit2) WriteObject(kind Kind, data []byte) (OID, error) {
	types := map[Kind]git.ObjectType{KindBlob: git.ObjectBlob, KindTree: git.ObjectTree, KindCommit: git.ObjectCommit}
	s.mu.Lock()
	defer s.mu.Unlock()
	oid, err := s.odb.Write(data, types[kind])
	if err != nil {
		return "", fmt.Errorf("cannot write a %s: %w", kind, err)
	}
	return OID(oid.String()), nil
}

func (s *libgit2) Ref(name string) (OID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ref, err := s.repo.References.Lookup(name)
	if err == nil {
		defer ref.Free()
		ref, err = ref.Resolve()
	}
	if git.IsErrorCode(err, git.ErrorCodeNotFound) {
		return "", nil
	}
	if err != nil && strings.HasPrefix(name, ownRefs) {
		return s.git.Ref(name) // git reads a broken ref as absent, and the next write repairs it
	}
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", name, err)
	}
	defer ref.Free()
	return OID(ref.Target().String()), nil
}

func (s *libgit2) Refs(prefix string) (map[string]OID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	iter, err := s.repo.NewReferenceIteratorGlob(prefix + "*")
	if err != nil {
		// A directory that git pruned while libgit2 was listing it.
		return s.git.Refs(prefix)
	}
	defer iter.Free()
	found := map[string]OID{}
	for {
		ref, err := iter.Next()
		if git.IsErrorCode(err, git.ErrorCodeIterOver) {
			return found, nil
		}
		if err != nil {
			return nil, fmt.Errorf("cannot list %s: %w", prefix, err)
		}
		if target := ref.Target(); target != nil {
			found[strings.TrimPrefix(ref.Name(), prefix)] = OID(target.String())
		}
		ref.Free()
	}
}

// SwapRef leaves creation and deletion to git: libgit2 checks that a ref is absent before it takes
// the ref's lock, so two processes can both "create" it. Git also settles every failure, because it
// waits for a lock where libgit2 gives up, and it moves the user's branches, because our death must
// not leave one of those locked.
func (s *libgit2) SwapRef(name string, old, next OID) error {
	if old != "" && next != "" && strings.HasPrefix(name, ownRefs) && s.setTarget(name, old, next) == nil {
		return nil
	}
	return s.git.SwapRef(name, old, next)
}

func (s *libgit2) setTarget(name string, old, next OID) error {
	return s.withObject(next, func(oid *git.Oid) error {
		ref, err := s.repo.References.Lookup(name)
		if err != nil {
			return err
		}
		defer ref.Free()
		if target := ref.Target(); target == nil || OID(target.String()) != old {
			return ErrMoved
		}
		moved, err := ref.SetTarget(oid, "git-ddx")
		if err == nil {
			moved.Free()
		}
		return err
	})
}

func (s *libgit2) Walk(tip, hide OID, visit func(Commit)) error {
	return s.withObject(tip, func(oid *git.Oid) error {
		walk, err := s.repo.Walk()
		if err != nil {
			return err
		}
		defer walk.Free()
		if err := walk.Push(oid); err != nil {
			return err
		}
		if hide != "" {
			hidden, err := git.NewOid(string(hide))
			if err != nil {
				return err
			}
			if err := walk.Hide(hidden); err != nil {
				return err
			}
		}
		for next := new(git.Oid); ; {
			if err := walk.Next(next); git.IsErrorCode(err, git.ErrorCodeIterOver) {
				return nil
			} else if err != nil {
				return err
			}
			data, err := s.read(next)
			if err != nil {
				return err
			}
			visit(parseCommit(OID(next.String()), data))
		}
	})
}

func (s *libgit2) Contains(tip, commit OID) (contains bool, err error) {
	err = s.withObject(commit, func(ancestor *git.Oid) error {
		oid, err := git.NewOid(string(tip))
		contains = tip == commit
		if err == nil && !contains {
			contains, err = s.repo.DescendantOf(oid, ancestor)
		}
		return err
	})
	return contains, err
}
