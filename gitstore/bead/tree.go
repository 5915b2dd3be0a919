package bead

import (
	"maps"
	"path"
	"sync"

	"github.com/git-ddx/git-ddx/gitstore"
)

// Commits reads beads from commits. It remembers the last listing by blob, so that listing the next
// commit reads only the files that changed.
type Commits struct {
	repo *gitstore.Repo

	mu    sync.Mutex
	heads map[gitstore.OID]*Head
}

// InCommits returns a reader of the repository's committed beads.
func InCommits(repo *gitstore.Repo) *Commits { return &Commits{repo: repo} }

// At returns the beads of one commit, with the pending lines that those lack.
func (c *Commits) At(commit gitstore.OID) (Source, error) {
	folder, err := c.repo.Lookup(commit, Folder)
	if err != nil {
		return nil, err
	}
	files, err := c.repo.ReadTree(folder.ID)
	if err != nil {
		return nil, err
	}
	pending, err := ReadPending(c.repo)
	pending = pending.clone()
	maps.DeleteFunc(pending.files, func(name string, entry gitstore.Entry) bool { return files[name].ID == "" || files[name] == entry })
	source := committed{c, files}
	return Layers{Pending: pending}.over(source, source.read), err
}

type committed struct {
	*Commits
	files gitstore.Tree
}

func (c committed) Load(id ID) (*Bead, error) { return c.load(path.Base(id.Path())) }

func (c committed) read(name string) ([]byte, error) {
	entry, ok := c.files[name]
	if !ok {
		return nil, ErrNotFound
	}
	return c.repo.ReadObject(entry.ID)
}

func (c committed) load(name string) (*Bead, error) {
	content, err := c.read(name)
	if err != nil {
		return nil, err
	}
	return ParseFile(name, content)
}

func (c committed) IDs() ([]ID, error) {
	ids := make([]ID, 0, len(c.files))
	for name := range c.files {
		if id, ok := idOfName(name); ok {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (c committed) List() (Listing, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var listing Listing
	heads := make(map[gitstore.OID]*Head, len(c.files))
	for name, entry := range c.files {
		id, isBead := idOfName(name)
		if !isBead {
			continue
		}
		var err error
		head := c.heads[entry.ID]
		if head == nil || head.ID != id {
			head, err = headOf(c.load(name))
		}
		if err := listing.add(head, err); err != nil {
			return Listing{}, err
		}
		heads[entry.ID] = head
	}
	c.heads = heads
	return listing, nil
}
