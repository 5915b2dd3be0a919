package gitstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// Unlock releases a lock. The kernel releases it too when its process dies, however that happens.
type Unlock func()

func (r *Repo) lockFile(name string) (*flock.Flock, error) {
	file := r.StatePath("locks", name)
	return flock.New(file, flock.SetPermissions(0o666)), os.MkdirAll(filepath.Dir(file), 0o777)
}

// Lock waits for the named lock, which excludes goroutines and processes across the whole clone.
func (r *Repo) Lock(ctx context.Context, name string) (Unlock, error) {
	lock, err := r.lockFile(name)
	if err == nil {
		_, err = lock.TryLockContext(ctx, 3*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot take the %s lock: %w", name, err)
	}
	return func() { _ = lock.Close() }, nil
}

// TryLock takes the named lock if it is free, and otherwise returns nil.
func (r *Repo) TryLock(name string) (Unlock, error) {
	lock, err := r.lockFile(name)
	if err != nil {
		return nil, err
	}
	if taken, err := lock.TryLock(); !taken {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// Abandoned reports whether the named lock was once taken in this clone and nobody holds it now.
func (r *Repo) Abandoned(name string) bool {
	lock := flock.New(r.StatePath("locks", name), flock.SetFlag(os.O_RDONLY))
	free, _ := lock.TryRLock() // shared, so that two who ask at once do not see each other
	_ = lock.Close()
	return free
}

// Locks lists the names of the locks that have been taken in this clone and not forgotten.
func (r *Repo) Locks() []string {
	entries, _ := os.ReadDir(r.StatePath("locks"))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// ForgetLock removes the trace of a lock whose name will never be used again.
func (r *Repo) ForgetLock(name string) error {
	if err := os.Remove(r.StatePath("locks", name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// LockFiles excludes other git-ddx processes from writing to a working tree. A hook that runs
// under one of our git commands may be inside that lock already, and so does not wait for it.
func (r *Repo) LockFiles(ctx context.Context) (Unlock, error) {
	if os.Getenv(NestedEnv) != "" {
		return func() {}, nil
	}
	unlock, err := r.Lock(ctx, "files")
	if !errors.Is(err, syscall.EROFS) && !errors.Is(err, fs.ErrPermission) {
		return unlock, err
	}
	// Codex lets its commands write to the working tree, but not to the git directory.
	folder := flock.New(r.Root, flock.SetFlag(os.O_RDONLY))
	if _, failed := folder.TryLockContext(ctx, 3*time.Millisecond); failed != nil {
		return nil, err
	}
	return func() { _ = folder.Close() }, nil
}
