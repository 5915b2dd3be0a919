package gitstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A checked-out branch moves as it does when git receives a push to it: first the files and the
// index, then the ref. 'git merge --ff-only' is not safe beside a person at work. It reads the index
// long before it locks it, and so undoes a 'git add' or 'git switch' of that moment, and it moves
// whichever branch is checked out by then.

// BusyError reports a branch that cannot move without disturbing what the user is doing.
type BusyError struct {
	Branch string
	Reason string

	locked bool
}

// Is makes the error match ErrLocked if all that is in the way is a git command that is still running.
func (e *BusyError) Is(target error) bool { return e.locked && target == ErrLocked }

func (e *BusyError) Error() string { return fmt.Sprintf("cannot move '%s': %s", e.Branch, e.Reason) }

// MoveBranch moves a branch from old to next, together with the working tree that has it checked
// out, if any. It returns ErrMoved if the branch is not at old, and a *BusyError if the user's
// uncommitted work is in the way.
func (r *Repo) MoveBranch(ctx context.Context, branch string, old, next OID) error {
	unlock, err := r.LockFiles(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	ctx = context.WithoutCancel(ctx) // never leave the user's checkout half updated
	holder, err := r.holderOf(ctx, branch)
	if err != nil {
		return err
	}
	m := move{repo: r, Checkout: r.Checkout, name: branch, old: old, next: next, checkedOut: holder != nil}
	if m.checkedOut {
		m.Checkout = *holder
		if op := holder.Unfinished(); op != "" {
			return &BusyError{Branch: branch, Reason: "a " + op + " is in progress"}
		}
	}
	if err := r.settleAbandoned(ctx, m.Checkout); err != nil {
		return err
	}
	ref := "refs/heads/" + branch
	if err := r.expect(ref, old); err != nil {
		return err
	}
	if err = m.run(ctx); err == nil {
		return nil
	}
	if moved := r.expect(ref, old); moved != nil {
		return moved
	}
	if now, _ := m.Branch(ctx); m.checkedOut && now != branch {
		return fmt.Errorf("%s: %w", ref, ErrMoved)
	}
	return m.busy(ctx, err)
}

// move is one change of a branch, as it concerns one working tree.
type move struct {
	Checkout
	repo      *Repo
	name      string // of the branch
	old, next OID
	// checkedOut is set if the working tree had the branch when the move began. If not, a
	// 'git switch' may be on its way there.
	checkedOut bool
}

func (m move) run(ctx context.Context) error {
	intent, err := m.announce()
	if err != nil {
		return err
	}
	mover := m
	mover.inherit, mover.branch = intent, m.name
	if m.checkedOut {
		err = mover.updateFiles(ctx)
	}
	index := m.index()
	if err == nil {
		_, err = mover.git(ctx, "update-ref", "-m", "git-ddx", "refs/heads/"+m.name, string(m.next), string(m.old))
	}
	// A hook's background process may have inherited the lock too.
	_, _ = syscall.Flock(int(intent.Fd()), syscall.LOCK_UN), intent.Close()
	switch {
	case untouched(err):
	case err != nil:
		return cmp.Or(m.settle(ctx), err)
	case !m.checkedOut || m.disturbed(ctx, index):
		_ = m.settle(ctx) // the branch has moved; if this fails, the next run tries again
		return nil
	}
	_ = os.Remove(m.intentFile())
	return err
}

// updateFiles takes the index and the files from old to next, or refuses before it changes any.
// It leaves alone what is at next already.
func (m move) updateFiles(ctx context.Context) error {
	if err := m.spareUntracked(ctx); err != nil {
		return err
	}
	readTree := m.call("read-tree", "-m", "-u", "--no-recurse-submodules", string(m.old), string(m.next))
	if _, err := readTree.run(ctx); !printed(err, "not uptodate") {
		return err
	}
	// Perhaps only the file's time has changed.
	if _, err := m.git(ctx, "update-index", "--refresh"); err != nil && !saidNo(err) {
		return err
	}
	_, err := readTree.run(ctx)
	return err
}

// inTheWay reports a refusal to touch the user's work.
func inTheWay(err error) bool {
	return errors.As(err, new(*overwriteError)) || printed(err, "not uptodate", "would be overwritten", "would be removed", "would lose untracked")
}

// untouched reports a refusal that comes before anything is changed.
func untouched(err error) bool {
	return errors.Is(err, errSwitched) || inTheWay(err) || printed(err, "index.lock': File exists", "resolve your current index")
}

func (m move) changes() ([]Change, error) { return m.repo.changesBetween(m.old, m.next) }

// busy explains a move that git refused. Git itself names only the first file in the way.
func (m move) busy(ctx context.Context, err error) error {
	if !inTheWay(err) && !errors.As(err, new(*GitError)) {
		return err
	}
	if inTheWay(err) {
		changes, _ := m.changes()
		dirty, _ := m.Dirty(ctx)
		if dirty = slices.DeleteFunc(dirty, func(file string) bool { return !changed(changes, file) }); len(dirty) > 0 {
			err = &overwriteError{dirty}
		}
	}
	return &BusyError{Branch: m.name, Reason: err.Error(), locked: errors.Is(err, ErrLocked)}
}

func (r *Repo) expect(ref string, want OID) error {
	now, err := r.Ref(ref)
	if err == nil && now != want {
		return fmt.Errorf("%s: %w", ref, ErrMoved)
	}
	return err
}

// holderOf returns the working tree in which a branch is checked out or being rebased, or nil.
func (r *Repo) holderOf(ctx context.Context, branch string) (*Checkout, error) {
	if here, err := r.Branch(ctx); err != nil || here == branch {
		return &r.Checkout, err
	}
	for _, c := range r.checkouts() {
		for _, state := range []string{"rebase-merge", "rebase-apply"} {
			if name, _ := os.ReadFile(filepath.Join(c.GitDir, state, "head-name")); strings.TrimSpace(string(name)) == "refs/heads/"+branch {
				return &c, nil
			}
		}
		// A worktree whose folder is gone holds nothing that could be disturbed.
		if _, err := os.Stat(filepath.Join(c.Root, ".git")); err != nil {
			continue
		}
		if there, err := c.Branch(ctx); err == nil && there == branch {
			return &c, nil
		}
	}
	return nil, nil
}
