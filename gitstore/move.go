package gitstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// BusyError reports a branch that cannot move without disturbing what the user is doing.
type BusyError struct {
	Branch string
	Reason string
}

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
	ref := "refs/heads/" + branch
	holder, err := r.holderOf(ctx, branch)
	if err != nil {
		return err
	}
	if holder == nil {
		return r.moveUnseen(ctx, branch, old, next)
	}
	if op := holder.Unfinished(); op != "" {
		return &BusyError{branch, "a " + op + " is in progress"}
	}
	if err := r.undoHalfMove(ctx, *holder); err != nil {
		return err
	}
	forward, err := r.Contains(next, old)
	if err != nil {
		return err
	}
	if err := r.expect(ref, old); err != nil {
		return err
	}
	err = r.moveCheckout(ctx, *holder, branch, old, next, forward)
	switch now, readErr := r.Ref(ref); {
	case readErr != nil:
		return readErr
	case now == next: // whatever a hook said afterwards
		return nil
	case err == nil:
		// The user committed on top, or switched branches, in the instant since we looked.
		if arrived, _ := r.Contains(now, next); arrived {
			return nil
		}
		return fmt.Errorf("%s: %w", ref, ErrMoved)
	case now != old || errors.Is(err, errSwitched):
		return fmt.Errorf("%s: %w", ref, ErrMoved)
	}
	return busy(branch, err)
}

// switchGrace covers the moments of a 'git switch' before it locks the index and after it lets go.
const switchGrace = 100 * time.Millisecond

// moveUnseen moves a branch that is not checked out. A 'git switch' that is under way has already
// read the old commit, and will leave its files under the new one, where they look like a staged
// revert. So we wait for it, and bring those files forward.
func (r *Repo) moveUnseen(ctx context.Context, branch string, old, next OID) error {
	if err := r.SwapRef("refs/heads/"+branch, old, next); err != nil {
		return err
	}
	for quiet, deadline := time.Now(), time.Now().Add(10*time.Second); time.Since(quiet) < switchGrace && time.Now().Before(deadline); {
		time.Sleep(switchGrace / 20)
		if _, err := os.Stat(filepath.Join(r.GitDir, "index.lock")); err == nil {
			quiet = time.Now()
		}
	}
	if now, _ := r.Branch(ctx); now == branch {
		// The branch has moved whatever comes of this, which changes nothing that is at next already or edited.
		_, _ = r.git(ctx, "update-index", "-q", "--refresh")
		_, _ = r.git(ctx, "read-tree", "-m", "-u", string(old), string(next))
	}
	return nil
}

func (r *Repo) moveCheckout(ctx context.Context, c Checkout, branch string, old, next OID, forward bool) error {
	intent, err := c.announce(old, next)
	if err != nil {
		return err
	}
	mover := c
	mover.inherit, mover.branch = intent, branch
	if forward {
		_, err = mover.git(ctx, "merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", string(next))
	} else {
		err = mover.replaceBranch(ctx, branch, old, next)
	}
	// A hook's background process may have inherited the lock too.
	_, _ = syscall.Flock(int(intent.Fd()), syscall.LOCK_UN), intent.Close()
	if err != nil && !untouched(err) {
		return cmp.Or(r.undoHalfMove(ctx, c), err)
	}
	_ = os.Remove(c.intentFile())
	if now, _ := r.Ref("refs/heads/" + branch); err == nil && now == old {
		return c.undoStrayMove(ctx, next)
	}
	return err
}

// undoStrayMove takes back a fast-forward that went to another branch, because the user switched
// to that one in the instant after we looked.
func (c Checkout) undoStrayMove(ctx context.Context, next OID) error {
	stray, err := c.Branch(ctx)
	if err != nil || stray == "" {
		return err
	}
	last, err := c.git(ctx, "log", "--walk-reflogs", "--max-count=1", "--no-show-signature", "--format=%H %gs", "refs/heads/"+stray, "--")
	if err != nil || !strings.HasPrefix(last, fmt.Sprintf("%s merge %[1]s", next)) {
		return err
	}
	before, err := c.git(ctx, "rev-parse", "refs/heads/"+stray+"@{1}")
	if err != nil {
		return err
	}
	return c.replaceBranch(ctx, stray, next, OID(before))
}

func (r *Repo) expect(ref string, want OID) error {
	now, err := r.Ref(ref)
	if err == nil && now != want {
		return fmt.Errorf("%s: %w", ref, ErrMoved)
	}
	return err
}

// replaceBranch points the checked-out branch at a commit that does not descend from it.
func (c Checkout) replaceBranch(ctx context.Context, branch string, old, next OID) error {
	move := func(to string) error {
		checkout := c.call("checkout", "--quiet", "--no-overwrite-ignore", "-B", branch, to)
		checkout.config = append([]string{"core.logAllRefUpdates=true"}, checkout.config...)
		_, err := checkout.run(ctx)
		return err
	}
	if err := move(string(next)); err != nil {
		return err
	}
	// checkout takes no expected value, so undo it if it replaced a commit that the user just made.
	if replaced, err := c.git(ctx, "rev-parse", "--verify", "--quiet", "refs/heads/"+branch+"@{1}"); err == nil && OID(replaced) != old {
		return move(replaced)
	}
	return nil
}

func busy(branch string, err error) error {
	var failed *GitError
	if !errors.As(err, &failed) {
		return err
	}
	var files []string
	for line := range strings.Lines(failed.Stderr) {
		if strings.HasPrefix(line, "\t") {
			files = append(files, strings.TrimSpace(line))
		}
	}
	if len(files) == 0 {
		return &BusyError{branch, failed.Error()}
	}
	return &BusyError{branch, "it would overwrite your uncommitted changes to " + strings.Join(files, ", ")}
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
		if there, err := c.Branch(ctx); err == nil && there == branch {
			return &c, nil
		}
	}
	return nil, nil
}
