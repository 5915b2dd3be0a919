package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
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
	return writeRedBase(ctx, repo, branch, red, true)
}

func writeRedBase(
	ctx context.Context, repo *gitstore.Repo, branch string, red run.RedBase, adds bool,
) (news bool, err error) {
	unlock, err := repo.Lock(ctx, "red-base")
	if err != nil {
		return false, err
	}
	defer unlock()
	known := ReadRedBase(repo, branch)
	if known != nil {
		red.Commit = known.Commit
	}
	if known != nil && adds {
		news = len(known.Paths) > 0 && (len(red.Paths) == 0 || !config.CoversAny(known.Paths, red.Paths))
		if len(known.Paths) == 0 || len(red.Paths) == 0 {
			red.Paths = nil
		} else {
			red.Paths = union(known.Paths, red.Paths)
		}
	}
	data, err := json.Marshal(red)
	if err != nil {
		return false, err
	}
	return news || known == nil, gitstore.ReplaceFile(redBaseFile(repo, branch), data)
}

// ReplaceRedBase is [ReportRedBase] after a test of the whole branch, which shows all that still fails.
func ReplaceRedBase(ctx context.Context, repo *gitstore.Repo, branch string, red run.RedBase) error {
	_, err := writeRedBase(ctx, repo, branch, red, false)
	return err
}

// ClearRedBase records that a branch passes.
func ClearRedBase(repo *gitstore.Repo, branch string) error {
	return os.RemoveAll(redBaseFile(repo, branch))
}

// ErrRedBase matches the errors of [ExplainRedBase].
var ErrRedBase = errors.New("fails without any change")

// ExplainRedBase is the error of a run that a failing base holds up.
func ExplainRedBase(branch string, red run.RedBase) *run.Failure {
	const next = "run 'git ddx check' to see it; mend the branch, or write a bead that does"
	cause := fmt.Errorf("'%s' %w, so no agent is paid: %s", branch, ErrRedBase, red.Cause)
	switch paths := strings.Join(red.Paths, ", "); {
	case paths != "":
		cause = fmt.Errorf("'%s' %w, so changes to %s wait: %s", branch, ErrRedBase, paths, red.Cause)
	case red.Setup:
		cause = fmt.Errorf("%s; it %w to '%s'", red.Cause, ErrRedBase, branch)
		return run.ExternalFailure(refs.FaultSetup,
			hint.With(cause, "%s. 'git ddx try BEAD' gives an older one an agent", next))
	}
	f := run.ExternalFailure(refs.FaultBase, hint.With(cause, next))
	f.Status = refs.CheckFailed
	return f
}

// Touches reports whether two commits differ in the files that a failing base holds up, or may do so.
func Touches(repo *gitstore.Repo, red run.RedBase, from, to gitstore.OID) bool {
	files, err := changedFiles(repo, from, to)
	return err != nil || len(files) > 0 && config.Command{Paths: red.Paths}.Concerns(files)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
