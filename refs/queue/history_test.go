package queue

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
)

// land commits what the loop would: the closing line and the trailers.
func (f fixture) land(id bead.ID) string {
	f.Helper()
	attempt := refs.NewAttemptID()
	require.NoError(f, f.dir.Edit(f.Context(), func(b *bead.Batch) error {
		return b.Change(id, bead.Closing(time.Now(), "landed", string(attempt)))
	}))
	return f.commit("Do " + string(id) + "\n\n" + Trailers(id, attempt))
}

// mention commits what a person would: the trailer alone.
func (f fixture) mention(id bead.ID) string {
	f.Helper()
	return f.commit("Do " + string(id) + "\n\n" + Trailers(id, ""))
}

// eachClosing runs a story for both ways in which a commit closes a bead.
func eachClosing(t *testing.T, story func(f fixture, closeBead func(bead.ID) string)) {
	for name, closing := range map[string]func(fixture, bead.ID) string{"landed": fixture.land, "mentioned": fixture.mention} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "a-1", "a-2")
			story(f, func(id bead.ID) string { return closing(f, id) })
		})
	}
}

func TestCloses(t *testing.T) {
	for message, want := range map[string][]bead.ID{
		"Fix\n\nCloses: a-1":                    {"a-1"},
		"Fix\r\n\r\n    closes: `a-1`.\r\n":     {"a-1"},
		"Closes: a-1, a-2 and a-3":              {"a-1", "a-2", "a-3"},
		"Closes: a-1 but not a-2":               {"a-1"},
		"This closes: a-1":                      nil,
		Defuse("Title\nCloses: a-1\n") + "\nok": nil,
	} {
		assert.Equal(t, want, Closes(message), message)
	}
}

func TestClosesInAHostsSquashMerge(t *testing.T) {
	const (
		done     = "* Do it\n\nCloses: a-1\n\n"
		reverted = "* Revert \"Do it\"\n\nThis reverts commit 1234567.\n\n"
		restored = "* Reapply \"Do it\"\n\nThis reverts commit 7654321.\n\n"
	)
	assert.Empty(t, Closes("Topic (#1)\n\n"+done+reverted))
	assert.Equal(t, []bead.ID{"a-1"}, Closes("Topic (#1)\n\n"+done+reverted+restored))
	assert.Equal(t, []bead.ID{"a-1"}, Closes("Topic (#1)\n\n"+done+reverted+done))
	assert.Equal(t, []bead.ID{"a-1"}, Closes("Revert \"Break it\"\n\nThis reverts commit 1234567.\n\nCloses: a-1"))
}

func TestRevertsOfReverts(t *testing.T) {
	eachClosing(t, func(f fixture, closeBead func(bead.ID) string) {
		closeBead("a-1")
		for _, want := range []State{Closed, Ready, Closed, Ready} {
			f.requireStates(want, Ready)
			f.git("revert", "--no-edit", "HEAD")
		}
	})
}

func TestRevertAfterLaterEdits(t *testing.T) {
	eachClosing(t, func(f fixture, closeBead func(bead.ID) string) {
		commit := closeBead("a-1")
		require.NoError(f, f.Comment(f.Context(), "a-1", "this broke the build"))
		f.commit("Comment")
		f.git("revert", "--no-edit", commit)
		f.requireStates(Ready, Ready)
		closeBead("a-1")
		f.requireStates(Closed, Ready)
	})
}

func TestSquashMerge(t *testing.T) {
	eachClosing(t, func(f fixture, closeBead func(bead.ID) string) {
		f.git("switch", "--create", "topic")
		closeBead("a-1")
		closeBead("a-2")
		f.requireStates(Closed, Closed)
		f.git("switch", "main")
		f.requireStates(Ready, Ready)
		f.git("merge", "--squash", "topic")
		f.git("commit", "--no-edit")
		f.requireStates(Closed, Closed)
		f.git("revert", "--no-edit", "HEAD")
		f.requireStates(Ready, Ready)
	})
}

func TestSquashMergeOfWorkThatWasReverted(t *testing.T) {
	eachClosing(t, func(f fixture, closeBead func(bead.ID) string) {
		f.git("switch", "--create", "topic")
		reverted := closeBead("a-1")
		closeBead("a-2")
		f.git("revert", "--no-edit", reverted)
		f.git("switch", "main")
		f.git("merge", "--squash", "topic")
		f.git("commit", "--no-edit")
		f.requireStates(Ready, Closed)
	})
}

