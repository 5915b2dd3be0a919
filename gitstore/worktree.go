package gitstore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Worktree is a linked working tree that belongs to git-ddx, and so may be reset at will.
// The caller must be its only user. Its git commands name their directories and run no hooks.
type Worktree struct {
	Checkout

	repo    *Repo
	sources *sync.Map // the source of each private git directory, by its path in the worktree
}

// ConflictError reports a change that does not apply.
type ConflictError struct {
	Paths []string
}

func (e *ConflictError) Error() string { return "conflict in " + strings.Join(e.Paths, ", ") }

// FindWorktree returns the linked worktree at dir, which must hold no symbolic link, or nil.
func (r *Repo) FindWorktree(dir string) *Worktree {
	r.relink(dir)
	for _, c := range r.checkouts() {
		if c.Root != dir || c.GitDir == r.CommonDir {
			continue
		}
		for _, needed := range []string{dir, filepath.Join(c.GitDir, "HEAD"), filepath.Join(c.GitDir, "commondir")} {
			if info, err := os.Stat(needed); err != nil || (info.Size() == 0 && !info.IsDir()) {
				return nil
			}
		}
		c.config = append(r.withoutHooks(), "rerere.enabled=false", "submodule.recurse=false")
		// What an agent wrote is stored as it would be under git's defaults for these.
		c.config = append(c.config, "core.safecrlf=false", "core.ignoreStat=false", "core.checkStat=default")
		if set, _ := r.Setting("core.filemode"); set != "" && set != "true" && keepsModes(filepath.Dir(dir)) {
			c.config = append(c.config, "core.fileMode=true")
		}
		return &Worktree{Checkout: c, repo: r, sources: &sync.Map{}}
	}
	return nil
}

// relink joins a worktree and git's record of it again after the project's folder was moved or copied.
func (r *Repo) relink(dir string) {
	was := linkTarget(dir)
	for _, c := range r.checkouts() {
		if c.GitDir != r.CommonDir && filepath.Base(c.GitDir) == filepath.Base(was) && filepath.Base(c.Root) == filepath.Base(dir) && linkTarget(c.Root) != c.GitDir {
			// If either write fails the worktree is not found, and is made afresh.
			_ = ReplaceFile(filepath.Join(c.GitDir, "gitdir"), []byte(filepath.Join(dir, ".git")+"\n"))
			if ReplaceFile(filepath.Join(dir, ".git"), []byte("gitdir: "+c.GitDir+"\n")) != nil {
				_ = ReplaceFile(filepath.Join(dir, ".git", recordName), []byte(c.GitDir))
			}
		}
	}
}

// linkTarget returns the git directory that a folder's .git names, or "".
func linkTarget(dir string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer func() { _ = root.Close() }()
	if target := strings.TrimPrefix(readUntrusted(root, ".git"), "gitdir: "); target != "" {
		return absolute(dir, target)
	}
	return readUntrusted(root, filepath.Join(".git", recordName))
}

// AddWorktree makes an empty detached worktree at dir, in place of whatever is there.
func (r *Repo) AddWorktree(ctx context.Context, dir string, commit OID) (*Worktree, error) {
	// Two 'git worktree add' at once can read each other's half-written records.
	unlock, err := r.Lock(ctx, "worktrees")
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := r.RemoveWorktree(dir); err != nil {
		return nil, err
	}
	if _, err := r.git(context.WithoutCancel(ctx), "worktree", "add", "--quiet", "--detach", "--no-checkout", dir, string(commit)); err != nil {
		return nil, err
	}
	if w := r.FindWorktree(dir); w != nil {
		return w, nil
	}
	return nil, fmt.Errorf("git made no worktree at '%s'", dir)
}

// RemoveWorktree deletes the worktree at dir and git's record of it. Unlike 'git worktree remove'
// it copes with submodules and with a half-made worktree, and unlike 'prune' it touches no other.
func (r *Repo) RemoveWorktree(dir string) error {
	for _, c := range r.checkouts() {
		if c.Root == dir && c.GitDir != r.CommonDir {
			if err := RemoveTree(c.GitDir); err != nil {
				return err
			}
		}
	}
	return RemoveTree(dir)
}

// WorktreeRoots lists the linked worktrees that git has a record of, whether or not they exist.
func (r *Repo) WorktreeRoots() (roots []string) {
	for _, c := range r.checkouts() {
		if c.GitDir != r.CommonDir {
			roots = append(roots, c.Root)
		}
	}
	return roots
}

// RecordedAt returns the worktree with another git directory, for use after it was made anew.
func (w *Worktree) RecordedAt(gitDir string) *Worktree {
	moved := *w
	moved.GitDir = gitDir
	return &moved
}

