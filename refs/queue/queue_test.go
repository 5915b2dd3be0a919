package queue

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
	"github.com/git-ddx/git-ddx/refs"
)

// fixture is a real repository with its queue.
type fixture struct {
	testing.TB
	*Queue
}

// newFixture commits a bead for each ID.
func newFixture(t testing.TB, ids ...bead.ID) fixture {
	f := openFixture(t, gittest.NewRepo(t))
	f.write(".ddx/.gitattributes", "beads/*.jsonl merge=union text eol=lf\n")
	for _, id := range ids {
		require.NoError(t, f.Create(t.Context(), bead.Draft{ID: id, Title: string(id)}))
	}
	f.commit("Add beads")
	return f
}

func openFixture(t testing.TB, root string) fixture {
	repo, err := gitstore.Open(t.Context(), root)
	require.NoError(t, err)
	t.Cleanup(func() { _ = repo.Close() })
	ledger, err := refs.Open(t.Context(), repo, true)
	require.NoError(t, err)
	return fixture{t, New(repo, ledger)}
}

func (f fixture) git(args ...string) string {
	f.Helper()
	return gittest.Git(f, f.repo.Root, args...)
}

func (f fixture) write(name, content string) {
	f.Helper()
	require.NoError(f, gitstore.ReplaceFile(filepath.Join(f.repo.Root, name), []byte(content)))
}

// commit commits everything, with a new file so that the commit can be reverted.
func (f fixture) commit(message string) string {
	f.Helper()
	f.write(string(refs.NewAttemptID()), message)
	f.git("add", "--all")
	f.git("commit", "--quiet", "--message", message)
	return f.git("rev-parse", "HEAD")
}

func (f fixture) look() *View {
	f.Helper()
	v, err := f.View()
	require.NoError(f, err)
	return v
}

func (f fixture) item(id bead.ID) *Item {
	f.Helper()
	item, err := f.look().Item(id)
	require.NoError(f, err)
	return item
}

// requireStates checks every bead, in order: with what this process remembers, with the cache on
// disk, and with nothing.
func (f fixture) requireStates(want ...State) {
	f.Helper()
	for _, source := range []string{"memory", "cache", "nothing"} {
		q := f.Queue
		if source != "memory" {
			q = New(f.repo, f.ledger)
		}
		if source == "nothing" {
			require.NoError(f, os.RemoveAll(f.repo.StatePath("cache")))
		}
		v, err := q.View()
		require.NoError(f, err)
		items, err := v.Items()
		require.NoError(f, err)
		var got []State
		for _, item := range items {
			got = append(got, item.State)
			require.Equal(f, item.State, f.item(item.ID).State, "%s alone", item.ID)
		}
		require.Equal(f, want, got, "from %s", source)
	}
}
