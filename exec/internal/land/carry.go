package land

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// A request's branch may lack the bead files that the implementer saw, so those are never merged by
// git. The code is applied by itself, and the lines of the beads are added to whatever is there.

// codeOfSnapshot returns what is applied of a change to a request's branch.
func (b *Base) codeOfSnapshot(snapshot gitstore.OID) (gitstore.OID, error) {
	if snapshot == "" {
		return "", nil
	}
	commit, err := b.repo.ReadCommit(snapshot)
	if err != nil {
		return "", err
	}
	parent, parentErr := b.repo.ReadCommit(commit.Parents[0])
	changes, changesErr := b.repo.ChangesIn(commit)
	if err := errors.Join(parentErr, changesErr); err != nil {
		return "", err
	}
	return b.codeOf(parent, changes, commit.Message)
}

// carryBeads writes the bead files that go with a change to its branch, and returns their paths: its own, which the
// upstream may lack, those that the implementer wrote, and in a revision those that the branch has already.
func (b *Base) carryBeads(ctx context.Context, c Change, tip Tip) (paths []string, err error) {
	var changes []gitstore.Change
	if tip.Target.Revises {
		if _, changes, err = b.branchChanges(ctx, tip.Target.Head, tip.Onto); err != nil {
			return nil, err
		}
	}
	for _, id := range tip.Target.carried {
		entry, err := b.repo.Lookup(tip.Target.base, id.Path())
		if err != nil {
			return nil, err
		}
		changes = append(changes, gitstore.Change{Path: id.Path(), New: entry})
	}
	if c.Snapshot != "" {
		commit, err := b.repo.ReadCommit(c.Snapshot)
		if err != nil {
			return nil, err
		}
		written, err := b.repo.ChangesIn(commit)
		if err != nil {
			return nil, err
		}
		changes = append(changes, written...)
	}
	for _, change := range changes {
		if _, isBead := bead.IDAt(change.Path); !isBead || change.New.ID == "" {
			continue
		}
		if err := b.addLines(filepath.Join(c.Checks.Workspace.Root, change.Path), change.New.ID); err != nil {
			return nil, err
		}
		paths = append(paths, change.Path)
	}
	return paths, nil
}

func (b *Base) addLines(name string, blob gitstore.OID) error {
	lines, err := b.repo.ReadObject(blob)
	if err != nil {
		return err
	}
	file, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return gitstore.ReplaceFile(name, bead.Union(file, lines))
}

// carryPending writes a bead's pending lines into its file in a worktree, so that what people said of it lands with it.
func (b *Base) carryPending(root string, id bead.ID) error {
	pending, err := bead.ReadPending(b.repo)
	if err != nil || !pending.Has(id) {
		return err
	}
	name := filepath.Join(root, id.Path())
	file, _ := os.ReadFile(name) // a bead without one is reported when it is closed
	if file, err = pending.Over(id, file); err != nil {
		return err
	}
	return gitstore.ReplaceFile(name, file)
}
