package gitstore_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

// BenchmarkMoveBranch moves a checked-out branch back and forth over a commit that adds one file.
func BenchmarkMoveBranch(b *testing.B) {
	root := gittest.NewRepo(b)
	require.NoError(b, gitstore.ReplaceFile(filepath.Join(root, "file"), []byte("text\n")))
	gittest.Git(b, root, "add", "file")
	gittest.Git(b, root, "commit", "--message=Add")
	at, other := gitstore.OID(gittest.Git(b, root, "rev-parse", "HEAD")), gitstore.OID(gittest.Git(b, root, "rev-parse", "HEAD^"))
	repo := must(gitstore.Open(b.Context(), root))
	b.Cleanup(func() { _ = repo.Close() })
	for b.Loop() {
		require.NoError(b, repo.MoveBranch(b.Context(), "main", at, other))
		at, other = other, at
	}
}
