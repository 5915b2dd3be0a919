package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func redBaseFile(repo *gitstore.Repo, branch string) string {
	return repo.StatePath("red-base", queue.Fingerprint(branch))
}

// ReadRedBase returns where a branch was first found to fail, and the latest cause. It is nil if the branch has passed since.
func ReadRedBase(repo *gitstore.Repo, branch string) (red *run.RedBase) {
	data, _ := os.ReadFile(redBaseFile(repo, branch))
	if json.Unmarshal(data, &red) != nil {
		return nil
	}
	return red
}

// ReportRedBase records that a branch fails, and says whether that is news to this clone.
func ReportRedBase(ctx context.Context, repo *gitstore.Repo, branch string, red run.RedBase) (news bool, err error) {
	unlock, err := repo.Lock(ctx, "red-base")
	if err != nil {
		return false, err
	}
	defer unlock()
	known := ReadRedBase(repo, branch)
	if known != nil {
		red.Commit = known.Commit
	}
	data, err := json.Marshal(red)
	if err != nil {
		return false, err
	}
	return known == nil, gitstore.ReplaceFile(redBaseFile(repo, branch), data)
}

// ClearRedBase records that a branch passes.
func ClearRedBase(repo *gitstore.Repo, branch string) error {
	return os.RemoveAll(redBaseFile(repo, branch))
}

// ErrRedBase matches the errors of [Explain].
var ErrRedBase = errors.New("fails without any change")

// ExplainRedBase is the error of a run that a failing base holds up.
func ExplainRedBase(branch, cause string) *run.Failure {
	f := run.ExternalFailure(refs.FaultBase, hint.With(fmt.Errorf("'%s' %w, so no agent is paid: %s", branch, ErrRedBase, cause),
		"run 'git ddx check' to see it; mend the branch, or write a bead that does"))
	f.Status = refs.CheckFailed
	return f
}