func TestRevertOfAMerge(t *testing.T) {
	eachClosing(t, func(f fixture, closeBead func(bead.ID) string) {
		f.git("switch", "--create", "topic")
		closeBead("a-1")
		f.git("switch", "main")
		closeBead("a-2")
		f.git("merge", "--no-edit", "topic")
		f.requireStates(Closed, Closed)
		f.git("revert", "--no-edit", "--mainline=1", "HEAD")
		f.requireStates(Ready, Closed)
		f.git("revert", "--no-edit", "HEAD")
		f.requireStates(Closed, Closed)
	})
}

func TestRebaseKeepsRevertsAndReopenings(t *testing.T) {
	eachClosing(t, func(f fixture, closeBead func(bead.ID) string) {
		f.git("switch", "--create", "topic")
		f.git("revert", "--no-edit", closeBead("a-1"))
		closeBead("a-2")
		require.NoError(f, f.Reopen(f.Context(), "", "a-2"))
		f.commit("Reopen")
		f.requireStates(Ready, Ready)
		f.git("switch", "main")
		f.commit("Move on")
		f.git("rebase", "main", "topic")
		f.requireStates(Ready, Ready)

		// Another clone never had the commit that the revert names.
		clone := filepath.Join(filepath.Dir(f.repo.Root), "clone")
		f.git("clone", "--no-local", "--single-branch", ".", clone)
		openFixture(f, clone).requireStates(Ready, Ready)

		closeBead("a-1")
		closeBead("a-2")
		f.requireStates(Closed, Closed)
	})
}

func TestPickingAClosingCommitAgain(t *testing.T) {
	f := newFixture(t, "a-1")
	f.git("switch", "--create", "topic")
	f.mention("a-1")
	f.git("switch", "main")
	f.commit("Move on")
	for range 2 {
		f.git("cherry-pick", "--keep-redundant-commits", "topic")
		f.requireStates(Closed)
		require.NoError(t, f.Reopen(t.Context(), "", "a-1"))
		f.commit("Reopen")
		f.requireStates(Ready)
	}

	// The original is no new closing.
	f.git("merge", "--no-edit", "topic")
	f.requireStates(Ready)
}

func TestRevertSparesANamesake(t *testing.T) {
	f := newFixture(t, "a-1")
	other := f.commit("Do a-1")
	f.mention("a-1")
	f.git("revert", "--no-edit", other)
	f.requireStates(Closed)
}

func TestRevertByReference(t *testing.T) {
	f := newFixture(t, "a-1")
	commit := f.mention("a-1")
	f.commit("Back out\n\nThis reverts commit " + commit[:9] + " (Do a-1, 2026-01-01).")
	f.requireStates(Ready)
}

func TestAStatusSetByHandOverridesAClosingCommit(t *testing.T) {
	eachClosing(t, func(f fixture, closeBead func(bead.ID) string) {
		closeBead("a-1")
		require.NoError(f, f.Update(f.Context(), "a-1", Update{Set: bead.Fields{bead.KeyStatus: bead.Value(bead.Deferred)}}))
		f.requireStates(Created, Ready)
	})
}

func TestHistoryCacheIsNeverStale(t *testing.T) {
	f := newFixture(t, "a-1", "a-2")
	f.mention("a-1")
	f.requireStates(Closed, Ready)

	// The cached tip is rewritten and then pruned.
	f.git("commit", "--amend", "--message=Closes: a-2")
	f.git("reflog", "expire", "--expire=now", "--all")
	f.git("gc", "--quiet", "--prune=now")
	f = openFixture(t, f.repo.Root)
	f.requireStates(Ready, Closed)

	file := f.historyCache.cacheFile()
	good, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(good), "a-2")
	for _, bad := range []string{"", string(good[:len(good)-9]), strings.ReplaceAll(string(good), "a-2", "a-1")} {
		require.NoError(t, os.WriteFile(file, []byte(bad), 0o666))
		openFixture(t, f.repo.Root).requireStates(Ready, Closed)
	}
}

func TestDeepeningAShallowCloneShowsOlderClosings(t *testing.T) {
	f := newFixture(t, "a-1")
	f.mention("a-1")
	f.commit("Move on")
	clone := filepath.Join(filepath.Dir(f.repo.Root), "clone")
	f.git("clone", "--depth=1", "file://"+f.repo.Root, clone)
	shallow := openFixture(t, clone)
	shallow.requireStates(Ready)
	shallow.git("fetch", "--unshallow")
	openFixture(t, clone).requireStates(Closed)
	shallow.requireStates(Closed)
}
