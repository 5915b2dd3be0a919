package refs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// clone is a repository with an offline ledger, whose refs a test writes as another release would.
type clone struct {
	*testing.T
	repo   *gitstore.Repo
	ledger *refs.Ledger
}

func newClone(t *testing.T) clone {
	root := gittest.NewRepo(t)
	gittest.Git(t, root, "remote", "add", "origin", "../absent.git")
	repo, err := gitstore.Open(t.Context(), root)
	require.NoError(t, err)
	t.Cleanup(func() { _ = repo.Close() })
	ledger, err := refs.Open(t.Context(), repo, true)
	require.NoError(t, err)
	return clone{t, repo, ledger}
}

func (c clone) git(args ...string) string { return gittest.Git(c, c.repo.Root, args...) }

func (c clone) store(ref, message string, files map[string][]byte) {
	tree, err := c.repo.WriteFiles(files)
	require.NoError(c, err)
	c.git("update-ref", ref, c.git("commit-tree", string(tree), "-m", "Subject", "-m", message))
}

func (c clone) archiveAll() {
	plan, err := c.ledger.PlanFolding(func(bead.ID) bool { return true }, 0, time.Now())
	require.NoError(c, err)
	require.NoError(c, plan.Apply(c.Context(), func(int, int) {}))
}

func TestTheArchiveKeepsResultsAndLandingsWhole(t *testing.T) {
	c := newClone(t)
	c.store("refs/ddx/claims/a", `{"version":1,"landed":{"key":"l","commit":"c","branch":"main"}}`, nil)
	const result = `{"version":1,"bead_id":"a","attempt_id":"1","new":"x-result","review":{"findings":[{"new":"x-review"}]}}`
	c.store("refs/ddx/attempts/a/1", "Evidence", map[string][]byte{"result.json": []byte(result)})
	c.archiveAll()
	require.NoError(t, c.ledger.Record(refs.Result{BeadID: "a", AttemptID: "2", StartedAt: time.Now()}, nil, ""))
	c.archiveAll()
	assert.Contains(t, c.git("grep", "-h", ".", "refs/ddx/archive"), result)

	claim, err := c.ledger.Claim("a")
	require.NoError(t, err)
	assert.Equal(t, &life.Landing{Key: "l", Commit: "c", Branch: "main"}, claim.Landing())
}

func TestRecentResults(t *testing.T) {
	c := newClone(t)
	now := time.Now()
	record := func(id bead.ID, attempt life.AttemptID, ago, took time.Duration) {
		require.NoError(t, c.ledger.Record(refs.Result{BeadID: id, AttemptID: attempt, StartedAt: now.Add(-ago), DurationMS: took.Milliseconds()}, nil, ""))
	}
	expect := func(since time.Duration, want ...life.AttemptID) {
		t.Helper()
		results, err := c.ledger.RecentResults(now.Add(-since), func(id bead.ID) bool { return id == "open" })
		require.NoError(t, err)
		var found []life.AttemptID
		for _, r := range results {
			found = append(found, r.AttemptID)
		}
		assert.Equal(t, want, found)
	}
	record("old", "old", 90*time.Hour, 0)
	record("open", "open", 80*time.Hour, 0)
	record("retried", "first", 70*time.Hour, 0)
	record("slow", "slow", 30*time.Hour, 10*time.Hour)
	expect(24*time.Hour, "open", "slow")
	c.archiveAll()
	record("retried", "second", time.Hour, 0)
	expect(24*time.Hour, "open", "first", "slow", "second")
	expect(0, "open", "first", "second")

	// With the cache warm, an old record is not read: this one would be reported as missing.
	blob := strings.Fields(c.git("grep", "-l", `"bead_id":"old"`, "refs/ddx/archive"))[0]
	id := c.git("rev-parse", blob)
	c.repo.OnWarning = func(err error) { t.Error(err) }
	require.NoError(t, os.Remove(filepath.Join(c.repo.CommonDir, "objects", id[:2], id[2:])))
	expect(0, "open", "first", "second")
}

func TestReloadFindsANewRemote(t *testing.T) {
	c := newClone(t)
	c.git("remote", "rename", "origin", "hub")
	c.git("config", "ddx.remotePrefix", "refs/heads/claims/")
	require.NoError(t, c.repo.Reload(t.Context()))
	require.NoError(t, c.ledger.Reload(t.Context(), ""))
	assert.Equal(t, "hub", c.ledger.Remote())
	assert.Equal(t, "refs/heads/claims/", c.ledger.Prefix())

	c.git("config", "ddx.remote", "mistyped")
	require.NoError(t, c.repo.Reload(t.Context()))
	require.ErrorContains(t, c.ledger.Reload(t.Context(), ""), "mistyped")
	assert.Equal(t, "hub", c.ledger.Remote())
}
