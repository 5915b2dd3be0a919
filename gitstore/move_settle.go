package gitstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// A kill or a full disk can stop a move after it has written some files. Those would pass for the
// user's edits, so the index lock stays until they have been taken back. The move is announced in a
// file first, so that the next process knows what to take back.

func (c Checkout) intentFile() string { return filepath.Join(c.GitDir, "ddx-moving") }

func (m move) announce() error {
	return ReplaceFile(m.checkout.intentFile(), fmt.Appendln(nil, m.old, m.next, m.checkedOut, m.branch))
}

func unsettled(cause error) error {
	return hint.With(fmt.Errorf("%w: %w", errUnsettled, cause), "deal with the cause, and run 'git ddx work' again")
}

// interrupted reports whether a git-ddx is changing the checkout, or was stopped while it did.
func (c Checkout) interrupted() bool {
	if lock := c.openOwnLock(); lock != nil {
		_ = lock.Close()
		return true
	}
	return exists(c.intentFile())
}

// SettleMove cleans up after a [Repo.MoveBranch] or [Checkout.CommitDir] that did not finish, if
// any. It takes back half-written files and removes the locks that were left.
func (r *Repo) SettleMove(ctx context.Context) error {
	checkouts := append(r.checkouts(), r.Checkout)
	if !slices.ContainsFunc(checkouts, Checkout.interrupted) {
		return nil
	}
	unlock, err := r.LockFiles(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	for _, c := range checkouts {
		err = errors.Join(err, r.settle(context.WithoutCancel(ctx), c))
	}
	return err
}

func (r *Repo) settle(ctx context.Context, c Checkout) error {
	if !c.interrupted() || !exists(c.Root) {
		return nil
	}
	lock, err := c.lockIndex(ctx, userWait)
	if err != nil {
		return err
	}
	err = r.settleLocked(ctx, lock)
	lock.release(err) // it stays only if it was adopted: a user who has removed it wants to go on
	if err != nil {
		return unsettled(err)
	}
	return nil
}

func (r *Repo) settleLocked(ctx context.Context, lock *indexLock) error {
	m := move{repo: r}.under(lock)
	intent, err := os.ReadFile(m.checkout.intentFile())
	if errors.Is(err, fs.ErrNotExist) {
		return lock.install()
	} else if err != nil {
		return err
	}
	_, err = fmt.Sscan(string(intent), &m.old, &m.next, &m.checkedOut, &m.branch)
	if err == nil && m.checkedOut && r.Has(m.old) && r.Has(m.next) {
		m.removeRefLocks()
		if err := m.undo(ctx, lock, lock.adopted); err != nil {
			return err
		}
	}
	return os.Remove(m.checkout.intentFile())
}

// removeRefLocks removes the locks of a transaction whose git was killed too. They are known by
// their time: they were taken right after the move wrote its index, and have been held ever since.
func (m move) removeRefLocks() {
	announced, intentErr := os.Stat(m.checkout.intentFile())
	written, indexErr := os.Stat(m.checkout.indexCopyPath())
	if intentErr != nil || indexErr != nil {
		return
	}
	for _, dir := range []string{m.repo.CommonDir, m.checkout.GitDir} {
		for _, name := range []string{m.ref(), "HEAD", "reftable/tables.list"} {
			path := filepath.Join(dir, name+".lock")
			lock, err := os.Stat(path)
			if err != nil {
				continue
			}
			if !lock.ModTime().Before(announced.ModTime()) && lock.ModTime().Sub(written.ModTime()) < 2*staleLock {
				removeStaleLock(path)
			}
		}
	}
}

// Has reports whether the repository holds an object.
func (r *Repo) Has(id OID) bool {
	_, err := r.ObjectSize(id)
	return err == nil
}

func (m move) head(ctx context.Context) (OID, error) {
	if m.checkout.GitDir == m.repo.GitDir {
		return m.repo.Ref("HEAD")
	}
	out, err := m.checkout.git(ctx, "rev-parse", "HEAD")
	return OID(out), err
}

// undo takes back what the move wrote, unless HEAD has arrived at the new commit. If the index has
// been locked throughout, the files go back to the old commit. Otherwise the user may have committed
// or switched since, and they go to HEAD.
func (m move) undo(ctx context.Context, lock *indexLock, lockedThroughout bool) error {
	head, err := m.head(ctx)
	if err != nil || head == "" || head == m.next {
		return err
	}
	if lockedThroughout {
		head = m.old
	}
	changes, changesErr := m.changes()
	since, sinceErr := m.repo.ChangesBetween(m.next, head)
	built, builtErr := m.repo.Contains(head, m.next)
	backward, backwardErr := m.repo.Contains(m.old, m.next)
	if err := errors.Join(changesErr, sinceErr, builtErr, backwardErr); err != nil || built && !backward {
		return err
	}
	notInHead := slices.DeleteFunc(changes, func(c Change) bool { return !changed(since, c.Path) })
	if err := m.takeBack(ctx, notInHead, head); err != nil {
		return err
	}
	return lock.install()
}

// takeBack gives each file that the move had reached its content in a commit again.
func (m move) takeBack(ctx context.Context, changes []Change, to OID) error {
	if len(changes) == 0 {
		return nil
	}
	reached, err := m.removeReached(ctx, changes)
	if err != nil {
		return err
	}
	staged, err := m.staged(ctx, changes)
	if err != nil {
		return err
	}
	w := Worktree{Checkout: m.checkout}
	if err := w.Unstage(ctx, to, slices.Concat(reached, staged)); err != nil {
		return err
	}
	out, err := m.checkout.git(ctx, "ls-files", "-z", "--deleted")
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(splitNUL(out), func(file string) bool { return !holds(reached, file) })
	return w.withPaths(ctx, missing, "checkout-index", "--force", "--index", "-z", "--stdin")
}

// staged lists the changes that the index holds, whatever the user has done to their files since.
func (m move) staged(ctx context.Context, changes []Change) (paths []string, err error) {
	out, err := m.checkout.git(ctx, "diff-index", "--cached", "-z", "--name-only", "--no-renames", string(m.next), "--")
	unlike := slices.Sorted(slices.Values(splitNUL(out)))
	for _, change := range changes {
		if !holds(unlike, change.Path) {
			paths = append(paths, change.Path)
		}
	}
	return paths, err
}

// removeReached removes what the move wrote, and lists it together with what the move deleted.
func (m move) removeReached(ctx context.Context, changes []Change) (reached []string, err error) {
	began, statErr := os.Stat(m.checkout.intentFile())
	out, err := m.checkout.git(ctx, "diff", "-z", "--name-only", "--no-renames", string(m.next), "--")
	if err := errors.Join(statErr, err); err != nil {
		return nil, err
	}
	unlike := slices.Sorted(slices.Values(splitNUL(out)))
	// Deletions come last: a file or folder that was added may be standing in the place of one.
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(len(b.New.ID), len(a.New.ID)) })
	for _, change := range changes {
		if change.New.Mode == ModeSubmodule || !m.reached(change, began.ModTime(), change.New.ID != "" && !holds(unlike, change.Path)) {
			continue
		}
		if err := os.RemoveAll(filepath.Join(m.checkout.Root, change.Path)); err != nil {
			return nil, err
		}
		for dir := path.Dir(change.Path); dir != "." && change.Old.ID == ""; dir = path.Dir(dir) {
			_ = syscall.Rmdir(filepath.Join(m.checkout.Root, dir)) // if it is empty
		}
		reached = append(reached, change.Path)
	}
	slices.Sort(reached)
	return reached, nil
}

// reached reports whether a file is as the move could have left it, and so holds nothing of the
// user's: gone, or written since the move began with all or the start of its new content.
func (m move) reached(change Change, began time.Time, complete bool) bool {
	file := filepath.Join(m.checkout.Root, change.Path)
	info, err := os.Lstat(file)
	switch {
	case err != nil:
		return errors.Is(err, fs.ErrNotExist)
	case info.IsDir() || info.ModTime().Before(began):
		return false
	case complete || info.Size() == 0:
		return true
	}
	written, readErr := os.ReadFile(file)
	content, err := m.repo.ReadObject(change.New.ID)
	withoutCR := func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\r"), nil) }
	return readErr == nil && err == nil && bytes.HasPrefix(withoutCR(content), withoutCR(written))
}
