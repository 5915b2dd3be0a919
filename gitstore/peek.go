package gitstore

import (
	"context"
	"os"
	"path/filepath"
)

// Peek returns what the files of a working tree that somebody else is using change in a commit, new files included,
// but for those at some paths. It leaves that tree's index alone.
func Peek(ctx context.Context, root, gitDir string, base OID, except []string) (string, error) {
	dir, err := os.MkdirTemp("", "git-ddx-peek-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	c := Checkout{Root: root, GitDir: gitDir, named: true, env: []string{"GIT_INDEX_FILE=" + filepath.Join(dir, "index")}}
	paths := []string{"--", "."}
	for _, path := range except {
		paths = append(paths, ":(exclude,literal)"+path)
	}
	var diff string
	for _, args := range [][]string{
		{"read-tree", string(base)},
		{"add", "--intent-to-add", "--ignore-errors", "--", "."},
		append([]string{"diff", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", string(base)}, paths...),
	} {
		// A file may go, or be half written, while it is added.
		if diff, err = foreign(c.call(args...)).run(ctx); err != nil && args[0] != "add" {
			return "", err
		}
	}
	return diff, nil
}
