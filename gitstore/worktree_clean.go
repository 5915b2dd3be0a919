package gitstore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Clean deletes all that a fresh checkout of the index would not have, ignored or not.
func (w *Worktree) Clean(ctx context.Context) error {
	w.sources.Clear()
	if err := w.overwrite(ctx, "clean", "--quiet", "-ffdx"); err != nil {
		return err
	}
	mode, err := newFolderMode(w.Root)
	if err != nil {
		return err
	}
	// Git sees no pipe or socket, no folder's permissions, and no repository that was made in a tracked folder.
	return filepath.WalkDir(w.Root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			if filepath.Dir(path) != w.Root {
				err = RemoveTree(path)
			}
			if err != nil {
				return err
			}
			return fs.SkipDir
		case entry.IsDir() && path != w.Root:
			if info, err := entry.Info(); err != nil || info.Mode() == mode {
				return err
			}
			return os.Chmod(path, mode)
		case entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
			return os.Remove(path)
		}
		return nil
	})
}

// newFolderMode returns the mode that a folder gets when git makes it in another.
func newFolderMode(dir string) (fs.FileMode, error) {
	probe := temporaryName(filepath.Join(dir, "mode"))
	if err := os.Mkdir(probe, 0o777); err != nil {
		return 0, err
	}
	info, err := os.Stat(probe)
	if err = errors.Join(err, os.Remove(probe)); err != nil {
		return 0, err
	}
	return info.Mode(), nil
}

// Untracked lists what the index lacks, ignored or not, in order. A folder that holds nothing else is
// one name, which ends in a slash.
func (w *Worktree) Untracked(ctx context.Context) ([]string, error) {
	out, err := w.git(ctx, "ls-files", "-z", "--others", "--directory")
	return splitNUL(out), err
}

// KeepingIndex calls use, and then puts the index back as it was. So git still knows which files were
// written since they were checked out, and the next [Worktree.Reset] writes those anew.
func (w *Worktree) KeepingIndex(use func() error) error {
	aside := filepath.Join(w.GitDir, "ddx-kept")
	if !exists(filepath.Join(w.GitDir, "index")) {
		return use()
	}
	if err := copyIfThere(w.GitDir, aside, "index"); err != nil {
		return err
	}
	return errors.Join(use(), os.Rename(filepath.Join(aside, "index"), filepath.Join(w.GitDir, "index")))
}

// Restore gives the named files the content that they have in a tree, and leaves the index alone.
func (w *Worktree) Restore(ctx context.Context, tree OID, paths []string) error {
	return w.withPaths(ctx, paths, "restore", "--source="+string(tree), "--pathspec-from-file=-", "--pathspec-file-nul")
}

// keepsModes reports whether the file system of a folder tells executable files from others.
func keepsModes(dir string) bool {
	probe := temporaryName(filepath.Join(dir, "mode"))
	defer func() { _ = os.Remove(probe) }()
	keeps := func(mode fs.FileMode) bool {
		_ = os.Chmod(probe, mode)
		info, err := os.Stat(probe)
		return err == nil && info.Mode().Perm() == mode
	}
	return os.WriteFile(probe, nil, 0o600) == nil && keeps(0o700) && keeps(0o600)
}
