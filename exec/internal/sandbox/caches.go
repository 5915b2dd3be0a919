package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// cacheFolders are where, in the home folder, toolchains keep what they download or build, by version or by content.
func cacheFolders() []string {
	cache := ".cache"
	if runtime.GOOS == "darwin" {
		cache = "Library/Caches"
	}
	return []string{
		"go/pkg", cache + "/go-build", ".npm/_cacache", cache + "/yarn", ".yarn/berry/cache", ".local/share/pnpm/store",
		".bun/install/cache", cache + "/node", cache + "/ms-playwright", cache + "/pip", ".cache/uv",
		cache + "/pypoetry/artifacts",
		".cargo/registry", ".cargo/git", ".m2/repository", ".m2/wrapper", ".gradle/caches", ".gradle/wrapper",
		".nuget/packages",
	}
}

// caches returns the mounts that keep those warm, but for any in a folder of the user's that is shown.
func (s *Sandbox) caches() (mounts []mount, err error) {
	for _, name := range cacheFolders() {
		cache := mount{writable, filepath.Join(s.project.Caches, name), filepath.Join(s.home, name)}
		if slices.ContainsFunc(s.mounts, func(m mount) bool { return within(s.home, m.to) && within(m.to, cache.to) }) {
			continue
		}
		if err := os.MkdirAll(cache.from, 0o700); err != nil {
			return nil, err
		}
		mounts = append(mounts, cache)
	}
	return mounts, nil
}
