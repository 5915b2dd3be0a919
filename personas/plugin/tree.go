package plugin

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/cespare/xxhash/v2"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

const treeNames = ".ddx/, .agents/ and .claude/"

func inTrees(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains([]string{config.Dir, ".agents", ".claude"}, top) && name == path.Clean(name)
}

// reserved reports a place that is the project's alone. The files at the top of the three trees are
// settings, which can name commands to run.
func reserved(name string) bool {
	parts := strings.Split(strings.ToLower(name), "/")
	return len(parts) < 3 || slices.Contains(parts, ".git") ||
		slices.Contains([]string{bead.Folder, config.ExecutionsDir, config.Dir + "/worktrees"}, path.Join(parts[:2]...))
}

// tree is the project's working tree. Its path holds no link.
type tree string

func (t tree) path(name string) string { return filepath.Join(string(t), name) }

// locate returns where a plugin's file really goes, given that the project may link one of its
// folders to another. It refuses any place that a plugin may not touch.
func (t tree) locate(name string) (string, error) {
	if !inTrees(name) {
		return "", fmt.Errorf("'%s' is outside %s", name, treeNames)
	}
	parts, found := strings.Split(name, "/"), "."
	for _, part := range parts[:len(parts)-1] {
		found = path.Join(found, part)
		info, err := os.Lstat(t.path(found))
		if err != nil || info.IsDir() {
			continue
		}
		end, err := filepath.EvalSymlinks(t.path(found))
		if err != nil || !isDir(end) {
			return "", fmt.Errorf("'%s' is in the way, and is not a folder", found)
		}
		inside, _ := filepath.Rel(string(t), end)
		if !inTrees(inside) {
			return "", fmt.Errorf("'%s' is a link that leaves %s", found, treeNames)
		}
		found = inside
	}
	found = path.Join(found, path.Base(name))
	if reserved(found) {
		return "", fmt.Errorf("'%s' belongs to the project, and a plugin may not write it", found)
	}
	return found, nil
}

// fingerprint identifies a file's content, whatever line endings a clone gave it.
type fingerprint string

const (
	absent  fingerprint = ""
	unknown fingerprint = "?" // not a file that could be a plugin's
)

func (f file) fingerprint() fingerprint {
	return fingerprint(fmt.Sprintf("%016x", xxhash.Sum64(bytes.ReplaceAll(f.data, []byte("\r\n"), []byte("\n")))))
}

// read returns what is at a located path now.
func (t tree) read(name string) (file, fingerprint) {
	info, err := os.Lstat(t.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return file{}, absent
	} else if err != nil || !info.Mode().IsRegular() || info.Size() > maxBytes {
		return file{}, unknown
	}
	data, err := os.ReadFile(t.path(name))
	if err != nil {
		return file{}, unknown
	}
	f := file{data, info.Mode()&0o100 != 0}
	return f, f.fingerprint()
}

// put writes a file or, given nil, removes it and the folders that this leaves empty.
func (t tree) put(name string, f *file) error {
	if f == nil {
		if _, err := os.Lstat(t.path(name)); err == nil {
			if err := os.Remove(t.path(name)); err != nil {
				return err
			}
		}
		for dir := path.Dir(name); dir != "." && dir != config.Dir && !t.linkedTo(dir); dir = path.Dir(dir) {
			_ = syscall.Rmdir(t.path(dir))
		}
		return nil
	}
	if err := gitstore.ReplaceFile(t.path(name), f.data); err != nil || !f.executable {
		return err
	}
	info, err := os.Stat(t.path(name))
	if err != nil {
		return err
	}
	return os.Chmod(t.path(name), info.Mode()|info.Mode()&0o444>>2)
}

// linkedTo reports whether one of the folders for skills is the user's link to dir.
func (t tree) linkedTo(dir string) bool {
	return slices.ContainsFunc(skillDirs, func(link string) bool {
		end, _ := filepath.EvalSymlinks(t.path(link))
		return link != dir && end == t.path(dir)
	})
}

// edit changes one file. A nil side means that there is no file.
type edit struct {
	name      string
	old, next *file
}

// apply makes all of the edits or, as far as the disk allows, none.
func (t tree) apply(edits []edit) error {
	for i, e := range edits {
		if err := t.put(e.name, e.next); err != nil {
			for _, done := range slices.Backward(edits[:i+1]) {
				_ = t.put(done.name, done.old)
			}
			return fmt.Errorf("cannot write '%s': %w", e.name, err)
		}
	}
	return nil
}
