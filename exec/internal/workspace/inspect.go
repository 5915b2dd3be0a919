package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
)

// Violations lists the reasons to refuse an implementer's result that its changes alone do not show.
func (w *Workspace) Violations(ctx context.Context, snapshot Snapshot, changes []gitstore.Change) (violations []string, err error) {
	for _, dir := range snapshot.Nested {
		violations = append(violations, dir+" is a nested git repository")
	}
	for _, change := range changes {
		if change.New.Mode == gitstore.ModeSubmodule && !w.SubmodulePublished(ctx, change.Path) {
			violations = append(violations, change.Path+" is a submodule at a commit that its remote does not have")
		}
	}
	if snapshot.SubmodulePatch != "" {
		violations = append(violations, "files in a submodule were edited, and cannot land from here; the attempt's diff keeps them")
	}
	took, err := w.restoreStash(ctx, changes)
	if took {
		violations = append(violations, "the change holds the user's own stash, which has been put back; do not use 'git stash'")
	}
	return violations, err
}

// restoreStash puts the user's stash back if the implementer popped it.
func (w *Workspace) restoreStash(ctx context.Context, changes []gitstore.Change) (took bool, err error) {
	if now, err := w.repo.Ref(gitstore.StashRef); err != nil || w.stash == "" || now == w.stash {
		return false, err
	}
	commit, err := w.repo.ReadCommit(w.stash)
	if err != nil {
		return false, err
	}
	stashed, err := w.repo.ChangesIn(commit)
	if err != nil || !slices.ContainsFunc(stashed, func(s gitstore.Change) bool {
		return slices.ContainsFunc(changes, func(c gitstore.Change) bool { return c.Path == s.Path })
	}) {
		return false, err
	}
	return w.repo.RestoreStash(ctx, w.stash)
}

// NewlyIgnored lists the ignored files and folders that were written since a time. The checks can
// see them, but they will not land, and only the reviewer can tell a cache from a source file.
func (w *Workspace) NewlyIgnored(ctx context.Context, start Start, since time.Time) ([]string, error) {
	ignored, err := w.Ignored(ctx)
	return slices.DeleteFunc(ignored, func(name string) bool {
		info, err := os.Lstat(filepath.Join(w.Root, name))
		return err != nil || info.ModTime().Before(since) || slices.Contains(start.Included, name)
	}), err
}

// Edited lists the tracked files that a reviewer has made differ from a commit.
func (w *Workspace) Edited(ctx context.Context, commit gitstore.OID) ([]string, error) {
	if err := w.Repair(); err != nil {
		return nil, err
	}
	return w.Modified(ctx, commit)
}
