package gitstore

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A checked-out branch moves under the index lock, from the first file that is written to the end,
// and under the ref's lock as well while the index and the ref change. So the user's git can commit
// only what was there before the move, or what is there after it.
// 'git merge --ff-only' is not safe beside a person at work. It reads the index long before it locks
// it, and so undoes a 'git add' of that moment, and it moves whichever branch is checked out by then.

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
// uncommitted work is in the way. That error matches ErrLocked if waiting is all that is needed.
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
	m := move{repo: r, checkout: r.Checkout, branch: branch, old: old, next: next, checkedOut: holder != nil}
	if m.checkedOut {
		m.checkout = *holder
	}
	if err := r.expect(m.ref(), old); err != nil {
		return err
	}
	err = m.run(ctx)
	if err == nil || errors.Is(err, errUnsettled) {
		return err
	}
	if moved := r.expect(m.ref(), old); moved != nil {
		return moved
	}
	return m.busy(ctx, err)
}

// move is one change of a branch, as it concerns one working tree.
type move struct {
	repo      *Repo
	checkout  Checkout
	branch    string
	old, next OID
	// checkedOut is set if the working tree had the branch when the move began.
	checkedOut bool
}

func (m move) ref() string { return "refs/heads/" + m.branch }

// under returns the move with its git commands working on the lock's copy of the index.
func (m move) under(lock *indexLock) move {
	m.checkout = lock.onCopy()
	return m
}

func (m move) run(ctx context.Context) error {
	if err := m.repo.settle(ctx, m.checkout); err != nil {
		return err
	}
	if !m.checkedOut {
		return m.runElsewhere(ctx)
	}
	if err := m.verify(ctx); err != nil {
		return err
	}
	return m.checkout.exclusively(ctx, writeCommands, func(lock *indexLock) error { return m.under(lock).runLocked(ctx, lock) })
}

// runElsewhere moves a branch that is not checked out. The index lock keeps a 'git switch' from
// checking the old commit out under the new one.
func (m move) runElsewhere(ctx context.Context) error {
	swap := func() error {
		if err := m.verify(ctx); err != nil {
			return err
		}
		return m.repo.SwapRef(m.ref(), m.old, m.next)
	}
	err := m.checkout.exclusively(ctx, switchCommands, func(lock *indexLock) error {
		defer lock.outlast(ctx, switchCommands)
		return swap()
	})
	if errors.Is(err, ErrLocked) && len(m.checkout.runningCommands(processTable(), switchCommands)) == 0 {
		return swap() // the lock is that of a long command on another branch
	}
	return err
}

// verify checks that the working tree is still as the move found it, and has nothing half done.
func (m move) verify(ctx context.Context) error {
	if op := m.checkout.Unfinished(); op != "" && m.checkedOut {
		return &BusyError{Branch: m.branch, Reason: "a " + op + " is in progress"}
	}
	now, err := m.checkout.Branch(ctx)
	if err == nil && (now == m.branch) != m.checkedOut {
		return fmt.Errorf("%s: %w", m.ref(), ErrMoved)
	}
	return err
}

func (m move) runLocked(ctx context.Context, lock *indexLock) error {
	if err := cmp.Or(m.verify(ctx), m.repo.expect(m.ref(), m.old)); err != nil {
		return err
	}
	if err := m.announce(); err != nil {
		return err
	}
	err := m.updateFiles(ctx)
	if err == nil {
		err = m.commit(ctx, lock)
	}
	if !untouched(err) {
		lock.outlast(ctx, writeCommands)
		// 'git switch -c' needs no index lock, and may have put HEAD on a new branch at the old commit.
		if now, _ := m.checkout.Branch(ctx); err != nil || now != m.branch {
			if err := m.undo(ctx, lock, true); err != nil {
				return unsettled(err)
			}
		}
	}
	_ = os.Remove(m.checkout.intentFile())
	return err
}

// commit locks the branch and HEAD, installs the index and moves the ref. In that order, a
// 'git commit' that has read the new HEAD also reads the new index.
func (m move) commit(ctx context.Context, lock *indexLock) error {
	// Git aborts the transaction when its input ends, as it does if we die.
	transaction := &coprocess{call: m.checkout.call("update-ref", "-m", "git-ddx", "-z", "--stdin")}
	defer transaction.close()
	prepare := fmt.Sprintf("start\x00update %s\x00%s\x00%s\x00prepare\x00", m.ref(), m.next, m.old)
	if err := transaction.ask(prepare, untilLine("prepare: ok")); err != nil {
		return err
	}
	if err := m.verify(ctx); err != nil {
		return err
	}
	if err := lock.install(); err != nil {
		return err
	}
	return transaction.ask("commit\x00", untilLine("commit: ok"))
}

// untilLine reads a coprocess's answer up to the given line.
func untilLine(last string) func(*bufio.Reader) error {
	return func(out *bufio.Reader) (err error) {
		for line := ""; err == nil && line != last+"\n"; {
			line, err = out.ReadString('\n')
		}
		return err
	}
}

// updateFiles takes the index and the files from old to next, or refuses before it changes any.
// It leaves alone what is at next already.
func (m move) updateFiles(ctx context.Context) error {
	if err := m.spareUntracked(ctx); err != nil {
		return err
	}
	from, err := m.spareIgnored(ctx)
	if err != nil {
		return err
	}
	readTree := m.checkout.call("read-tree", "-m", "-u", "--no-recurse-submodules", string(from), string(m.next))
	if _, err := readTree.run(ctx); !printed(err, "not uptodate") {
		return err
	}
	// Perhaps only the file's time has changed.
	if _, err := m.checkout.git(ctx, "update-index", "--refresh"); err != nil && !saidNo(err) {
		return err
	}
	_, err = readTree.run(ctx)
	return err
}

// inTheWay reports a refusal to touch the user's work.
func inTheWay(err error) bool {
	return errors.As(err, new(*overwriteError)) || printed(err, "not uptodate", "would be overwritten", "would be removed", "would lose untracked")
}

// untouched reports a refusal that comes before any file is changed.
func untouched(err error) bool { return inTheWay(err) || printed(err, "resolve your current index") }

func (m move) changes() ([]Change, error) { return m.repo.ChangesBetween(m.old, m.next) }

// busy explains a move that git refused. Git itself names only the first file in the way.
func (m move) busy(ctx context.Context, err error) error {
	if !inTheWay(err) && !errors.Is(err, ErrLocked) && !errors.As(err, new(*GitError)) {
		return err
	}
	if inTheWay(err) {
		changes, _ := m.changes()
		dirty, _ := m.checkout.Dirty(ctx)
		dirty = slices.DeleteFunc(dirty, func(file string) bool { return !changed(changes, file) })
		if len(dirty) > 0 {
			err = &overwriteError{dirty}
		}
	}
	return &BusyError{Branch: m.branch, Reason: err.Error(), locked: errors.Is(err, ErrLocked)}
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
