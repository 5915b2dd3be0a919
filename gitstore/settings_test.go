package gitstore_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

func TestReloadFollowsTheConfig(t *testing.T) {
	root := gittest.NewRepo(t)
	repo := open(t, root)
	configure := func(args ...string) {
		gittest.Git(t, root, append([]string{"config"}, args...)...)
		require.NoError(t, repo.Reload(t.Context()))
	}
	configure("remote.origin.url", "../remote.git")
	assert.Equal(t, []string{"origin"}, must(repo.Remotes()))
	configure("--global", "user.name", "Bea")
	assert.Equal(t, "Bea", must(repo.Identity()).Name)
	configure("core.hooksPath", "hooks")
	assert.Equal(t, filepath.Join(root, "hooks"), repo.HooksDir())
	configure("include.path", "made-later")
	require.NoError(t, repo.Reload(t.Context()))
	configure("--file=.git/made-later", "ddx.remote", "origin")
	assert.Equal(t, "origin", must(repo.Setting("ddx.remote")))

	t.Setenv("PATH", "")
	require.NoError(t, repo.Reload(t.Context()), "with nothing changed, no git is run")
}

func TestReloadKeepsTheSettingsOfABrokenConfig(t *testing.T) {
	root := gittest.NewRepo(t)
	repo := open(t, root)
	require.NoError(t, repo.Reload(t.Context()))
	require.NoError(t, os.WriteFile(filepath.Join(root, ".git", "config"), []byte("[half"), 0o666))
	require.ErrorContains(t, repo.Reload(t.Context()), "bad config line")
	assert.Equal(t, "Ann", must(repo.Setting("user.name")))
}

func TestReloadClosesPacks(t *testing.T) {
	root := gittest.NewRepo(t)
	gittest.Git(t, root, "repack", "-adq")
	repo := open(t, root)
	openPacks := func() (n int) {
		for _, fd := range must(filepath.Glob("/proc/self/fd/*")) {
			if file, _ := os.Readlink(fd); filepath.Ext(file) == ".pack" {
				n++
			}
		}
		return n
	}
	must(repo.ReadCommit(must(repo.Ref("HEAD"))))
	if openPacks() == 0 {
		t.Skip("only libgit2 opens packs in this process, and only Linux shows them")
	}
	require.NoError(t, repo.Reload(t.Context()))
	assert.Zero(t, openPacks())
}
