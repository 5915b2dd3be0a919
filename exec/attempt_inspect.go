package exec

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/pool"
	"github.com/git-ddx/git-ddx/exec/internal/validate"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs"
)

// validate refuses what must never land. What passes is checkpointed, so that no crash from here on
// makes an agent do it again.
func (a *attempt) validate(ctx context.Context) error {
	problems := a.misdeeds
	if a.finished != nil {
		found, err := a.problemsIn(a.finished.Commit, slices.Contains(a.bead.Labels, validate.EditsDDx))
		if problems = append(problems, found...); err != nil {
			return err
		}
	}
	switch {
	case len(problems) > 0:
		return failed(refs.ValidationFailed, strings.Join(problems[1:], "\n"), "%s", problems[0])
	case a.finished == nil:
		return nil
	}
	return a.lease.Checkpoint(ctx, *a.finished)
}

func (w *worker) problemsIn(commit gitstore.OID, mayEditDDx bool) ([]string, error) {
	changes, err := changesIn(w.Repo, commit)
	if err != nil {
		return nil, err
	}
	return validate.Problems(w.Repo, changes, validate.Rules{MayEditDDx: mayEditDDx, Leaks: w.masker.Leaks})
}

// changesIn lists what a commit changes from its first parent. The empty commit changes nothing.
func changesIn(repo *gitstore.Repo, id gitstore.OID) ([]gitstore.Change, error) {
	if id == "" {
		return nil, nil
	}
	commit, err := repo.ReadCommit(id)
	if err != nil {
		return nil, err
	}
	return repo.ChangesIn(commit)
}

// inspect finds what the implementer did wrong that its snapshot alone does not show. stash is what
// the user's latest stash was before the implementer ran.
func (a *attempt) inspect(ctx context.Context, snapshot pool.Snapshot, stash gitstore.OID) (misdeeds []string, err error) {
	changes, err := changesIn(a.Repo, a.journal.Result.ResultRev)
	if err != nil {
		return nil, err
	}
	for _, dir := range snapshot.Nested {
		misdeeds = append(misdeeds, dir+" is a nested git repository")
	}
	for _, change := range changes {
		if change.New.Mode == gitstore.ModeSubmodule && !a.slot.SubmodulePublished(ctx, change.Path) {
			misdeeds = append(misdeeds, change.Path+" is a submodule at a commit that its remote does not have")
		}
	}
	if snapshot.SubmodulePatch != "" {
		misdeeds = append(misdeeds, "files in a submodule were edited, and cannot land from here; the attempt's diff keeps them")
	}
	if took, err := a.restoreStash(ctx, stash, changes); err != nil {
		return nil, err
	} else if took {
		misdeeds = append(misdeeds, "the change holds the user's own stash, which has been put back; do not use 'git stash'")
	}
	return misdeeds, nil
}

// restoreStash puts the user's stash back if the implementer popped it. All worktrees share one
// stash, so "stash, test, pop" with nothing to stash does that.
func (a *attempt) restoreStash(ctx context.Context, stash gitstore.OID, changes []gitstore.Change) (took bool, err error) {
	if now, err := a.Repo.Ref(gitstore.StashRef); err != nil || stash == "" || now == stash {
		return false, err
	}
	stashed, err := changesIn(a.Repo, stash)
	if err != nil || !slices.ContainsFunc(stashed, func(s gitstore.Change) bool {
		return slices.ContainsFunc(changes, func(c gitstore.Change) bool { return c.Path == s.Path })
	}) {
		return false, err
	}
	return a.Repo.RestoreStash(ctx, stash)
}

// newlyIgnored lists the ignored files and folders that were written during the attempt. The checks
// can see them, but they will not land, and only the reviewer can tell a cache from a source file.
func (a *attempt) newlyIgnored(ctx context.Context, since time.Time) ([]string, error) {
	ignored, err := a.slot.Ignored(ctx)
	return slices.DeleteFunc(ignored, func(name string) bool {
		info, err := os.Lstat(filepath.Join(a.slot.Root, name))
		return err != nil || info.ModTime().Before(since) || slices.Contains(a.journal.Start.Included, name)
	}), err
}
