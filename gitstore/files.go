package gitstore

import (
	"context"
	"slices"
)

// ListFiles returns the files under dir that git does not ignore, tracked or not, relative to dir and
// sorted. A tracked file is listed even if it has been deleted; a submodule is listed as one name.
func ListFiles(ctx context.Context, dir string) ([]string, error) {
	out, err := call{dir: dir, args: []string{"ls-files", "-z", "--cached", "--others", "--exclude-standard"}}.run(ctx)
	return slices.Compact(slices.Sorted(slices.Values(splitNUL(out)))), err
}
