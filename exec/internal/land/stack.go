package land

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// stacker puts patches on trees. Every clone gets the same trees from the same patches, so none has
// to wait for another's commits. It remembers what the last round asked.
type stacker struct {
	repo       *gitstore.Repo
	last, this map[stackKey]gitstore.OID
}

type stackKey struct{ tree, patch gitstore.OID }

func (s *stacker) nextRound() { s.last, s.this = s.this, map[stackKey]gitstore.OID{} }

// stack returns a tree with a patch on it, or "" if that cannot be done here. The patch's owner finds
// out why when it rebuilds the change in a worktree.
func (s *stacker) stack(ctx context.Context, tree, patchID gitstore.OID) gitstore.OID {
	key := stackKey{tree, patchID}
	if result, known := s.this[key]; known {
		return result
	}
	result, known := s.last[key]
	if !known {
		var err error
		if result, err = s.apply(context.WithoutCancel(ctx), tree, patchID); err != nil {
			result = ""
		}
	}
	s.this[key] = result
	return result
}

func (s *stacker) apply(ctx context.Context, tree, patchID gitstore.OID) (gitstore.OID, error) {
	p, err := readPatch(s.repo, patchID)
	if err != nil {
		return "", err
	}
	return s.applyChanges(ctx, tree, p.changes)
}

func (s *stacker) applyChanges(ctx context.Context, tree gitstore.OID, changes []gitstore.Change) (gitstore.OID, error) {
	files := map[string]gitstore.Entry{}
	before := map[string]gitstore.Entry{}
	needsMerge := false
	lookup := s.repo.Finder(tree)
	for _, c := range changes {
		now, err := lookup(c.Path)
		if now.Mode == gitstore.ModeTree { // EditTree finds out whether the folder goes
			now = gitstore.Entry{}
		}
		files[c.Path], before[c.Path] = c.New, c.Old
		_, isBead := bead.IDAt(c.Path)
		switch {
		case err != nil || now == c.Old || now == c.New:
		case isBead && now.ID != "" && c.New.ID != "":
			before[c.Path] = now
			files[c.Path], err = s.addLines(now, c)
		default:
			needsMerge = true
		}
		if err != nil {
			return "", err
		}
	}
	theirs, err := s.repo.EditTree(tree, files)
	if err != nil || !needsMerge {
		return theirs, err
	}
	base, err := s.repo.EditTree(tree, before)
	if err != nil {
		return "", err
	}
	return s.repo.MergeTrees(ctx, base, tree, theirs)
}

// addLines appends to a bead's file the lines that a change added to it.
func (s *stacker) addLines(now gitstore.Entry, c gitstore.Change) (gitstore.Entry, error) {
	current, currentErr := s.repo.ReadObject(now.ID)
	changed, changedErr := s.repo.ReadObject(c.New.ID)
	old, oldErr := s.repo.ReadObject(cmp.Or(c.Old.ID, now.ID))
	if err := cmp.Or(currentErr, changedErr, oldErr); err != nil {
		return now, err
	}
	known := map[string]bool{}
	for line := range bytes.Lines(slices.Concat(old, []byte("\n"), current)) {
		known[string(bytes.TrimSpace(line))] = true
	}
	merged := slices.Clone(current)
	for line := range bytes.Lines(changed) {
		if known[string(bytes.TrimSpace(line))] {
			continue
		}
		if !bytes.HasSuffix(merged, []byte("\n")) {
			merged = append(merged, '\n')
		}
		merged = append(merged, line...)
	}
	id, err := s.repo.WriteObject(gitstore.KindBlob, merged)
	return gitstore.Entry{Mode: now.Mode, ID: id}, err
}
