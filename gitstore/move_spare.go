package gitstore

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// overwriteError names files of the user's that a move would replace.
type overwriteError struct{ files []string }

func (e *overwriteError) Error() string {
	return "it would overwrite your uncommitted changes to " + strings.Join(slices.Compact(slices.Sorted(slices.Values(e.files))), ", ")
}

// spareUntracked refuses to replace anything that the old commit does not hold. Git would, if it is
// ignored, or in a folder or submodule that becomes a file.
func (m move) spareUntracked(ctx context.Context) error {
	changes, err := m.changes()
	if err != nil {
		return err
	}
	var lost, unlessStaged []string
	for _, change := range changes {
		if change.New.ID == "" || change.Old.ID != "" && change.Old.Mode != ModeSubmodule {
			continue
		}
		switch name, info := m.occupant(change.Path); {
		case info == nil, info.IsDir() && change.New.Mode == ModeSubmodule:
		case info.IsDir():
			lost = append(lost, m.strangersIn(name, changes)...)
		case !m.deletes(changes, name, info):
			unlessStaged = append(unlessStaged, name)
		}
	}
	if len(unlessStaged) > 0 { // git compares a staged file with what is to replace it
		out, err := m.checkout.git(ctx, "ls-files", "-z", "--cached")
		if err != nil {
			return err
		}
		staged := splitNUL(out)
		lost = append(lost, slices.DeleteFunc(unlessStaged, func(name string) bool { return holds(staged, name) })...)
	}
	if len(lost) > 0 {
		return &overwriteError{lost}
	}
	return nil
}

// spareIgnored takes the files that the move stops tracking, and that are then ignored, out of the
// index, so that the user's copies stay. It returns the old tree without them.
func (m move) spareIgnored(ctx context.Context) (OID, error) {
	changes, changesErr := m.changes()
	old, oldErr := m.repo.ReadCommit(m.old)
	next, nextErr := m.repo.ReadCommit(m.next)
	if err := cmp.Or(changesErr, oldErr, nextErr); err != nil {
		return "", err
	}
	find := m.repo.Finder(next.Tree)
	var deleted []string
	for _, change := range changes {
		if change.New.ID != "" || change.Old.Mode == ModeSubmodule {
			continue
		}
		entry, err := find(change.Path)
		if err != nil {
			return "", err
		}
		replaced := entry.ID != ""
		for dir := path.Dir(change.Path); dir != "."; dir = path.Dir(dir) {
			replaced = replaced || changed(changes, dir)
		}
		if !replaced {
			deleted = append(deleted, change.Path)
		}
	}
	ignored, err := m.repo.IgnoredIn(ctx, next.Tree, deleted)
	if err != nil || len(ignored) == 0 {
		return m.old, err
	}
	w := Worktree{Checkout: m.checkout}
	if err := w.untrack(ctx, ignored); err != nil {
		return "", err
	}
	without := map[string]Entry{}
	for _, name := range ignored {
		without[name] = Entry{}
	}
	return m.repo.EditTree(old.Tree, without)
}

// occupant returns what stands at a path, or in the place of one of its folders. The info is nil if nothing does.
func (m move) occupant(file string) (name string, info fs.FileInfo) {
	for part := range strings.SplitSeq(file, "/") {
		name = path.Join(name, part)
		info, _ = os.Lstat(filepath.Join(m.checkout.Root, name))
		if info == nil || !info.IsDir() {
			break
		}
	}
	return name, info
}

// deletes reports whether the changes delete a file, whose name a file system may take in any letter case.
func (m move) deletes(changes []Change, name string, file fs.FileInfo) bool {
	return slices.ContainsFunc(changes, func(c Change) bool {
		if c.New.ID != "" || !strings.EqualFold(c.Path, name) {
			return false
		}
		deleted, err := os.Lstat(filepath.Join(m.checkout.Root, c.Path))
		return err == nil && os.SameFile(deleted, file)
	})
}

// strangersIn returns the first few files below a folder that are not among the changes.
func (m move) strangersIn(dir string, changes []Change) (found []string) {
	_ = filepath.WalkDir(filepath.Join(m.checkout.Root, dir), func(file string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(m.checkout.Root, file)
		if err != nil || !entry.IsDir() && !changed(changes, name) {
			found = append(found, name)
		}
		if len(found) == 3 {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// changed reports whether a file is among changes, which are sorted by path.
func changed(changes []Change, file string) bool {
	_, found := slices.BinarySearchFunc(changes, file, func(c Change, file string) int { return cmp.Compare(c.Path, file) })
	return found
}

// holds reports whether a file is in a list that is sorted, as git's lists of paths are.
func holds(sorted []string, file string) bool {
	_, found := slices.BinarySearch(sorted, file)
	return found
}
