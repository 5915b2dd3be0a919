package gitstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/gitstore/retry"
)

// lockMarker is the content of an index.lock that is ours. Git's own is empty or holds an index.
const lockMarker = "git-ddx is updating this checkout. If it has died, run 'git ddx work' to clean up.\n"

// pollFor is the policy for waiting about so long for another process.
func pollFor(limit time.Duration) retry.Policy {
	const pause = 8 * time.Millisecond
	return retry.Policy{First: time.Millisecond, Max: pause, Tries: int(limit / pause)}
}

const (
	// userWait is how long a git command of the user's gets to finish before we report ErrLocked.
	userWait = 2 * time.Second
	// orphanWait is how long a dead worker's git gets to finish its step.
	orphanWait = time.Minute
)

// indexLock is a checkout's index.lock, held across several git commands. They work on a copy of
// the index, which the user's git sees only once it is installed.
type indexLock struct {
	checkout Checkout
	// file is index.lock. We and each git that we start hold an flock on it, so that another process
	// can tell when all of us are gone.
	file *os.File
	// adopted is set if a process that died left the lock.
	adopted bool
}

func (c Checkout) indexPath() string     { return filepath.Join(c.GitDir, "index") }
func (c Checkout) indexLockPath() string { return filepath.Join(c.GitDir, "index.lock") }
func (c Checkout) indexCopyPath() string { return filepath.Join(c.GitDir, "ddx-index") }

// IndexLocked reports whether some git is changing the index, and perhaps the files, at this moment.
// The lock of a git-ddx that has died does not count: [Repo.SettleMove] removes it.
func (c Checkout) IndexLocked() bool {
	if ours := c.openOwnLock(); ours != nil {
		defer func() { _ = ours.Close() }()
		return syscall.Flock(int(ours.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
	}
	return exists(c.indexLockPath())
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// openOwnLock returns index.lock if some git-ddx made it, and otherwise nil.
func (c Checkout) openOwnLock() *os.File {
	file, err := os.Open(c.indexLockPath())
	if err != nil {
		return nil
	}
	content := make([]byte, len(lockMarker))
	if _, err := io.ReadFull(file, content); err != nil || string(content) != lockMarker {
		_ = file.Close()
		return nil
	}
	return file
}

// lockIndex takes the lock, or takes over one that a dead git-ddx left. If another git holds it for
// longer than wait, the error matches ErrLocked.
func (c Checkout) lockIndex(ctx context.Context, wait time.Duration) (*indexLock, error) {
	lock := &indexLock{checkout: c}
	err := pollFor(wait).Do(ctx, retry.On(fs.ErrExist), func() (err error) {
		lock.file = c.adoptLock(ctx)
		lock.adopted = lock.file != nil
		if !lock.adopted {
			lock.file, err = createLock(c.indexLockPath())
		}
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		return nil, hint.With(fmt.Errorf("%w: '%s' exists", ErrLocked, c.indexLockPath()), "if no git command is running, remove that file")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot lock the index: %w", err)
	}
	if err := lock.copyIndex(); err != nil {
		lock.release(err)
		return nil, fmt.Errorf("cannot copy the index: %w", err)
	}
	return lock, nil
}

// createLock links a finished file into place, so that no crash leaves a lock without its marker.
func createLock(path string) (*os.File, error) {
	if exists(path) {
		return nil, fs.ErrExist
	}
	draft := temporaryName(path)
	file, err := createMarked(draft)
	if err != nil {
		return nil, err
	}
	err = os.Link(draft, path)
	_ = os.Remove(draft)
	if err == nil {
		return file, nil
	}
	_ = file.Close()
	return createMarked(path) // the file system may have no hard links
}

func createMarked(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	if err == nil {
		_, err = file.WriteString(lockMarker)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	return file, nil
}

// adoptLock returns the lock that a dead git-ddx left, once that process's git has ended, or nil.
func (c Checkout) adoptLock(ctx context.Context) *os.File {
	if os.Getenv(NestedEnv) != "" { // we run under a hook, and the lock may be our parent's
		return nil
	}
	file := c.openOwnLock()
	if file == nil {
		return nil
	}
	// If the wait runs out, the flock is held by a daemon that a hook started, and we go on without it.
	_ = pollFor(orphanWait).Do(ctx, retry.On(syscall.EWOULDBLOCK), func() error {
		return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	})
	if ctx.Err() != nil || !isAt(file, c.indexLockPath()) {
		_ = file.Close()
		return nil
	}
	return file
}

func isAt(file *os.File, path string) bool {
	opened, openedErr := file.Stat()
	named, namedErr := os.Lstat(path)
	return openedErr == nil && namedErr == nil && os.SameFile(opened, named)
}

// copyIndex keeps the copy that came with an adopted lock: the index cannot have changed since, and
// the copy may match a commit that has been made.
func (l *indexLock) copyIndex() error {
	index, duplicate := l.checkout.indexPath(), l.checkout.indexCopyPath()
	_ = os.Remove(duplicate + ".lock")
	if l.adopted && exists(duplicate) {
		return nil
	}
	_ = os.Remove(duplicate)
	// Git replaces an index and never writes into it, so a link is as good as a copy.
	if os.Link(index, duplicate) == nil || !exists(index) {
		return nil
	}
	info, statErr := os.Stat(index)
	content, readErr := os.ReadFile(index)
	if err := errors.Join(statErr, readErr); err != nil {
		return err
	}
	if err := ReplaceFile(duplicate, content); err != nil {
		return err
	}
	return os.Chtimes(duplicate, time.Time{}, info.ModTime()) // git compares it with the files' times
}

// onCopy returns the checkout as git commands must see it while the lock is held.
func (l *indexLock) onCopy() Checkout {
	c := l.checkout
	c.env, c.inherit = slices.Concat(c.env, []string{"GIT_INDEX_FILE=" + c.indexCopyPath()}), l.file
	return c
}

// install makes the copy the checkout's index, and begins a new copy.
func (l *indexLock) install() error {
	if err := os.Rename(l.checkout.indexCopyPath(), l.checkout.indexPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return l.copyIndex()
}

// errUnsettled matches a failure that leaves a checkout's files or index out of step with its HEAD.
var errUnsettled = errors.New("cannot clean up after a half-finished update of your checkout")

// release gives the lock up, unless the outcome says that the checkout is half updated, or an
// adopted lock's checkout may still be. Then index.lock stays, so that the user cannot commit that
// state, until [Repo.SettleMove] succeeds or the user removes it.
func (l *indexLock) release(outcome error) {
	keep := errors.Is(outcome, errUnsettled) || l.adopted && outcome != nil
	if !keep && isAt(l.file, l.checkout.indexLockPath()) {
		_ = os.Remove(l.checkout.indexCopyPath())
		_ = os.Remove(l.checkout.indexLockPath())
	}
	_ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN) // a hook's background process may share it
	_ = l.file.Close()
}
