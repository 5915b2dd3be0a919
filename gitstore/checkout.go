package gitstore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Checkout is a working tree that belongs to the user. Nothing done to it stashes, resets or
// overwrites an uncommitted edit.
type Checkout struct {
	Root   string // the top of the working tree
	GitDir string // its own git directory

	config []string
	env    []string
}

func (c Checkout) call(args ...string) call {
	return call{dir: c.Root, args: args, config: c.config, env: c.env}
}

func (c Checkout) git(ctx context.Context, args ...string) (string, error) {
	return c.call(args...).run(ctx)
}

// Branch returns the short name of the checked-out branch, or "" on a detached HEAD.
func (c Checkout) Branch(ctx context.Context) (string, error) {
	out, err := c.git(ctx, "symbolic-ref", "--quiet", "HEAD")
	if saidNo(err) {
		return "", nil
	}
	return strings.TrimPrefix(out, "refs/heads/"), err
}

// operations are the files that mark an unfinished git command, with that command's name.
var operations = [][2]string{
	{"rebase-merge", "rebase"},
	{"rebase-apply/applying", "am"},
	{"rebase-apply", "rebase"},
	{"MERGE_HEAD", "merge"},
	{"CHERRY_PICK_HEAD", "cherry-pick"},
	{"REVERT_HEAD", "revert"},
	{"sequencer", "cherry-pick"},
}

// Unfinished names the git command that is half done here, such as "rebase", or returns "".
func (c Checkout) Unfinished() string {
	for _, op := range operations {
		if _, err := os.Lstat(filepath.Join(c.GitDir, op[0])); err == nil {
			return op[1]
		}
	}
	return ""
}

// Dirty lists the modified, staged and untracked files, below the given directories if any.
func (c Checkout) Dirty(ctx context.Context, dirs ...string) ([]string, error) {
	status := c.call(append([]string{"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--"}, dirs...)...)
	status.env = append([]string{"GIT_OPTIONAL_LOCKS=0"}, status.env...)
	out, err := status.run(ctx)
	paths := splitNUL(out)
	for i, entry := range paths {
		paths[i] = entry[len("XY "):]
	}
	return paths, err
}

// CommitDir commits everything below one directory and nothing else, leaving whatever else is
// staged as it was. It skips pre-commit hooks, which are free to stash and stage other files.
func (c Checkout) CommitDir(ctx context.Context, dir, message string) error {
	if _, err := c.git(ctx, "add", "--all", "--sparse", "--", dir); err != nil {
		return err
	}
	// Staging can cancel a difference, such as one in line endings alone.
	if _, err := c.git(ctx, "diff", "--cached", "--quiet", "--", dir); !saidNo(err) {
		return err
	}
	commit := c.call("commit", "--quiet", "--no-verify", "--cleanup=whitespace", "--file=-", "--only", "--", dir)
	commit.stdin = message
	_, err := commit.run(ctx)
	return err
}

// Matching lists the untracked files that match the patterns in a file of gitignore syntax.
func (c Checkout) Matching(ctx context.Context, patternFile string) ([]string, error) {
	out, err := c.git(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+patternFile)
	return splitNUL(out), err
}

// Diff returns the patch between two commits or trees as git's plumbing prints it, so that no
// setting of the user's changes its form and no program that the repository names is run.
func (c Checkout) Diff(ctx context.Context, old, next OID, except ...string) (string, error) {
	diff := c.call("diff-tree", "-r", "--patch", "--find-renames", "--no-ext-diff", "--no-textconv", string(old), string(next), "--")
	for _, path := range except {
		diff.args = append(diff.args, ":(exclude,literal)"+path)
	}
	diff.config = append([]string{"core.quotePath=false"}, diff.config...)
	return diff.run(ctx)
}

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
		return r.SwapRef(ref, old, next)
	}
	if op := holder.Unfinished(); op != "" {
		return &BusyError{branch, "a " + op + " is in progress"}
	}
	forward, err := r.Contains(next, old)
	if err != nil {
		return err
	}
	if err := r.expect(ref, old); err != nil {
		return err
	}
	if forward {
		_, err = holder.git(ctx, "merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", string(next))
	} else {
		err = holder.replaceBranch(ctx, branch, old, next)
	}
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
	case now != old:
		return fmt.Errorf("%s: %w", ref, ErrMoved)
	}
	return busy(branch, err)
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

// checkouts lists the repository's working trees from git's own records of them.
func (r *Repo) checkouts() []Checkout {
	var found []Checkout
	if filepath.Base(r.CommonDir) == ".git" {
		found = append(found, Checkout{Root: filepath.Dir(r.CommonDir), GitDir: r.CommonDir})
	}
	entries, _ := os.ReadDir(filepath.Join(r.CommonDir, "worktrees"))
	for _, entry := range entries {
		gitDir := filepath.Join(r.CommonDir, "worktrees", entry.Name())
		record, err := os.ReadFile(filepath.Join(gitDir, "gitdir"))
		if err != nil {
			continue
		}
		root := filepath.Dir(strings.TrimSuffix(string(record), "\n"))
		if !filepath.IsAbs(root) {
			root = filepath.Join(gitDir, root)
		}
		// The ceiling keeps git from falling through to an enclosing working tree.
		found = append(found, Checkout{Root: root, GitDir: gitDir, env: []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(root)}})
	}
	return found
}
