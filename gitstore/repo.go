// Package gitstore is the only code that calls libgit2 or the git program.
//
// Objects, refs and history go through a [Store]. Whatever depends on the user's set-up (the
// index, hooks, signing, filters, credentials) goes through git itself: see [Checkout] and [Repo.Push].
package gitstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// ErrNoRepository reports a directory that is not in a git working tree.
var ErrNoRepository = errors.New("not in a git working tree")

// Repo is a repository, seen from the working tree that a command started in.
type Repo struct {
	Store
	Checkout

	// CommonDir is the git directory that all of the repository's worktrees share.
	CommonDir string
	// Prompts lets fetch and push ask for credentials. Set it only while a person is watching.
	Prompts bool
	// OnWarning is told of each damaged ref that is repaired or skipped. Set it before the repository
	// is used. If it is nil, warnings go to stderr.
	OnWarning func(error)

	plumbing *plumbing
	hooksDir string // as it was at Open
	settings atomic.Pointer[settings]

	notAtomic sync.Map // the remotes that have refused an atomic push
	warned    sync.Map // the texts that Warn has given

	reloading sync.Mutex
	packs     []string // the names in objects/pack at the last Reload
}

// Open finds the repository that contains dir. The caller must close it.
func Open(ctx context.Context, dir string) (*Repo, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%w: '%s' is not a directory", ErrNoRepository, dir)
	}
	first := newSettings(ctx, dir)
	go func() { _, _ = first.config() }() // nearly every command needs them next
	out, err := pathsAndHooks(ctx, dir, "--show-toplevel", "--git-dir", "--git-common-dir")
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, hint.With(err, "install git and put it on PATH")
	case printed(err, "not a git repository", "must be run in a work tree"):
		return nil, hint.With(ErrNoRepository, "change to your project's folder, or run 'git init' to start a repository")
	case err != nil:
		return nil, err
	}
	paths := strings.Split(out, "\n")
	if len(paths) != 4 {
		return nil, hint.With(errors.New("cannot tell where this repository is"),
			"git-ddx needs git 2.38 or later, and a path without line breaks")
	}
	r := &Repo{Checkout: Checkout{Root: paths[0], GitDir: paths[1]}, CommonDir: paths[2], hooksDir: paths[3]}
	r.Store = openStore(r)
	first.hooksDir = r.hooksDir
	r.settings.Store(first)
	return r, nil
}

// pathsAndHooks returns the paths that some options of rev-parse name, and then the hooks folder.
// An empty core.hooksPath, which Gemini CLI gives every command, switches hooks off and is no path to git.
func pathsAndHooks(ctx context.Context, dir string, options ...string) (string, error) {
	c := call{dir: dir, args: slices.Concat([]string{"rev-parse", "--path-format=absolute"}, options, []string{"--git-path", "hooks"})}
	out, err := c.run(ctx)
	if printed(err, "empty string is not a valid path") {
		c.config = []string{"core.hooksPath=" + os.DevNull}
		return c.run(ctx)
	}
	return out, err
}

// StatePath names a lock or cache. Everything under it is safe to delete when nothing runs.
func (r *Repo) StatePath(elem ...string) string {
	return filepath.Join(append([]string{r.CommonDir, "ddx"}, elem...)...)
}

// CanCommit reports whether git knows both the author and the committer of a new commit.
func (r *Repo) CanCommit(ctx context.Context) error {
	if _, err := r.Identity(); err != nil {
		return err
	}
	if _, err := r.git(ctx, "var", "GIT_COMMITTER_IDENT"); err != nil {
		return noIdentity()
	}
	return nil
}

func noIdentity() error {
	return hint.With(errors.New("git has no identity to commit with"),
		`run 'git config user.name "Your Name"' and 'git config user.email you@example.com'`)
}

// Resolve returns the commit that a revision typed by the user names.
func (r *Repo) Resolve(ctx context.Context, rev string) (OID, error) {
	out, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	if err != nil {
		return "", hint.With(fmt.Errorf("unknown revision '%s'", rev), "run 'git log --oneline' to find a commit")
	}
	return OID(out), nil
}

// ShallowState is the list of commits at which a shallow clone's history is cut; it is empty in a
// full clone. History can grow without any ref moving, so caches of history are keyed on it.
func (r *Repo) ShallowState() []byte {
	cut, _ := os.ReadFile(filepath.Join(r.CommonDir, "shallow"))
	return cut
}

// Pager returns the shell command that git pages through, or "".
func (r *Repo) Pager(ctx context.Context) (string, error) { return r.git(ctx, "var", "GIT_PAGER") }

// Editor returns the shell command with which git opens a file for the user.
func (r *Repo) Editor(ctx context.Context) (string, error) {
	editor, err := r.git(ctx, "var", "GIT_EDITOR")
	if err != nil {
		return "", hint.With(errors.New("git has no editor"), "run 'git config --global core.editor nano', or set EDITOR")
	}
	return editor, nil
}

// SetLocally reports whether the repository's own config, and not the user's or the system's, sets a key.
func (r *Repo) SetLocally(ctx context.Context, key string) bool {
	_, err := r.git(ctx, "config", "--local", "--get", key)
	return err == nil
}

// Tracks reports whether a folder, given by its absolute path, holds a tracked file.
func (r *Repo) Tracks(ctx context.Context, dir string) (bool, error) {
	if inside, err := filepath.Rel(r.Root, dir); err != nil || !filepath.IsLocal(inside) {
		return false, err
	}
	out, err := r.git(ctx, "ls-files", "--", ":(literal)"+dir)
	return out != "", err
}

// SkipHooks keeps git from running any hook from now on. Call it before the repository is used.
func (r *Repo) SkipHooks() {
	r.Checkout.config = append(r.Checkout.config, "core.hooksPath="+os.DevNull)
}

// EnsureBranch returns an error unless this clone has a branch. If only the remote has it, it makes one that follows that.
func (r *Repo) EnsureBranch(ctx context.Context, branch, remote string) error {
	if _, err := r.git(ctx, "check-ref-format", "refs/heads/"+branch); err != nil || strings.HasPrefix(branch, "-") {
		return fmt.Errorf("'%s' is not the name of a branch", branch)
	}
	if local, err := r.Ref("refs/heads/" + branch); err != nil || local != "" {
		return err
	}
	tracking := "refs/remotes/" + cmp.Or(remote, "origin") + "/" + branch
	if fetched, err := r.Ref(tracking); err != nil || fetched == "" {
		return cmp.Or(err, hint.With(fmt.Errorf("there is no branch '%s' to land on", branch), "run 'git fetch', or make it with 'git branch'"))
	}
	if _, err := r.git(ctx, "branch", "--quiet", "--track", branch, tracking); err != nil {
		return err
	}
	return r.Reload(ctx)
}
