package attempt

import (
	"fmt"
	"path"
	"slices"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
)

// maxReservedFolders is how many folders a result may have reserved before it takes the whole project.
const maxReservedFolders = 50

// passedOnOlderCode reports whether the attempt takes up a result that passed the checks before others landed.
func (a *Attempt) passedOnOlderCode() bool {
	if !a.plan.OnlyLands() {
		return false
	}
	repo := a.runner.Project.Repo
	snapshot, err := repo.ReadCommit(a.kept.Commit)
	if err != nil {
		return false
	}
	then, thenErr := gate.CodeOf(repo, snapshot.Parents[0])
	now, nowErr := gate.CodeOf(repo, a.tip.Onto)
	return thenErr == nil && nowErr == nil && then != now
}

// asConflict turns a failed check, of a result that had passed, into a conflict with what has landed
// since. No file shows where they clash, so its folders are reserved and, the second time, everything.
func (a *Attempt) asConflict(err error) error {
	failed := run.FailureIn(err)
	if a.kept == nil || failed == nil || failed.Status != refs.CheckFailed || failed.Fault != "" ||
		failed.RedBase != nil {
		return err
	}
	changes, err := change.ChangesIn(a.runner.Project.Repo, a.kept.Commit)
	if err != nil {
		return err
	}
	var folders []string
	for _, c := range changes {
		if _, isBead := bead.IDAt(c.Path); !isBead {
			folders = append(folders, path.Dir(c.Path)+"/")
		}
	}
	folders = slices.Compact(slices.Sorted(slices.Values(folders)))
	if a.plan.Claim.Retry.Conflicts > 0 || len(folders) == 0 || len(folders) > maxReservedFolders {
		folders = []string{land.Everything}
	}
	return &run.Failure{
		Status: refs.LandConflict, Collides: folders,
		Cause:  fmt.Errorf("it passed alone, but not with what landed meanwhile: %w", failed.Cause),
		Output: "Adapt it to today's code; `git log` shows what is new.\n\n" + failed.Output,
	}
}