// WithEnv returns the worktree with extra variables for git and the hooks that it runs.
func (w *Worktree) WithEnv(env ...string) *Worktree {
	changed := *w
	changed.env = slices.Concat(w.env, env)
	return &changed
}

// Repair undoes what a careless or killed process may have left: a missing or replaced .git link,
// lock files, and an unfinished rebase or merge. It changes no file of the project.
func (w *Worktree) Repair() error {
	if err := errors.Join(w.Leave(context.Background()), w.shareKeys()); err != nil {
		return err
	}
	link := filepath.Join(w.Root, ".git")
	if content, err := os.ReadFile(link); err != nil || !strings.HasSuffix(string(content), "/worktrees/"+filepath.Base(w.GitDir)+"\n") {
		if err := errors.Join(RemoveTree(link), ReplaceFile(link, []byte("gitdir: "+w.GitDir+"\n"))); err != nil {
			return err
		}
	}
	leftovers := []string{"index.lock", "HEAD.lock", "ORIG_HEAD.lock", "reftable/tables.list.lock"}
	for _, op := range operations {
		leftovers = append(leftovers, op[0])
	}
	for _, name := range leftovers {
		if err := os.RemoveAll(filepath.Join(w.GitDir, name)); err != nil {
			return err
		}
	}
	return nil
}

// shareKeys lets git-crypt, which looks in the worktree's own git directory, find the user's keys.
func (w *Worktree) shareKeys() error {
	link := filepath.Join(w.GitDir, cryptDir)
	for _, dir := range []string{w.repo.GitDir, w.repo.CommonDir} {
		if keys := filepath.Join(dir, cryptDir); exists(keys) && !exists(link+"/") {
			return errors.Join(os.RemoveAll(link), os.Symlink(keys, link))
		}
	}
	return nil
}

// Reset detaches the worktree at commit and makes its tracked files match.
func (w *Worktree) Reset(ctx context.Context, commit OID) error {
	if err := errors.Join(w.Repair(), w.forgetLeft()); err != nil {
		return err
	}
	return w.overwrite(ctx, "checkout", "--quiet", "--force", "--detach", string(commit))
}

// overwrite runs a command that replaces or deletes files, again if read-only folders were in its way.
func (w *Worktree) overwrite(ctx context.Context, args ...string) error {
	_, err := w.git(ctx, args...)
	if err != nil && makeWritable(w.Root) {
		_, err = w.git(ctx, args...)
	}
	return err
}

// FillSubmodules checks out every submodule, clean, at the commit that the index names.
func (w *Worktree) FillSubmodules(ctx context.Context) error {
	if _, err := os.Stat(filepath.Join(w.Root, ".gitmodules")); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	update := w.call("submodule", "--quiet", "update", "--recursive", "--force", "--checkout")
	update.config = append([]string{"submodule.active=."}, update.config...) // --init would write to the user's config
	if _, err := update.run(ctx); err != nil {
		return err
	}
	_, err := w.git(ctx, "submodule", "--quiet", "foreach", "--recursive", "git clean --quiet -ffdx")
	return err
}

