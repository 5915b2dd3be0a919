package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// What a pool's folder holds besides its worktrees.
const (
	// ownerName is the file that names the checkout to which the pool belongs.
	ownerName = "checkout"
	// homeName holds each worktree's home folder in the sandbox, and the caches that those share.
	homeName = "home"
	// scratchName holds a folder for each worktree in which a sandbox is running.
	scratchName = "scratch"
	// cacheName holds the paths that 'cache' names, for each worktree.
	cacheName = "cache"
	// brokenPrefix begins the name of a worktree that was set aside because it could not be deleted.
	brokenPrefix = "broken-"
)

// locate returns the pool's folder for a value of the 'worktrees' setting. Any location but the one
// in .ddx/ gets a subfolder for this checkout, since other projects' files may be there.
func locate(root, location string) string {
	if rest, ok := strings.CutPrefix(location, "~/"); ok {
		location = filepath.Join(os.Getenv("HOME"), rest)
	}
	if !filepath.IsAbs(location) {
		location = filepath.Join(root, location)
	}
	location = resolved(location)
	if location == resolved(filepath.Join(root, config.CheckoutWorktrees)) {
		return location
	}
	return filepath.Join(location, filepath.Base(root)+"-"+queue.Fingerprint(root)[:8])
}

// resolved follows the links in as much of a path as exists. Git records worktrees by such paths.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}

// create makes the pool's folder. Only the user may enter it, since it holds copies of files such as .env.
func (p *Pool) create() error {
	if owner(p.dir) == p.repo.Root {
		return nil
	}
	err := os.MkdirAll(p.dir, 0o700)
	if err == nil {
		err = errors.Join(gitstore.MakeIgnoredDir(p.dir), gitstore.ReplaceFile(filepath.Join(p.dir, ownerName), []byte(p.repo.Root+"\n")))
	}
	if err != nil {
		return hint.With(fmt.Errorf("cannot make the folder for worktrees: %w", err), "set 'worktrees' in %s to a folder that you can write to", config.File)
	}
	return nil
}

// creatable reports whether the user may create or write to a folder.
func creatable(dir string) bool {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return creatable(filepath.Dir(dir))
	}
	return err == nil && info.IsDir() && unix.Access(dir, unix.W_OK) == nil
}

// owner returns the checkout that a pool belongs to, or "" if the folder does not say.
func owner(dir string) string {
	content, _ := os.ReadFile(filepath.Join(dir, ownerName))
	root := strings.TrimSuffix(string(content), "\n")
	if !filepath.IsAbs(root) {
		return ""
	}
	return root
}

func isGone(root string) bool {
	_, err := os.Lstat(filepath.Join(root, ".git"))
	return errors.Is(err, fs.ErrNotExist)
}

// formerDirs lists the pools that this checkout no longer uses: the one in .ddx/, and any from
// before 'worktrees' was changed or the project was moved.
func (p *Pool) formerDirs() []string {
	dirs := []string{locate(p.repo.Root, config.CheckoutWorktrees)}
	for _, root := range p.repo.WorktreeRoots() {
		dir := filepath.Dir(root)
		if checkout := owner(dir); checkout == p.repo.Root || checkout != "" && isGone(checkout) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return dir == p.dir })
}

// removeIfUnused deletes a pool's folder if it has no worktree and nothing that is not ours.
func removeIfUnused(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name := entry.Name()
		ours := slices.Contains([]string{".gitignore", ownerName, homeName, scratchName, cacheName}, name)
		// A link is one that the sandbox made to a folder beside the checkout.
		if !ours && !strings.HasPrefix(name, brokenPrefix) && entry.Type() != fs.ModeSymlink {
			return nil
		}
	}
	if err != nil {
		return err
	}
	return gitstore.RemoveTree(dir)
}
