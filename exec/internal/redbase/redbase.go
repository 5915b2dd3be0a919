// Package redbase remembers, for a clone, that a check or a commit hook fails on a branch as it stands.
package redbase

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/git-ddx/git-ddx/exec/internal/failure"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func file(repo *gitstore.Repo, branch string) string {
	return repo.StatePath("red-base", queue.Fingerprint(branch))
}

// Read returns where a branch was first found to fail, and the latest cause. It is nil if the branch has passed since.
func Read(repo *gitstore.Repo, branch string) (red *failure.RedBase) {
	data, _ := os.ReadFile(file(repo, branch))
	if json.Unmarshal(data, &red) != nil {
		return nil
	}
	return red
}

// Report records that a branch fails, and says whether that is news to this clone.
func Report(ctx context.Context, repo *gitstore.Repo, branch string, red failure.RedBase) (news bool, err error) {
	unlock, err := repo.Lock(ctx, "red-base")
	if err != nil {
		return false, err
	}
	defer unlock()
	known := Read(repo, branch)
	if known != nil {
		red.Commit = known.Commit
	}
	data, err := json.Marshal(red)
	if err != nil {
		return false, err
	}
	return known == nil, gitstore.ReplaceFile(file(repo, branch), data)
}

// Clear records that a branch passes.
func Clear(repo *gitstore.Repo, branch string) error { return os.RemoveAll(file(repo, branch)) }

// ErrFails matches the errors of [Explain].
var ErrFails = errors.New("fails without any change")

// Explain is the error of a run that a failing base holds up.
func Explain(branch, cause string) *failure.Failure {
	f := failure.External(refs.FaultBase, hint.With(fmt.Errorf("'%s' %w, so no agent is paid: %s", branch, ErrFails, cause),
		"run 'git ddx check' to see it; mend the branch, or write a bead that does"))
	f.Status = refs.CheckFailed
	return f
}
