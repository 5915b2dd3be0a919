package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Covers matches as .gitignore does: a glob without a slash matches at any depth, and one that
// matches a folder matches all that is in it.
func Covers(glob, file string) bool {
	glob = strings.TrimSuffix(glob, "/")
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	glob, file = path.Clean("/" + glob)[1:], path.Clean("/" + file)[1:]
	return glob == "" || doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**", file)
}

// CoversAny reports whether one of the globs covers one of the files.
func CoversAny(globs, files []string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return slices.ContainsFunc(files, func(file string) bool { return Covers(glob, file) })
	})
}

func validGlobs(key string, globs []string) error {
	for _, glob := range globs {
		if !doublestar.ValidatePattern(glob) || strings.TrimSpace(glob) == "" || strings.HasPrefix(glob, "!") {
			return fmt.Errorf("'%s' has '%s', which is not a pattern such as ci/** or *.lock", key, glob)
		}
	}
	return nil
}
