package gitstore

import (
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveTree is os.RemoveAll for a tree that may hold read-only folders, as Go's module cache does.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	makeWritable(dir)
	return os.RemoveAll(dir)
}

// makeWritable gives the owner full access to every folder in a tree, as far as it can, and reports
// whether it changed any. It follows no link.
func makeWritable(dir string) (changed bool) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o700 != 0o700 {
			changed = os.Chmod(path, info.Mode()|0o700) == nil || changed
		}
		return nil
	})
	return changed
}
