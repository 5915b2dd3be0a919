package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

// newRepo returns a repository with the file a.txt, and its commit.
func newRepo(t *testing.T) (*gitstore.Repo, gitstore.OID) {
	root := gittest.NewRepo(t)
	write(t, root, "a.txt", "one\n")
	gittest.Git(t, root, "add", ".")
	gittest.Git(t, root, "commit", "--quiet", "--message=Add a")
	return openRepo(t, root), gitstore.OID(gittest.Git(t, root, "rev-parse", "HEAD"))
}

func openRepo(t *testing.T, root string) *gitstore.Repo {
	repo, err := gitstore.Open(t.Context(), root)
	require.NoError(t, err)
	t.Cleanup(func() { _ = repo.Close() })
	return repo
}

func write(t *testing.T, dir, name, content string) {
	require.NoError(t, gitstore.ReplaceFile(filepath.Join(dir, name), []byte(content)))
}

func take(t *testing.T, p *Pool, commit gitstore.OID) *Slot {
	slot, err := p.Take(t.Context(), commit)
	require.NoError(t, err)
	require.NoError(t, slot.Renew(t.Context(), commit))
	return slot
}

func abandoned(t *testing.T, p *Pool) (roots []string) {
	require.NoError(t, p.Abandoned(func(slot *Slot) error {
		roots = append(roots, slot.Root)
		return slot.ClearJournal()
	}))
	return roots
}

func TestASlotHasOneHolderAndIsReused(t *testing.T) {
	repo, commit := newRepo(t)
	p := OpenPool(repo, config.DefaultWorktrees())
	first, second := take(t, p, commit), take(t, p, commit)
	assert.NotEqual(t, first.Root, second.Root)
	assert.NotContains(t, first.Root, repo.Root+"/")
	write(t, first.Root, "litter.txt", "")
	first.Release()

	again := take(t, p, commit)
	assert.Equal(t, first.Root, again.Root)
	assert.NoFileExists(t, filepath.Join(again.Root, "litter.txt"))

	removed, err := p.Trim(0, false)
	require.NoError(t, err)
	assert.Empty(t, removed, "both are in use")
	again.Release()
	require.NoError(t, second.WriteJournal([]byte("{}")))
	second.Release()
	removed, err = p.Trim(0, false)
	require.NoError(t, err)
	assert.Equal(t, []string{first.Root}, removed, "the other holds abandoned work")
}

func TestABrokenSlotIsReplaced(t *testing.T) {
	for name, damage := range map[string]func(*Slot){
		"index":     func(s *Slot) { write(t, s.GitDir, "index", "not an index at all, but long enough to be read") },
		"HEAD":      func(s *Slot) { write(t, s.GitDir, "HEAD", "junk") },
		"no folder": func(s *Slot) { require.NoError(t, os.RemoveAll(s.Root)) },
		"no pool":   func(s *Slot) { require.NoError(t, os.RemoveAll(filepath.Dir(s.Root))) },
		"no record": func(s *Slot) { require.NoError(t, os.RemoveAll(s.GitDir)) },
		"read-only": func(s *Slot) {
			write(t, s.Root, "mods/x/f", "")
			require.NoError(t, os.Chmod(filepath.Join(s.Root, "mods/x"), 0o500))
			require.NoError(t, os.Chmod(s.Root, 0o500))
		},
	} {
		t.Run(name, func(t *testing.T) {
			repo, commit := newRepo(t)
			p := OpenPool(repo, config.DefaultWorktrees())
			slot := take(t, p, commit)
			damage(slot)
			slot.Release()

			slot = take(t, p, commit)
			defer slot.Release()
			assert.FileExists(t, filepath.Join(slot.Root, "a.txt"))
			assert.NoDirExists(t, filepath.Join(slot.Root, "mods"))
			assert.Len(t, repo.WorktreeRoots(), 1)
		})
	}
}

func TestAReplacedSlotKeepsItsJournal(t *testing.T) {
	repo, commit := newRepo(t)
	slot := take(t, OpenPool(repo, config.DefaultWorktrees()), commit)
	defer slot.Release()
	require.NoError(t, slot.WriteJournal([]byte("{}")))
	write(t, slot.GitDir, "HEAD", "junk")
	require.NoError(t, slot.Renew(t.Context(), commit))
	assert.Equal(t, "{}", string(slot.Journal()))
}

func TestAFormerPoolIsRemovedOnceItsWorkIsSaved(t *testing.T) {
	for _, location := range []string{config.CheckoutWorktrees, "../elsewhere"} {
		t.Run(location, func(t *testing.T) {
			repo, commit := newRepo(t)
			old := OpenPool(repo, location)
			slot := take(t, old, commit)
			require.NoError(t, slot.WriteJournal([]byte("{}")))
			slot.Release()

			p := OpenPool(repo, config.DefaultWorktrees())
			_, err := p.RemoveFormer(false)
			require.NoError(t, err)
			assert.Equal(t, []string{slot.Root}, abandoned(t, p))
			_, err = p.RemoveFormer(false)
			require.NoError(t, err)
			assert.NoDirExists(t, old.Dir())
			assert.Empty(t, repo.WorktreeRoots())
		})
	}
}

func TestAMovedProjectFindsItsWorkAndACopyLeavesItAlone(t *testing.T) {
	repo, commit := newRepo(t)
	slot := take(t, OpenPool(repo, config.DefaultWorktrees()), commit)
	require.NoError(t, slot.WriteJournal([]byte("{}")))
	slot.Release()

	require.NoError(t, os.CopyFS(repo.Root+"-copy", os.DirFS(repo.Root)))
	copied := OpenPool(openRepo(t, repo.Root+"-copy"), config.DefaultWorktrees())
	assert.Empty(t, abandoned(t, copied))
	_, err := copied.Remove()
	require.NoError(t, err)

	require.NoError(t, os.Rename(repo.Root, repo.Root+"-moved"))
	assert.Equal(t, []string{slot.Root}, abandoned(t, OpenPool(openRepo(t, repo.Root+"-moved"), config.DefaultWorktrees())))
}

func TestThePoolOfADeletedRepositoryIsRemoved(t *testing.T) {
	repo, commit := newRepo(t)
	slots := map[string]*Slot{}
	for _, name := range []string{"kept", "deleted", "unsaved"} {
		gittest.Git(t, repo.Root, "clone", "--quiet", ".", "../"+name)
		clone := openRepo(t, filepath.Join(repo.Root, "..", name))
		slots[name] = take(t, OpenPool(clone, config.DefaultWorktrees()), commit)
		if name == "unsaved" {
			require.NoError(t, slots[name].WriteJournal([]byte("{}")))
		}
		slots[name].Release()
		if name != "kept" {
			require.NoError(t, os.RemoveAll(clone.Root))
		}
	}
	p := OpenPool(repo, config.DefaultWorktrees())
	for _, dryRun := range []bool{true, false} {
		removed, err := p.RemoveOrphans(dryRun)
		require.NoError(t, err)
		assert.Equal(t, []string{slots["deleted"].Root}, removed)
	}
	assert.NoDirExists(t, filepath.Dir(slots["deleted"].Root))
	assert.DirExists(t, slots["kept"].Root)
	assert.DirExists(t, slots["unsaved"].Root)
}

func TestWithoutAUsableCacheThePoolIsInTheCheckout(t *testing.T) {
	repo, _ := newRepo(t)
	t.Setenv("HOME", os.DevNull)
	assert.Equal(t, filepath.Join(repo.Root, config.CheckoutWorktrees), OpenPool(repo, config.DefaultWorktrees()).Dir())
}
