package setup

import (
	"context"
	"fmt"
	"os"

	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// Removal says what [Deinit] may remove.
type Removal struct {
	// UserFile is as for config.Load.
	UserFile string
	// Refs removes this clone's claims, evidence and kept results too.
	Refs bool
	// Force removes worktrees even if they hold work that was never saved.
	Force bool
}

// Removed is what [Deinit] did.
type Removed struct {
	Worktrees, Settings []string
	// Refs counts those that were deleted or, without Removal.Refs, those that stay.
	Refs int
}

// Deinit removes what git-ddx keeps in a clone outside its tracked files, other than hooks. It
// works after .ddx/ has been deleted, never uses the network, and refuses while git-ddx is running.
func Deinit(ctx context.Context, repo *gitstore.Repo, what Removal) (done Removed, err error) {
	if err := repo.Idle(); err != nil {
		return done, hint.With(err, "stop it, or wait for it to finish")
	}
	cfg, err := config.Load(repo.Root, what.UserFile)
	if err != nil {
		return done, err
	}
	if done.Worktrees, err = removeWorktrees(workspace.OpenPool(repo, cfg.Worktrees), what.Force); err != nil {
		return done, err
	}
	var deletions []gitstore.RefChange
	for _, namespace := range []string{refs.Namespace, refs.TrackingNamespace} {
		found, err := repo.Refs(namespace)
		if err != nil {
			return done, err
		}
		for name, id := range found {
			deletions = append(deletions, gitstore.RefChange{Name: namespace + name, Old: id})
		}
	}
	done.Refs = len(deletions)
	if what.Refs && done.Refs > 0 {
		if err := repo.SwapRefs(deletions); err != nil {
			return done, err
		}
	}
	if done.Settings, err = repo.Unconfigure(ctx, "ddx"); err != nil {
		return done, err
	}
	return done, os.RemoveAll(repo.StatePath())
}

func removeWorktrees(worktrees *workspace.Pool, force bool) ([]string, error) {
	err := worktrees.Abandoned(func(slot *workspace.Slot) error {
		if force {
			return slot.ClearJournal()
		}
		return hint.With(fmt.Errorf("%s holds the work of an attempt that died", slot.Root),
			"run 'git ddx doctor --fix' to save it on a ref, or 'git ddx deinit --force' to discard it")
	})
	if err != nil {
		return nil, err
	}
	return worktrees.Remove()
}
