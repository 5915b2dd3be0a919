package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
)

// Violations lists the reasons to refuse an implementer's result that its changes alone do not show.
func (w *Workspace) Violations(ctx context.Context, snapshot Snapshot, changes []gitstore.Change) (violations []string, err error) {
	for _, dir := range snapshot.Nested {
		violations = append(violations, dir+" is a nested git repository")
	}
	unpublished := slices.Clone(snapshot.Unpublished)
	for _, change := range changes {
		if change.New.Mode == gitstore.ModeSubmodule && !w.SubmodulePublished(ctx, change.Path) {
			unpublished = append(unpublished, change.Path)
		}
		if change.New.Mode != gitstore.ModeSymlink {
			continue
		}
		target, err := w.repo.ReadObject(change.New.ID)
		if err != nil {
			return nil, err
		}
		if to := string(target) + "/"; strings.HasPrefix(to, w.Root+"/") || strings.HasPrefix(to, w.repo.Root+"/") {
			violations = append(violations,
				change.Path+" is a link to a path that no other clone has; make it relative")
		}
	}
	for _, path := range unpublished {
		violations = append(violations, path+" is a submodule at a commit that its remote does not have")
	}
	if snapshot.SubmodulePatch != "" {
		violations = append(violations, "files in a submodule were edited, and cannot land from here; the attempt's diff keeps them")
	}
	return violations, nil
}

// NewlyIgnored lists the ignored files and folders that were written since a time. They will not
// land, and the checks do not see them.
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
