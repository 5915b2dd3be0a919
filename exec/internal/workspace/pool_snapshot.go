package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Start is the state of a worktree when an agent is let into it.
type Start struct {
	Base gitstore.OID `json:"base"`
	// Included are the files that .worktreeinclude copied. They never enter a snapshot.
	Included []string `json:"included,omitempty"`
	// SetUp is the tree that 'setup' left. What it changed enters a snapshot only if the agent changes it again.
	SetUp gitstore.OID `json:"set_up,omitempty"`
	// Submodules fingerprints what 'setup' changed inside submodules.
	Submodules string `json:"submodules,omitempty"`
}

// Snapshot is what an agent left, committed or not.
type Snapshot struct {
	Tree gitstore.OID
	gitstore.Left
	// Nested are the repositories that the agent made in the worktree. Tree has their files.
	Nested []string
	// SubmodulePatch is what the agent changed inside submodules, which Tree cannot hold.
	SubmodulePatch string
}

// MarkSetUp notes what 'setup' has changed. It takes back the edits to tracked files, which could not be
// told from the agent's own edits to them.
func (s *Slot) MarkSetUp(ctx context.Context, start *Start) error {
	err := s.KeepingIndex(func() (err error) {
		start.SetUp, _, err = s.stage(ctx, *start, false)
		return err
	})
	if err != nil {
		return err
	}
	changes, err := s.changes(start.Base, start.SetUp)
	if err != nil {
		return err
	}
	patch, err := s.SubmoduleEdits(ctx)
	start.Submodules = queue.Fingerprint(patch)
	if err != nil || !slices.ContainsFunc(changes, func(c gitstore.Change) bool { return c.Old.ID != "" }) {
		return err
	}
	return s.Reset(ctx, start.Base)
}

// Snapshot stores the worktree's files as a tree.
func (s *Slot) Snapshot(ctx context.Context, start Start) (snapshot Snapshot, err error) {
	if err := s.Repair(); err != nil {
		return Snapshot{}, err
	}
	snapshot.Left = s.Left()
	err = s.KeepingIndex(func() (err error) {
		if snapshot.Tree, snapshot.Nested, err = s.stage(ctx, start, true); err != nil {
			return err
		}
		// An agent can leave .gitmodules in a state that git refuses, which must not cost it its work.
		if patch, _ := s.SubmoduleEdits(ctx); queue.Fingerprint(patch) != start.Submodules {
			snapshot.SubmodulePatch = patch
		}
		return nil
	})
	return snapshot, err
}

// stage stages all that belongs in a snapshot. With flatten, nested repositories become plain
// folders, because git would keep only a pointer to each and lose its files.
func (s *Slot) stage(ctx context.Context, start Start, flatten bool) (tree gitstore.OID, flattened []string, err error) {
	for {
		var nested []string
		if err = s.StageAll(ctx); err != nil {
			nested, _ = s.UntrackedRepositories(ctx) // git refuses one that has no commit
		} else if tree, err = s.prune(ctx, start); err == nil {
			nested, err = s.undeclared(ctx, start.Base, tree)
		}
		if !flatten || len(nested) == 0 || slices.Contains(flattened, nested[0]) {
			return tree, flattened, err
		}
		for _, dir := range nested {
			if err := os.RemoveAll(filepath.Join(s.Root, dir, ".git")); err != nil {
				return "", nil, err
			}
		}
		if err := s.Unstage(ctx, start.Base, nested); err != nil {
			return "", nil, err
		}
		flattened = append(flattened, nested...)
	}
}

// prune unstages what is not the agent's work, and returns the tree that is left.
func (s *Slot) prune(ctx context.Context, start Start) (gitstore.OID, error) {
	tree, err := s.IndexTree(ctx)
	if err != nil {
		return tree, err
	}
	foreign := map[gitstore.Change]bool{}
	if start.SetUp != "" {
		bySetup, err := s.changes(start.Base, start.SetUp)
		if err != nil {
			return "", err
		}
		for _, change := range bySetup {
			foreign[change] = true
		}
	}
	changes, err := s.changes(start.Base, tree)
	if err != nil {
		return "", err
	}
	links, err := s.linksToIgnoredFolders(ctx, tree, changes)
	if err != nil {
		return "", err
	}
	included := slices.Sorted(slices.Values(slices.Concat(start.Included, links)))
	changes = slices.DeleteFunc(changes, func(c gitstore.Change) bool {
		_, copied := slices.BinarySearch(included, c.Path)
		return !copied && !foreign[c]
	})
	if len(changes) == 0 {
		return tree, nil
	}
	if err := s.Unstage(ctx, start.Base, paths(changes)); err != nil {
		return "", err
	}
	return s.IndexTree(ctx)
}

// linksToIgnoredFolders lists the new links that stand where a folder would be ignored, as one named
// node_modules does. To git a link is a file, so a pattern that ends in a slash misses it.
func (s *Slot) linksToIgnoredFolders(
	ctx context.Context, tree gitstore.OID, changes []gitstore.Change,
) ([]string, error) {
	var asked []string
	for _, c := range changes {
		if c.New.Mode == gitstore.ModeSymlink && c.Old.ID == "" {
			asked = append(asked, c.Path, c.Path+"/")
		}
	}
	ignored, err := s.repo.IgnoredIn(ctx, tree, asked)
	var links []string
	for _, name := range ignored {
		// One that is ignored as a file too was added by force.
		if link, asFolder := strings.CutSuffix(name, "/"); asFolder && !slices.Contains(ignored, link) {
			links = append(links, link)
		}
	}
	return links, err
}

// undeclared lists the repositories added in tree that .gitmodules does not name.
func (s *Slot) undeclared(ctx context.Context, base, tree gitstore.OID) ([]string, error) {
	changes, err := s.changes(base, tree)
	added := paths(slices.DeleteFunc(changes, func(c gitstore.Change) bool {
		return c.New.Mode != gitstore.ModeSubmodule || c.Old.Mode == gitstore.ModeSubmodule
	}))
	if len(added) == 0 {
		return nil, err
	}
	declared := s.Submodules(ctx)
	return slices.DeleteFunc(added, func(path string) bool { return slices.Contains(declared, path) }), err
}

func (s *Slot) changes(base, tree gitstore.OID) ([]gitstore.Change, error) {
	commit, err := s.repo.ReadCommit(base)
	if err != nil {
		return nil, err
	}
	return s.repo.Changes(commit.Tree, tree)
}

func paths(changes []gitstore.Change) []string {
	names := make([]string, len(changes))
	for i, change := range changes {
		names[i] = change.Path
	}
	return names
}
