package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// includeFile names, in gitignore syntax, the user's untracked files that a worktree needs.
const includeFile = ".worktreeinclude"

// Include copies the files that .worktreeinclude names from the user's checkout to another working tree, shows each to
// seen, and returns their paths.
func Include(ctx context.Context, repo *gitstore.Repo, root string, seen func(name string, content []byte)) ([]string, error) {
	if _, err := os.Stat(filepath.Join(repo.Root, includeFile)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names, err := repo.Matching(ctx, includeFile)
	if err != nil {
		return nil, err
	}
	// A link that an earlier agent left in the worktree must not lead a copy out of it.
	worktree, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer func() { _ = worktree.Close() }()
	var copied []string
	for _, name := range names {
		if strings.HasSuffix(name, "/") || strings.HasPrefix(name, config.ExecutionsDir+"/") { // a repository, or our logs
			continue
		}
		if err := copyInto(worktree, repo.Root, name, seen); err != nil {
			return nil, fmt.Errorf("%s: %w", includeFile, err)
		}
		copied = append(copied, name)
	}
	return copied, nil
}

// copyInto copies a link to a file as that file, so that the agent cannot write through it, and any
// other link as a link.
func copyInto(worktree *os.Root, from, name string, seen func(string, []byte)) error {
	source := filepath.Join(from, name)
	if err := errors.Join(worktree.MkdirAll(filepath.Dir(name), 0o777), worktree.RemoveAll(name)); err != nil {
		return err
	}
	info, err := os.Stat(source)
	if err != nil || !info.Mode().IsRegular() || isInnerLink(source, name) {
		target, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return worktree.Symlink(target, name)
	}
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	seen(name, content)
	return worktree.WriteFile(name, content, info.Mode().Perm())
}

// isInnerLink reports whether a file is a relative link to another in the same checkout, as those
// in node_modules/.bin are.
func isInnerLink(source, name string) bool {
	target, err := os.Readlink(source)
	return err == nil && !filepath.IsAbs(target) && filepath.IsLocal(filepath.Join(filepath.Dir(name), target))
}

// ReadIncluded shows seen the files that an earlier Include copied, or else their originals.
func (s *Slot) ReadIncluded(names []string, seen func(name string, content []byte)) error {
	for _, name := range names {
		file := filepath.Join(s.Root, name)
		if _, err := os.Stat(file); err != nil {
			file = filepath.Join(s.repo.Root, name)
		}
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		seen(name, content)
	}
	return nil
}
