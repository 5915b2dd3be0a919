package bead

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"sync"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// Dir is the bead files of a working tree.
type Dir struct {
	repo *gitstore.Repo
	path string
}

// InWorkingTree returns the beads of the working tree that the repository was opened in.
func InWorkingTree(repo *gitstore.Repo) *Dir { return &Dir{repo, filepath.Join(repo.Root, Folder)} }

// Load implements Source.
func (d *Dir) Load(id ID) (*Bead, error) {
	if id.Validate() != nil {
		return nil, ErrNotFound
	}
	return d.load(path.Base(id.Path()))
}

func (d *Dir) load(name string) (*Bead, error) {
	content, err := readFile(d.path, name)
	if err != nil {
		return nil, err
	}
	return ParseFile(name, content)
}

func readFile(dir, name string) ([]byte, error) {
	file := filepath.Join(dir, name)
	info, err := os.Lstat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, ErrNotFound
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, damaged(name, errors.New("not a regular file"))
	case info.Size() > MaxFileSize:
		return nil, damaged(name, errTooLarge)
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, damaged(name, errors.Unwrap(err))
	}
	return content, nil
}

// IDs implements Source.
func (d *Dir) IDs() ([]ID, error) {
	dir, err := os.Open(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	names, err := beadNames(dir)
	ids := make([]ID, len(names))
	for i, name := range names {
		ids[i], _ = idOfName(name)
	}
	return ids, err
}

// Exceeds reports whether the folder holds more than so many files.
func (d *Dir) Exceeds(files int) bool {
	dir, err := os.Open(d.path)
	if err != nil {
		return false
	}
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(files + 1)
	return len(names) > files
}

// Batch collects new beads and changes. Nothing is written until all of them are known to be valid.
type Batch struct {
	dir    string
	layers Layers
	before map[ID][]byte // nil for a new bead
	after  map[ID][]byte
	// imports is set if the new beads come from elsewhere, so that another clone may make the same ones.
	imports bool
}

// Edit writes what fill puts in a batch: all of it or, after an error, none. No other git-ddx
// process writes to the working tree meanwhile, so what fill reads still holds when it is written.
func (d *Dir) Edit(ctx context.Context, fill func(*Batch) error) error {
	return d.EditBehind(ctx, Pending{}, nil, fill)
}

// EditBehind is [Dir.Edit] for a working tree that lacks some incoming lines. The changes to a bead that has no file
// here, or for which shared is true, become pending lines, since a changed file would be in a pull's way. shared may be nil.
func (d *Dir) EditBehind(ctx context.Context, incoming Pending, shared func(ID) bool, fill func(*Batch) error) error {
	unlock, err := d.repo.LockFiles(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	pending, err := ReadPending(d.repo)
	if err != nil {
		return err
	}
	byRequest := sync.OnceValue(func() bool { return d.changesByRequest(ctx) })
	incoming.files = maps.Clone(incoming.files)
	maps.DeleteFunc(incoming.files, func(name string, _ gitstore.Entry) bool {
		id, _ := idOfName(name)
		_, err := os.Lstat(filepath.Join(d.path, name))
		return err == nil && !pending.Has(id) && (shared == nil || !shared(id))
	})
	layers := Layers{pending, incoming}
	return editIn(d.repo.Root, layers, fill, func(b *Batch, id ID) bool {
		if layers.has(id) || shared != nil && shared(id) {
			return true
		}
		before := b.before[id]
		mayArrive := func() bool { return before == nil || d.committed(id, before) }
		return (before != nil || b.imports) && byRequest() && mayArrive() && MarkByRequest(d.repo) == nil
	})
}

// EditIn is [Dir.Edit] for a worktree that the caller has to itself.
func EditIn(root string, fill func(*Batch) error) error {
	return editIn(root, Layers{}, fill, func(*Batch, ID) bool { return false })
}

// editIn adds to the pending lines of the beads that shelves picks. A change to their files would be in
// the way of the pull that brings their requests.
func editIn(root string, layers Layers, fill func(*Batch) error, shelves func(*Batch, ID) bool) error {
	batch := &Batch{dir: filepath.Join(root, Folder), layers: layers, before: map[ID][]byte{}, after: map[ID][]byte{}}
	if err := fill(batch); err != nil {
		return err
	}
	var written []ID
	shelved := map[ID][]byte{}
	for id, content := range batch.after {
		if shelves(batch, id) {
			shelved[id] = content
			continue
		}
		if err := gitstore.ReplaceFile(filepath.Join(root, id.Path()), content); err != nil {
			return errors.Join(err, batch.undo(root, written))
		}
		written = append(written, id)
	}
	if len(shelved) == 0 {
		return nil
	}
	if err := AddPending(layers.Pending.repo, shelved); err != nil {
		return errors.Join(err, batch.undo(root, written))
	}
	return nil
}

func (b *Batch) undo(root string, written []ID) (err error) {
	for _, id := range written {
		if file := filepath.Join(root, id.Path()); b.before[id] == nil {
			err = errors.Join(err, os.Remove(file))
		} else {
			err = errors.Join(err, gitstore.ReplaceFile(file, b.before[id]))
		}
	}
	return err
}

func (b *Batch) content(id ID) ([]byte, error) {
	if content, ok := b.after[id]; ok {
		return content, nil
	}
	content, err := b.layers.read(id, func(name string) ([]byte, error) { return readFile(b.dir, name) })
	b.before[id] = content
	return content, err
}

// Load returns a bead as the batch would leave it.
func (b *Batch) Load(id ID) (*Bead, error) {
	content, err := b.content(id)
	if err != nil {
		return nil, err
	}
	return ParseFile(path.Base(id.Path()), content)
}

// Create adds a whole bead, whose ID must be unused.
func (b *Batch) Create(row Fields) error {
	content, err := newFile(row)
	if err != nil {
		return withoutLine(err)
	}
	id := ID(row.Text(KeyID))
	if _, err := b.content(id); !errors.Is(err, ErrNotFound) {
		return fmt.Errorf("bead '%s' already exists", id)
	}
	b.after[id] = content
	return nil
}

// Change adds a line to a bead, as [Append] does. An empty change adds nothing.
func (b *Batch) Change(id ID, c Change) error {
	if _, err := b.Load(id); err != nil || c.Empty() {
		return err
	}
	content, err := b.content(id)
	if err == nil {
		content, err = Append(content, c)
	}
	if err == nil {
		b.after[id] = content
	}
	return err
}

// Committable returns an error if git would leave a new bead out of every commit.
func (d *Dir) Committable(ctx context.Context) error {
	example := ID("example").Path()
	ignored, err := d.repo.Ignored(ctx, []string{example})
	if err != nil || len(ignored) == 0 {
		return err
	}
	return hint.With(fmt.Errorf("git ignores %s, so beads cannot be committed", Folder), "remove the rule that 'git check-ignore -v %s' names", example)
}
