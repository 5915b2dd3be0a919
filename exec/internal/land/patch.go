package land

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// pathsFile lists a stored patch's changes, each as "OLD-MODE OLD-ID NEW-MODE NEW-ID PATH" and a NUL.
// Beside it are the new files, named by their IDs. Pushing a patch thus sends nothing else of the project.
const pathsFile = "paths"

// patch is a change in the form that any clone can put on any tree.
type patch struct {
	id      gitstore.OID
	changes []gitstore.Change
}

// writePatch stores the difference between two trees.
func writePatch(repo *gitstore.Repo, from, to gitstore.OID) (p patch, err error) {
	if p.changes, err = repo.Changes(from, to); err != nil {
		return p, err
	}
	var paths []byte
	tree := gitstore.Tree{}
	for _, c := range p.changes {
		paths = fmt.Appendf(paths, "%s %s %s %s %s\x00", c.Old.Mode, c.Old.ID, c.New.Mode, c.New.ID, c.Path)
		if c.New.ID != "" && c.New.Mode != gitstore.ModeSubmodule {
			tree[string(c.New.ID)] = gitstore.Entry{Mode: gitstore.ModeFile, ID: c.New.ID}
		}
	}
	list, err := repo.WriteObject(gitstore.KindBlob, paths)
	if err != nil {
		return p, err
	}
	tree[pathsFile] = gitstore.Entry{Mode: gitstore.ModeFile, ID: list}
	p.id, err = repo.WriteTree(tree)
	return p, err
}

func readPatch(repo *gitstore.Repo, id gitstore.OID) (patch, error) {
	tree, err := repo.ReadTree(id)
	if err != nil {
		return patch{}, err
	}
	paths, err := repo.ReadObject(tree[pathsFile].ID)
	if err != nil {
		return patch{}, err
	}
	p := patch{id: id}
	for record := range strings.SplitSeq(strings.TrimSuffix(string(paths), "\x00"), "\x00") {
		f := strings.SplitN(record, " ", 5)
		if len(f) < 5 || !wellFormed(f[4]) {
			return patch{}, fmt.Errorf("%s is not a patch", id.Short())
		}
		entry := func(mode, id string) gitstore.Entry {
			return gitstore.Entry{Mode: gitstore.Mode(mode), ID: gitstore.OID(id)}
		}
		p.changes = append(p.changes, gitstore.Change{Path: f[4], Old: entry(f[0], f[1]), New: entry(f[2], f[3])})
	}
	return p, nil
}

func wellFormed(path string) bool {
	return fs.ValidPath(strings.ToValidUTF8(path, "?")) && path != "." && !slices.Contains(strings.Split(strings.ToLower(path), "/"), ".git")
}

// codePaths returns the paths among some changes that are not beads.
func codePaths(changes []gitstore.Change) (paths []string) {
	for _, c := range changes {
		if !strings.HasPrefix(c.Path, bead.Folder+"/") {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// Everything is the folder that holds all the others, as a reservation names it.
const Everything = "./"

// overlap reports whether two lists of paths share one. A path that ends in a slash stands for all below it.
func overlap(a, b []string) bool { return covers(a, b) || covers(b, a) }

func covers(reserved, paths []string) bool {
	has := make(map[string]bool, len(reserved))
	for _, name := range reserved {
		has[name] = true
	}
	return slices.ContainsFunc(paths, func(name string) bool {
		for i, c := range name {
			if c == '/' && has[name[:i+1]] {
				return true
			}
		}
		return has[name] || has[Everything]
	})
}
