package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxLinks is how long a chain of links is followed.
const maxLinks = 16

// installationParts are folders that mark the one which holds them as a toolchain or a version manager.
var installationParts = []string{"lib", "libexec", "versions", "installs", "pkg/tool", "tools/image"}

// toolSettings are files in the home folder that choose a version or a package mirror.
var toolSettings = []string{
	".tool-versions", ".config/mise/config.toml", ".config/go/env", ".cargo/config.toml", ".npmrc", ".yarnrc", ".yarnrc.yml",
	".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml",
}

// toolchains lists what the programs on PATH need of the hidden folders.
func (v view) toolchains() []string {
	search := toolSearch{view: v, seen: map[string]bool{}}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		search.programs(dir)
	}
	for _, dir := range VirtualEnvs(v.checkout) {
		search.programs(filepath.Join(v.checkout, dir, "bin"))
	}
	for _, name := range pathVariables {
		search.found = append(search.found, filepath.SplitList(os.Getenv(name))...)
	}
	if v.home == "" {
		return search.found
	}
	search.found = append(search.found, filepath.Join(v.home, ".rustup"))
	credential := regexp.MustCompile(`(?i)auth|token|password|secret|://[^/\s]*@`)
	for _, name := range toolSettings {
		if content, err := os.ReadFile(filepath.Join(v.home, name)); err == nil && !credential.Match(content) {
			search.found = append(search.found, filepath.Join(v.home, name))
		}
	}
	return search.found
}

type toolSearch struct {
	view
	seen  map[string]bool
	found []string
}

// programs takes in a folder of programs, and whatever its links lead to.
func (t *toolSearch) programs(dir string) {
	if !filepath.IsAbs(dir) {
		return
	}
	if dir = t.place(filepath.Clean(dir)); t.seen[dir] {
		return
	}
	t.seen[dir] = true
	t.found = append(t.found, dir, t.installation(dir))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			t.follow(filepath.Join(dir, entry.Name()))
		}
	}
}

func (t *toolSearch) follow(link string) {
	for range maxLinks {
		target, err := os.Readlink(link)
		if err != nil {
			return
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(link), target)
		}
		link = filepath.Clean(target)
		if dir := filepath.Dir(link); t.hides(dir) {
			whole := t.installation(dir)
			t.found = append(t.found, link, whole)
			// A link that is shown by itself becomes a file, and a script can no longer tell where it really is.
			_, notLink := os.Readlink(link)
			if (whole != "" || notLink == nil) && filepath.Base(dir) == "bin" {
				t.programs(dir)
			}
		}
	}
}

// installation returns the folder that the programs in dir need around them, or "". It asks for
// evidence, because many tools keep their login in the folder above their 'bin'.
func (t *toolSearch) installation(dir string) string {
	if before, _, found := strings.Cut(dir+"/", "/node_modules/"); found {
		return before + "/node_modules"
	}
	if slices.Contains([]string{"bin", "sbin", "shims", "condabin"}, filepath.Base(dir)) {
		dir = filepath.Dir(dir)
	}
	if dir == filepath.Join(t.home, ".local") { // its other folders hold every program's data
		return filepath.Join(dir, "lib")
	}
	if slices.ContainsFunc(installationParts, func(part string) bool { return isDir(filepath.Join(dir, part)) }) {
		return dir
	}
	return ""
}
