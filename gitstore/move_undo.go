package gitstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// Git moves a checked-out branch in three steps: the files, the index, the ref. A full disk or a
// kill can stop it between any two, and what it has written would then pass for the user's own
// edits: in the way of every later landing, or committed as a closed bead without its code. So each
// move is announced in a file first, and one that did not finish is undone.

// orphanWait is how long a dead worker's git gets to finish its move.
const orphanWait = time.Minute

func (c Checkout) intentFile() string { return filepath.Join(c.GitDir, "ddx-moving") }

// announce records a move. The file that it returns is locked; the git that makes the move inherits
// it, so the lock lasts as long as that git does, even if we die first.
func (c Checkout) announce(old, next OID) (*os.File, error) {
	if err := ReplaceFile(c.intentFile(), []byte(old+" "+next)); err != nil {
		return nil, err
	}
	intent, err := os.Open(c.intentFile())
	if err != nil {
		return nil, err
	}
	return intent, syscall.Flock(int(intent.Fd()), syscall.LOCK_EX)
}

// UndoHalfMove takes back what an unfinished [Repo.MoveBranch] wrote to this working tree, if anything.
func (r *Repo) UndoHalfMove(ctx context.Context) error {
	if _, err := os.Stat(r.intentFile()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	unlock, err := r.LockFiles(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return r.undoHalfMove(context.WithoutCancel(ctx), r.Checkout)
}

func (r *Repo) undoHalfMove(ctx context.Context, c Checkout) error {
	intent, err := os.Open(c.intentFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = intent.Close() }()
	var old, next OID
	_, _ = fmt.Fscan(intent, &old, &next)
	for deadline := time.Now().Add(orphanWait); r.Has(old) && r.Has(next); time.Sleep(10 * time.Millisecond) {
		gitIsDone := syscall.Flock(int(intent.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
		out, err := c.git(ctx, "rev-parse", "HEAD")
		if err != nil {
			return err
		}
		if finished, err := r.Contains(OID(out), next); err != nil {
			return err
		} else if finished && OID(out) != old {
			break
		}
		if gitIsDone || time.Now().After(deadline) {
			if err := r.takeBack(ctx, c, OID(out), old, next); err != nil {
				return fmt.Errorf("cannot undo a half-finished update of your checkout: %w", err)
			}
			break
		}
	}
	return os.Remove(c.intentFile())
}

// Has reports whether the repository holds an object.
func (r *Repo) Has(id OID) bool {
	_, err := r.ObjectSize(id)
	return err == nil
}

// takeBack gives each file that the move had reached its content in head again.
func (r *Repo) takeBack(ctx context.Context, c Checkout, head, old, next OID) error {
	before, oldErr := r.ReadCommit(old)
	after, nextErr := r.ReadCommit(next)
	began, statErr := os.Stat(c.intentFile())
	if err := errors.Join(oldErr, nextErr, statErr); err != nil {
		return err
	}
	changes, err := r.Changes(before.Tree, after.Tree)
	if err != nil {
		return err
	}
	unlike, err := c.git(ctx, "diff", "-z", "--name-only", "--no-renames", string(next), "--")
	if err != nil {
		return err
	}
	var reached, restore []string
	for _, change := range changes {
		complete := change.New.ID != "" && !slices.Contains(splitNUL(unlike), change.Path)
		if change.New.Mode == ModeSubmodule || !r.reached(filepath.Join(c.Root, change.Path), change, began.ModTime(), complete) {
			continue
		}
		entry, err := r.Lookup(head, change.Path)
		if err != nil {
			return err
		}
		if reached = append(reached, change.Path); entry.ID != "" {
			restore = append(restore, change.Path)
		} else if err := os.RemoveAll(filepath.Join(c.Root, change.Path)); err != nil {
			return err
		}
	}
	w := Worktree{c}
	if err := w.Unstage(ctx, head, reached); err != nil {
		return err
	}
	return w.withPaths(ctx, restore, "checkout-index", "--force", "--index", "-z", "--stdin")
}

// reached reports whether a file is as the move could have left it, and so holds nothing of the
// user's: gone, or written since the move began with all or the start of its new content.
func (r *Repo) reached(file string, change Change, began time.Time, complete bool) bool {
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
	content, err := r.ReadObject(change.New.ID)
	withoutCR := func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\r"), nil) }
	return readErr == nil && err == nil && bytes.HasPrefix(withoutCR(content), withoutCR(written))
}

// untouched reports a refusal that git makes before it changes anything.
func untouched(err error) bool {
	return errors.Is(err, errSwitched) || printed(err, "would be overwritten", "would be removed", "would lose untracked", "index.lock': File exists",
		"Not possible to fast-forward", "unmerged files")
}
