package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// The paths that 'cache' names are kept in a store beside each worktree. They are moved into it for the
// checks, and out again afterwards. An agent gets a copy, so nothing that it writes reaches a check.

// What a store holds.
const (
	storedTree = "tree"
	storedHome = "home"
	storedMade = "made.json"
)

// Cache is the cached paths while they are in the workspace.
type Cache struct {
	// Made maps each entry of 'setup' whose whole output is cached to the tree that it ran on.
	Made map[string]gitstore.OID

	// globs are by the name of their folder in the store.
	globs map[string][]string
	// store is where the paths go back to. It is empty for a copy.
	store string
}

// Holds reports whether a path of the worktree is cached.
func (c *Cache) Holds(name string) bool { return config.CoversAny(c.globs[storedTree], []string{name}) }

func cacheOf(worktree string) string {
	return filepath.Join(filepath.Dir(worktree), cacheName, filepath.Base(worktree))
}

// warm puts the cached paths into a workspace that is clean. With lend, they go back to the store when
// it is next cleaned.
func (w *Workspace) warm(ctx context.Context, kind sandbox.Kind, lend bool) (*Cache, error) {
	cache := &Cache{Made: map[string]gitstore.OID{}, globs: map[string][]string{}}
	for _, glob := range w.config.Cache {
		if inHome, ok := strings.CutPrefix(glob, "~/"); ok {
			cache.globs[storedHome] = append(cache.globs[storedHome], "/"+inHome)
		} else {
			cache.globs[storedTree] = append(cache.globs[storedTree], glob)
		}
	}
	// What was built under bubblewrap names the checkout's path, which anywhere else leads to the user's files.
	store := filepath.Join(cacheOf(w.Root), queue.Fingerprint(fmt.Sprint(kind, w.config.Cache)))
	if lend && len(w.config.Cache) > 0 {
		cache.store, w.lent = store, cache
	}
	if _, err := os.Stat(store); err != nil {
		return cache, gitstore.RemoveTree(cacheOf(w.Root))
	}
	if !lend {
		copied := store + "-copy"
		if err := errors.Join(gitstore.RemoveTree(copied), copyTree(ctx, store, copied)); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot copy the cache: %w", err), gitstore.RemoveTree(store))
		}
		store = copied
	}
	made, _ := os.ReadFile(filepath.Join(store, storedMade))
	_ = json.Unmarshal(made, &cache.Made) // without it, 'setup' runs
	return cache, errors.Join(
		os.RemoveAll(filepath.Join(store, storedMade)),
		moveInto(filepath.Join(store, storedTree), w.Root), moveInto(filepath.Join(store, storedHome), w.Home()),
		gitstore.RemoveTree(store),
	)
}

// copyTree keeps times and links, which builds rely on.
func copyTree(ctx context.Context, from, to string) error {
	if out, err := exec.CommandContext(ctx, "cp", "-PRp", "--", from+"/.", to).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, clip.LastLine(string(out)))
	}
	return nil
}

// moveInto moves a file or a folder, or as much of it as replaces nothing. It follows no link.
func moveInto(from, to string) error {
	source, err := os.Lstat(from)
	if err != nil {
		return nil
	}
	target, err := os.Lstat(to)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.Rename(from, to))
	} else if err != nil || !source.IsDir() || !target.IsDir() {
		return err
	}
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		err = errors.Join(err, moveInto(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
	}
	return err
}

// storeCache moves the cached paths back to the store, if the checks have them. A failure costs only time.
func (s *Slot) storeCache(ctx context.Context) {
	cache := s.lent
	if s.lent = nil; cache == nil {
		return
	}
	untracked, err := s.Untracked(ctx)
	err = errors.Join(err, cache.collect(storedTree, s.Root, untracked),
		cache.collect(storedHome, s.Home(), []string{"."}))
	made, _ := json.Marshal(cache.Made)
	if err != nil || gitstore.ReplaceFile(filepath.Join(cache.store, storedMade), made) != nil {
		_ = gitstore.RemoveTree(cache.store)
	}
}

// collect moves what is cached among some paths below root to one folder of the store.
func (c *Cache) collect(folder, root string, paths []string) (err error) {
	if len(c.globs[folder]) == 0 {
		return nil
	}
	for _, start := range paths {
		_ = filepath.WalkDir(filepath.Join(root, start), func(path string, entry fs.DirEntry, walkErr error) error {
			name, _ := filepath.Rel(root, path)
			if walkErr != nil || !config.CoversAny(c.globs[folder], []string{name}) {
				return nil
			}
			to := filepath.Join(c.store, folder, name)
			err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o777), os.Rename(path, to))
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		})
	}
	return err
}

// Added lists the untracked paths that are neither cached nor in an earlier list of them.
func (w *Workspace) Added(ctx context.Context, cache *Cache, before []string) ([]string, error) {
	now, err := w.Untracked(ctx)
	before = slices.Sorted(slices.Values(before))
	return slices.DeleteFunc(now, func(name string) bool {
		_, old := slices.BinarySearch(before, name)
		return old || cache.Holds(name)
	}), err
}

// RemoveAdded deletes what [Workspace.Added] lists.
func (w *Workspace) RemoveAdded(ctx context.Context, cache *Cache, before []string) error {
	added, err := w.Added(ctx, cache, before)
	for _, name := range added {
		err = errors.Join(err, gitstore.RemoveTree(filepath.Join(w.Root, name)))
	}
	return err
}
