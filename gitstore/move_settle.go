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
)

// A full disk, a kill or the user's own 'git switch' can part a move's files from its ref. What it
// has written would then pass for the user's edits: in the way of every later landing, or committed
// as a closed bead without its code. So each move is announced in a file first, and one that did not
// go smoothly is settled: its files are made to agree with whatever HEAD has become.

const (
	// orphanWait is how long a dead worker's git gets to finish its step.
	orphanWait = time.Minute
	// switchGrace covers the moments of a 'git switch' before it locks the index and after it lets go.
	switchGrace = 100 * time.Millisecond
)

func (c Checkout) intentFile() string { return filepath.Join(c.GitDir, "ddx-moving") }

// announce records a move. The file that it returns is locked; each git that takes part inherits
// it, so the lock lasts as long as that git does, even if we die first.
func (m move) announce() (*os.File, error) {
	if err := ReplaceFile(m.intentFile(), fmt.Appendln(nil, m.old, m.next, m.checkedOut, m.name)); err != nil {
		return nil, err
	}
	intent, err := os.Open(m.intentFile())
	if err != nil {
		return nil, err
	}
	return intent, syscall.Flock(int(intent.Fd()), syscall.LOCK_EX)
}

// SettleMove cleans up in this working tree after a [Repo.MoveBranch] that did not finish, if any.
func (r *Repo) SettleMove(ctx context.Context) error {
	if _, err := os.Stat(r.intentFile()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	unlock, err := r.LockFiles(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return r.settleAbandoned(context.WithoutCancel(ctx), r.Checkout)
}

func (r *Repo) settleAbandoned(ctx context.Context, c Checkout) error {
	intent, err := os.Open(c.intentFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = intent.Close() }()
	m := move{Checkout: c, repo: r}
	if _, err := fmt.Fscan(intent, &m.old, &m.next, &m.checkedOut, &m.name); err != nil || !r.Has(m.old) || !r.Has(m.next) {
		return os.Remove(c.intentFile())
	}
	for deadline := time.Now().Add(orphanWait); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if syscall.Flock(int(intent.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			break
		}
	}
	return m.settle(ctx)
}

// Has reports whether the repository holds an object.
func (r *Repo) Has(id OID) bool {
	_, err := r.ObjectSize(id)
	return err == nil
}

func (m move) head(ctx context.Context) (OID, error) {
	if m.GitDir == m.repo.GitDir {
		return m.repo.Ref("HEAD")
	}
	out, err := m.git(ctx, "rev-parse", "HEAD")
	return OID(out), err
}

// index identifies the index as it is now: git writes it by replacing the file. It is nil if there is none.
func (m move) index() fs.FileInfo {
	info, _ := os.Stat(filepath.Join(m.GitDir, "index"))
	return info
}

// disturbed reports whether the user has run git, or is running it, since a move wrote the given index.
func (m move) disturbed(ctx context.Context, written fs.FileInfo) bool {
	if locked, now := m.IndexLocked(), m.index(); locked || !os.SameFile(now, written) || !now.ModTime().Equal(written.ModTime()) {
		return true
	}
	head, _ := m.head(ctx)
	return head != m.next
}

// settle ends an announced move, once the user's git is quiet.
func (m move) settle(ctx context.Context) error {
	for quiet, deadline := time.Now(), time.Now().Add(10*time.Second); time.Since(quiet) < switchGrace && time.Now().Before(deadline); {
		if time.Sleep(switchGrace / 20); m.IndexLocked() {
			quiet = time.Now()
		}
	}
	if err := m.followHead(ctx); err != nil {
		return fmt.Errorf("cannot clean up after a half-finished update of your checkout: %w", err)
	}
	return os.Remove(m.intentFile())
}

func (m move) followHead(ctx context.Context) error {
	head, err := m.head(ctx)
	if err != nil || head == "" {
		return err
	}
	changes, changesErr := m.changes()
	since, sinceErr := m.repo.changesBetween(m.next, head)
	built, builtErr := m.repo.Contains(head, m.next)
	backward, backwardErr := m.repo.Contains(m.old, m.next)
	branch, branchErr := m.Branch(ctx)
	if err := errors.Join(changesErr, sinceErr, builtErr, backwardErr, branchErr); err != nil {
		return err
	}
	notInHead := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !changed(since, c.Path) })
	switch arrived := head == m.next || built && !backward; {
	case !arrived && m.checkedOut:
		return m.takeBack(ctx, notInHead)
	case arrived && branch == m.name && len(notInHead) == 0:
		return m.bringForward(ctx, changes)
	}
	return nil
}

// bringForward finishes a move whose ref has arrived. A 'git switch', 'stash' or 'reset' that read
// the old commit has left its index under the new one, where it looks like a staged revert.
func (m move) bringForward(ctx context.Context, changes []Change) error {
	err := m.updateFiles(ctx)
	if inTheWay(err) { // perhaps only what we wrote ourselves
		if err = m.takeBack(ctx, changes); err == nil {
			err = m.updateFiles(ctx)
		}
	}
	if untouched(err) {
		return nil
	}
	return err
}

// takeBack gives each file that the move had reached its content in HEAD again. No step depends on
// which commit that was a moment ago, because the user may be switching branches.
func (m move) takeBack(ctx context.Context, changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	reached, err := m.removeReached(ctx, changes)
	if err != nil {
		return err
	}
	w := Worktree{m.Checkout}
	if err := w.Unstage(ctx, "HEAD", reached); err != nil {
		return err
	}
	out, err := m.git(ctx, "ls-files", "-z", "--deleted")
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(splitNUL(out), func(file string) bool { return !holds(reached, file) })
	return w.withPaths(ctx, missing, "checkout-index", "--force", "--index", "-z", "--stdin")
}

// removeReached removes what the move wrote, and lists it together with what the move deleted.
func (m move) removeReached(ctx context.Context, changes []Change) (reached []string, err error) {
	began, statErr := os.Stat(m.intentFile())
	out, err := m.git(ctx, "diff", "-z", "--name-only", "--no-renames", string(m.next), "--")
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
		if err := os.RemoveAll(filepath.Join(m.Root, change.Path)); err != nil {
			return nil, err
		}
		for dir := path.Dir(change.Path); dir != "." && change.Old.ID == ""; dir = path.Dir(dir) {
			_ = syscall.Rmdir(filepath.Join(m.Root, dir)) // if it is empty
		}
		reached = append(reached, change.Path)
	}
	slices.Sort(reached)
	return reached, nil
}

// reached reports whether a file is as the move could have left it, and so holds nothing of the
// user's: gone, or written since the move began with all or the start of its new content.
func (m move) reached(change Change, began time.Time, complete bool) bool {
	file := filepath.Join(m.Root, change.Path)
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
