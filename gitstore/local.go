package gitstore

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// GitVersion returns the version of the git program, such as "2.39.5".
func GitVersion(ctx context.Context) (string, error) {
	out, err := call{args: []string{"version"}}.run(ctx)
	return strings.TrimPrefix(out, "git version "), err
}

// OpenScratch makes an empty repository in a new folder, with an identity of its own. The caller must close it.
func OpenScratch(ctx context.Context, dir string) (*Repo, error) {
	if _, err := (call{args: []string{"init", "--quiet", "--template=", "--initial-branch=main", dir}}).run(ctx); err != nil {
		return nil, err
	}
	for key, value := range map[string]string{"user.name": "git-ddx", "user.email": "git-ddx@localhost", "core.hooksPath": os.DevNull} {
		if _, err := (call{dir: dir, args: []string{"config", key, value}}).run(ctx); err != nil {
			return nil, err
		}
	}
	return Open(ctx, dir)
}

// Ignored returns those of the paths that git is told to ignore and does not track.
func (c Checkout) Ignored(ctx context.Context, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	check := c.call("check-ignore", "-z", "--stdin")
	check.stdin = strings.Join(paths, "\x00") + "\x00"
	out, err := check.run(ctx)
	if saidNo(err) {
		return nil, nil
	}
	return splitNUL(out), err
}

// Configure sets a value in the clone's own git config. [Repo.Setting] returns the old one until [Repo.Reload].
func (r *Repo) Configure(ctx context.Context, key, value string) error {
	_, err := r.git(ctx, "config", "--local", "--", key, value)
	return err
}

// Unconfigure removes a section from the clone's own git config, and returns the keys that it held.
func (r *Repo) Unconfigure(ctx context.Context, section string) ([]string, error) {
	out, err := r.git(ctx, "config", "--local", "-z", "--name-only", "--get-regexp", "^"+section+`\.`)
	if saidNo(err) {
		return nil, nil
	}
	keys := slices.Compact(slices.Sorted(slices.Values(splitNUL(out))))
	for _, key := range keys {
		if _, err := r.git(ctx, "config", "--local", "--unset-all", "--", key); err != nil {
			return nil, err
		}
	}
	return keys, err
}

// LostWorktrees lists the worktrees directly inside dir that git has a record of, but that are gone.
func (r *Repo) LostWorktrees(dir string) (lost []string) {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for _, c := range r.checkouts() {
		if _, err := os.Lstat(c.Root); os.IsNotExist(err) && filepath.Dir(c.Root) == dir {
			lost = append(lost, c.Root)
		}
	}
	return lost
}

// Idle returns an error if any process holds one of the clone's locks.
func (r *Repo) Idle() error {
	locks, _ := os.ReadDir(r.StatePath("locks"))
	for _, lock := range locks {
		if _, err := os.Stat(r.StatePath("locks", lock.Name())); err == nil && !r.Abandoned(lock.Name()) {
			return fmt.Errorf("git-ddx is running in this clone, and holds the lock '%s'", lock.Name())
		}
	}
	return nil
}