// Submodules lists the paths that .gitmodules declares.
func (w *Worktree) Submodules(ctx context.Context) []string {
	out, _ := w.git(ctx, "config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	paths := splitNUL(out)
	for i, entry := range paths {
		_, paths[i], _ = strings.Cut(entry, "\n")
	}
	return paths
}

// SubmoduleEdits returns the uncommitted changes in all submodules as one patch, or "".
func (w *Worktree) SubmoduleEdits(ctx context.Context) (string, error) {
	if _, err := os.Stat(filepath.Join(w.Root, ".gitmodules")); errors.Is(err, os.ErrNotExist) {
		return "", nil
	}
	return w.git(ctx, "submodule", "--quiet", "foreach", "--recursive",
		`git add --all && git diff-index --cached --patch --binary --src-prefix="a/$displaypath/" --dst-prefix="b/$displaypath/" HEAD && git reset --quiet`)
}

// Ignored lists the ignored files, and as one name each the folders that hold nothing else.
func (w *Worktree) Ignored(ctx context.Context) ([]string, error) {
	out, err := w.git(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")
	return splitNUL(out), err
}

// SubmodulePublished reports whether the submodule at path is at a commit that its remote has.
func (w *Worktree) SubmodulePublished(ctx context.Context, path string) bool {
	out, err := call{dir: filepath.Join(w.Root, path), args: []string{"rev-list", "-1", "HEAD", "--not", "--remotes", "--tags"}}.run(ctx)
	return err == nil && out == ""
}

// Head returns the commit that is checked out, and whether HEAD is detached.
func (w *Worktree) Head(ctx context.Context) (commit OID, detached bool, err error) {
	// Except with reftable, the file of a detached HEAD holds its commit, which saves a process.
	content, _ := os.ReadFile(filepath.Join(w.GitDir, "HEAD"))
	if id := strings.TrimSpace(string(content)); id != "" && strings.Trim(id, "0123456789abcdef") == "" {
		return OID(id), true, nil
	}
	out, err := w.git(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	id, name, _ := strings.Cut(out, "\n")
	return OID(id), name == "HEAD", err
}

// SetHead detaches HEAD at commit, and leaves the index and the files alone.
func (w *Worktree) SetHead(ctx context.Context, commit OID) error {
	_, err := w.git(ctx, "update-ref", "--no-deref", "HEAD", string(commit))
	return err
}

// StageAll stages every file that is not ignored.
func (w *Worktree) StageAll(ctx context.Context) error {
	_, err := w.git(ctx, "add", "--all", "--sparse")
	return err
}

// Stage stages the named files, even if they are ignored.
func (w *Worktree) Stage(ctx context.Context, paths []string) error {
	return w.withPaths(ctx, paths, "update-index", "--add", "--remove", "-z", "--stdin")
}

// untrack takes the named files out of the index, and leaves them on the disk.
func (w *Worktree) untrack(ctx context.Context, paths []string) error {
	return w.withPaths(ctx, paths, "update-index", "--force-remove", "-z", "--stdin")
}

// Unstage gives the named paths the index entries that they have in a commit or tree.
func (w *Worktree) Unstage(ctx context.Context, from OID, paths []string) error {
	return w.withPaths(ctx, paths, "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", string(from))
}

func (w *Worktree) withPaths(ctx context.Context, paths []string, args ...string) error {
	if len(paths) == 0 {
		return nil
	}
	c := w.WithEnv("GIT_LITERAL_PATHSPECS=1").call(args...)
	c.stdin = strings.Join(paths, "\x00") + "\x00"
	_, err := c.run(ctx)
	return err
}

// UntrackedRepositories lists the repositories nested in the worktree that the index does not name.
func (w *Worktree) UntrackedRepositories(ctx context.Context) ([]string, error) {
	out, err := w.git(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	var nested []string
	for _, path := range splitNUL(out) {
		if dir, ok := strings.CutSuffix(path, "/"); ok {
			nested = append(nested, dir)
		}
	}
	return nested, err
}

// IndexTree stores the index as a tree.
func (w *Worktree) IndexTree(ctx context.Context) (OID, error) {
	out, err := w.git(ctx, "write-tree")
	return OID(out), err
}

// Modified lists the tracked files that differ from a commit.
func (w *Worktree) Modified(ctx context.Context, commit OID) ([]string, error) {
	out, err := w.git(ctx, "diff", "-z", "--name-only", "--no-renames", "--ignore-submodules", string(commit), "--")
	return splitNUL(out), err
}

// Apply merges what one commit changed into the index and the files, without committing. It never
// picks a side: after a *ConflictError the worktree must be reset.
func (w *Worktree) Apply(ctx context.Context, commit OID) error {
	_, err := w.git(ctx, "cherry-pick", "--no-commit", "--strategy=ort", string(commit))
	if err == nil {
		return nil
	}
	if out, _ := w.git(ctx, "diff", "-z", "--name-only", "--diff-filter=U"); out != "" {
		return &ConflictError{splitNUL(out)}
	}
	return err
}

// Commit commits the index with the user's signature. Their hooks belong in a private git directory: see [CommitCommand].
func (w *Worktree) Commit(ctx context.Context, message string) (OID, error) {
	return w.commit(ctx, message, "--cleanup=whitespace", "--file=-")
}

// Recommit commits the index with the message and author of another commit, as a rebase would.
func (w *Worktree) Recommit(ctx context.Context, original OID) (OID, error) {
	return w.commit(ctx, "", "--no-verify", "--cleanup=verbatim", "--allow-empty-message", "--reuse-message="+string(original))
}

func (w *Worktree) commit(ctx context.Context, stdin string, args ...string) (OID, error) {
	c := w.call(append([]string{"commit", "--quiet", "--allow-empty"}, args...)...)
	c.stdin = stdin
	if _, err := c.run(ctx); err != nil {
		return "", err
	}
	head, _, err := w.Head(ctx)
	return head, err
}

// Vetoed reports whether a failed commit was refused by a hook. Git exits with 1 for that, and
// with 128 for its own troubles, such as a signing key that it cannot use.
func Vetoed(err error) bool { return saidNo(err) }
