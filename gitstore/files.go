package gitstore

import (
	"context"
	"slices"
)

var listFiles = []string{"ls-files", "-z", "--cached", "--others", "--exclude-standard"}

// ListFilesCommand is the command behind [ListFiles], for a caller that must run it elsewhere. It ends each name with NUL.
func ListFilesCommand(dir string) []string { return append([]string{"git", "-C", dir}, listFiles...) }

// ListFiles returns the files under dir that git does not ignore, tracked or not, relative to dir and
// sorted. A tracked file is listed even if it has been deleted; a submodule is listed as one name.
func ListFiles(ctx context.Context, dir string) ([]string, error) {
	out, err := call{dir: dir, args: listFiles}.run(ctx)
	return slices.Compact(slices.Sorted(slices.Values(splitNUL(out)))), err
}
