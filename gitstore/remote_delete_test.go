package gitstore_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

func TestStoreDeletesRemoteRefs(t *testing.T) {
	const planned, lookalike = 30, "refs/other/refs/ddx/claims/app-1"
	for name, c := range map[string]struct {
		// meanwhile is a git command that the remote runs after the plan was made.
		meanwhile string
		fails     bool
		left      int
		// pruned is set if no push may name a lease.
		pruned bool
	}{
		"as planned":              {meanwhile: "version", pruned: true},
		"a new ref stays":         {meanwhile: "update-ref refs/ddx/claims/app-100 NEXT", left: 1, pruned: true},
		"a lookalike stays":       {meanwhile: "update-ref " + lookalike + " NEXT", left: 1},
		"a moved ref stops all":   {meanwhile: "update-ref refs/ddx/claims/app-7 NEXT", fails: true, left: planned},
		"a host without --atomic": {meanwhile: "config receive.advertiseAtomic false"},
	} {
		t.Run(name, func(t *testing.T) {
			root, remote := gittest.NewRepo(t), filepath.Join(t.TempDir(), "remote.git")
			gittest.Git(t, root, "init", "--bare", remote)
			gittest.Git(t, root, "remote", "add", "origin", remote)
			repo := open(t, root)
			repo.OnWarning = func(error) {}
			seen := commit(repo, "seen")
			next := commit(repo, "next", seen)
			create := []gitstore.RefPush{{Ref: "refs/heads/next", Commit: next}}
			var plan []gitstore.RefPush
			for n := range planned {
				ref := fmt.Sprint("refs/ddx/claims/app-", n)
				create = append(create, gitstore.RefPush{Ref: ref, Commit: seen})
				plan = append(plan, gitstore.RefPush{Ref: ref, Expect: seen})
			}
			require.NoError(t, repo.Push(t.Context(), "origin", create, false))
			gittest.Git(t, remote, strings.Fields(strings.ReplaceAll(c.meanwhile, "NEXT", string(next)))...)
			trace := filepath.Join(t.TempDir(), "trace")
			t.Setenv("GIT_TRACE", trace)

			err := repo.DeleteRemoteRefs(t.Context(), "origin", plan)
			require.Equal(t, c.fails, err != nil, "%v", err)
			require.Len(t, strings.Fields(gittest.Git(t, remote, "for-each-ref", "--format=%(refname)")), c.left+1)
			require.Equal(t, c.pruned, !strings.Contains(string(must(os.ReadFile(trace))), "--force-with-lease"))
		})
	}
}
