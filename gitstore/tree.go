package gitstore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// Mode is a tree entry's type, as git spells it.
type Mode string

// The modes that git-ddx tells apart.
const (
	ModeFile       Mode = "100644"
	ModeExecutable Mode = "100755"
	ModeSymlink    Mode = "120000"
	ModeTree       Mode = "40000"
	ModeSubmodule  Mode = "160000"
)

// Entry is a member of a tree. The zero Entry means "absent".
type Entry struct {
	Mode Mode
	ID   OID
}

// Tree maps the names in one directory to their entries.
type Tree map[string]Entry

// ReadTree returns a tree's entries. The empty OID is the empty tree.
func (r *Repo) ReadTree(id OID) (Tree, error) {
	if id == "" {
		return Tree{}, nil
	}
	data, err := r.ReadObject(id)
	if err != nil {
		return nil, err
	}
	hashSize := len(id) / 2
	tree := make(Tree, len(data)/(hashSize+24))
	for len(data) > 0 {
		header, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, ok := strings.Cut(string(header), " ")
		if !ok || len(rest) < hashSize {
			return nil, fmt.Errorf("object %s is not a tree", id)
		}
		tree[name] = Entry{Mode(strings.TrimLeft(mode, "0")), OID(hex.EncodeToString(rest[:hashSize]))}
		data = rest[hashSize:]
	}
	return tree, nil
}

// WriteTree stores a tree.
func (r *Repo) WriteTree(tree Tree) (OID, error) {
	// Git sorts a directory as if its name ended in a slash.
	key := func(name string) string {
		if tree[name].Mode == ModeTree {
			return name + "/"
		}
		return name
	}
	var data []byte
	for _, name := range slices.SortedFunc(maps.Keys(tree), func(a, b string) int { return cmp.Compare(key(a), key(b)) }) {
		var err error
		data = fmt.Appendf(data, "%s %s\x00", tree[name].Mode, name)
		if data, err = hex.AppendDecode(data, []byte(tree[name].ID)); err != nil {
			return "", fmt.Errorf("tree entry '%s': %w", name, err)
		}
	}
	return r.WriteObject(KindTree, data)
}

// WriteFiles stores one directory of files and returns its tree.
func (r *Repo) WriteFiles(files map[string][]byte) (OID, error) {
	tree := Tree{}
	for name, data := range files {
		id, err := r.WriteObject(KindBlob, data)
		if err != nil {
			return "", err
		}
		tree[name] = Entry{ModeFile, id}
	}
	return r.WriteTree(tree)
}

// Lookup returns the entry at a slash-separated path in a commit, or the zero Entry.
func (r *Repo) Lookup(commit OID, file string) (Entry, error) {
	c, err := r.ReadCommit(commit)
	if err != nil {
		return Entry{}, err
	}
	return r.Finder(c.Tree)(file)
}

// Finder returns a function that looks paths up in a tree, and reads each folder only once.
func (r *Repo) Finder(root OID) func(file string) (Entry, error) {
	read := map[OID]Tree{}
	return func(file string) (_ Entry, err error) {
		entry := Entry{ModeTree, root}
		for name := range strings.SplitSeq(file, "/") {
			if entry.Mode != ModeTree {
				return Entry{}, nil
			}
			if read[entry.ID] == nil {
				if read[entry.ID], err = r.ReadTree(entry.ID); err != nil {
					return Entry{}, err
				}
			}
			entry = read[entry.ID][name]
		}
		return entry, nil
	}
}

// ReadFile returns the content of a file in a commit, or ErrMissing.
func (r *Repo) ReadFile(commit OID, file string) ([]byte, error) {
	entry, err := r.Lookup(commit, file)
	if err != nil {
		return nil, err
	}
	if entry.ID == "" {
		return nil, fmt.Errorf("'%s' in %s: %w", file, commit.Short(), ErrMissing)
	}
	return r.ReadObject(entry.ID)
}

// ReadFiltered returns the content of a file in a commit as git would check it out.
func (r *Repo) ReadFiltered(ctx context.Context, commit OID, file string) ([]byte, error) {
	out, err := r.git(ctx, "cat-file", "--filters", string(commit)+":"+file)
	return []byte(out + "\n"), err
}

// Change is one file that differs between two trees.
type Change struct {
	Path     string
	Old, New Entry
}

// Changes lists the files that differ between two trees, sorted by path.
func (r *Repo) Changes(old, next OID) ([]Change, error) {
	var changes []Change
	err := r.diffTrees("", old, next, &changes)
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes, err
}

// ChangesBetween lists the files that differ between two commits.
func (r *Repo) ChangesBetween(old, next OID) ([]Change, error) {
	before, oldErr := r.ReadCommit(old)
	after, nextErr := r.ReadCommit(next)
	if err := cmp.Or(oldErr, nextErr); err != nil {
		return nil, err
	}
	return r.Changes(before.Tree, after.Tree)
}

// ChangesIn lists the files that a commit changes from its first parent.
func (r *Repo) ChangesIn(c Commit) ([]Change, error) {
	var parent Commit
	if len(c.Parents) > 0 {
		var err error
		if parent, err = r.ReadCommit(c.Parents[0]); err != nil {
			return nil, err
		}
	}
	return r.Changes(parent.Tree, c.Tree)
}

func (r *Repo) diffTrees(dir string, oldID, nextID OID, changes *[]Change) error {
	if oldID == nextID {
		return nil
	}
	old, err := r.ReadTree(oldID)
	if err != nil {
		return err
	}
	next, err := r.ReadTree(nextID)
	if err != nil {
		return err
	}
	for name := range old {
		if _, kept := next[name]; !kept {
			next[name] = Entry{}
		}
	}
	for name, entry := range next {
		if entry == old[name] {
			continue
		}
		oldFile, oldDir := old[name].split()
		newFile, newDir := entry.split()
		if oldFile != newFile {
			*changes = append(*changes, Change{path.Join(dir, name), oldFile, newFile})
		}
		if err := r.diffTrees(path.Join(dir, name), oldDir, newDir, changes); err != nil {
			return err
		}
	}
	return nil
}

// split returns the entry as a file or as a directory, and nothing as the other.
func (e Entry) split() (file Entry, dir OID) {
	if e.Mode == ModeTree {
		return Entry{}, e.ID
	}
	return e, ""
}
