package gitstore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Checkout is a working tree that belongs to the user. Nothing done to it stashes, resets or
// overwrites an uncommitted edit.
type Checkout struct {
	Root   string // the top of the working tree
	GitDir string // its own git directory

	config  []string
	env     []string
	inherit *os.File
	// named keeps git from looking for its directories, and so from trusting the .git in Root.
	named bool
}

func (c Checkout) call(args ...string) call {
	env := c.env
	if c.named {
		env = append([]string{"GIT_DIR=" + c.GitDir, "GIT_WORK_TREE=" + c.Root}, env...)
	}
	return call{dir: c.Root, args: args, config: c.config, env: env, inherit: c.inherit}
}

func (c Checkout) git(ctx context.Context, args ...string) (string, error) {
	return c.call(args...).run(ctx)
}

// Branch returns the short name of the checked-out branch, or "" on a detached HEAD.
func (c Checkout) Branch(ctx context.Context) (string, error) {
	// Reading the file saves a process. With reftable it names the branch ".invalid".
	head, _ := os.ReadFile(filepath.Join(c.GitDir, "HEAD"))
	if name, ok := strings.CutPrefix(string(head), "ref: refs/heads/"); ok && !strings.HasPrefix(name, ".") {
		return strings.TrimSuffix(name, "\n"), nil
	}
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

// errSwitched reports a checkout that has left the branch which a command was meant for.
var errSwitched = errors.New("you switched branches meanwhile")

// CommitDir commits the files below one directory, apart from the excepted ones, on the checked-out
// branch. Whatever else is staged stays as it was. It skips pre-commit hooks, which are free to stash
// and stage other files. While a git command of the user's is under way, the error matches ErrLocked.
func (c Checkout) CommitDir(ctx context.Context, branch, dir, message string, except ...string) error {
	paths := append([]string{"--", dir}, excluding(except)...)
	return c.exclusively(ctx, writeCommands, func(lock *indexLock) error {
		switch now, err := c.Branch(ctx); {
		case err != nil:
			return err
		case now != branch:
			return errSwitched
		case exists(c.intentFile()):
			return fmt.Errorf("%w: a move of '%s' was interrupted", ErrLocked, branch)
		}
		if err := lock.onCopy().commitOnly(context.WithoutCancel(ctx), paths, message); err != nil {
			return err
		}
		if err := lock.install(); err != nil {
			return unsettled(err)
		}
		lock.outlast(ctx, writeCommands)
		return nil
	})
}

func (c Checkout) commitOnly(ctx context.Context, paths []string, message string) error {
	if _, err := c.git(ctx, append([]string{"add", "--all", "--sparse"}, paths...)...); err != nil {
		return err
	}
	// Staging can cancel a difference, such as one in line endings alone.
	if _, err := c.git(ctx, append([]string{"diff", "--cached", "--quiet"}, paths...)...); !saidNo(err) {
		return err
	}
	commit := c.call(append([]string{"commit", "--quiet", "--no-verify", "--cleanup=whitespace", "--file=-", "--only"}, paths...)...)
	commit.stdin = message
	_, err := commit.run(ctx)
	return err
}

func excluding(paths []string) (pathspecs []string) {
	for _, path := range paths {
		pathspecs = append(pathspecs, ":(exclude,literal)"+path)
	}
	return pathspecs
}

// Matching lists the untracked files that match the patterns in a file of gitignore syntax.
func (c Checkout) Matching(ctx context.Context, patternFile string) ([]string, error) {
	out, err := c.git(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+patternFile)
	return splitNUL(out), err
}

// Tracked lists the tracked files that match one of some patterns, in which ** stands for any folders.
func (c Checkout) Tracked(ctx context.Context, patterns ...string) ([]string, error) {
	list := c.call(append([]string{"ls-files", "-z", "--"}, patterns...)...)
	list.env = append([]string{"GIT_GLOB_PATHSPECS=1"}, list.env...)
	out, err := list.run(ctx)
	return splitNUL(out), err
}

// Diff returns the patch between two commits or trees as git's plumbing prints it, so that no
// setting of the user's changes its form and no program that the repository names is run.
func (c Checkout) Diff(ctx context.Context, old, next OID, except ...string) (string, error) {
	diff := c.call("diff-tree", "-r", "--patch", "--find-renames", "--no-ext-diff", "--no-textconv", string(old), string(next), "--")
	diff.args = append(diff.args, excluding(except)...)
	diff.config = append([]string{"core.quotePath=false"}, diff.config...)
	patch, err := diff.run(ctx)
	if err != nil || !strings.Contains(patch, "\nBinary files ") {
		return patch, err
	}
	// Projects mark lock files "-diff". Those are text all the same, and a reviewer must see them.
	diff.args = slices.Insert(diff.args, 1, "--text")
	patch, err = diff.run(ctx)
	files := strings.Split(patch, "\ndiff --git ")
	for i, file := range files {
		if header, _, _ := strings.Cut(file, "\n--- "); strings.Contains(file, "\x00") {
			files[i] = header + "\nBinary file differs"
		}
	}
	return strings.Join(files, "\ndiff --git "), err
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
		// Its .git may be missing, or be an attempt's private directory. The ceiling does the same for its submodules.
		found = append(found, Checkout{Root: root, GitDir: gitDir, named: true, env: []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(root)}})
	}
	return found
}
