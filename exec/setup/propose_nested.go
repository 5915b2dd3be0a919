package setup

import (
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

// notProjects are the folders whose manifests are other people's, or only samples.
var notProjects = []string{
	"node_modules", "vendor", "third_party", "testdata", "fixtures", "__fixtures__", "test", "tests",
	"example", "examples", "template", "templates",
}

// folders maps the path of each folder in a project, "." for its top, to what it holds.
type folders map[string]folder

func foldersOf(root string, files []string) folders {
	all := folders{".": {root: root}}
	for _, name := range files {
		for ; name != "."; name = path.Dir(name) {
			dir := path.Dir(name)
			known, seen := all[dir]
			all[dir] = folder{filepath.Join(root, dir), append(known.names, path.Base(name))}
			if seen {
				break
			}
		}
	}
	return all
}

// proposal is that of the top folder, with entries for each project below it that the top does not cover.
func (all folders) proposal() config.Proposal {
	p, testedAsOne := all["."].proposal(), all["."].testTarget() != ""
	for _, dir := range slices.Sorted(maps.Keys(all)) {
		aside := func(name string) bool { return name[0] == '.' || slices.Contains(notProjects, name) }
		if slices.ContainsFunc(strings.Split(dir, "/"), aside) {
			continue
		}
		own, scoped := all.projectIn(dir)
		var paths config.List
		if scoped && !testedAsOne {
			paths = all.pathsOf(dir)
		}
		for _, command := range own.Setup {
			p.Setup = append(p.Setup, config.Command{Run: command.Run, Dir: dir, Paths: paths})
		}
		for _, command := range own.Checks {
			if !testedAsOne {
				p.Checks = append(p.Checks, config.Command{Run: command.Run, Dir: dir, Paths: paths})
			}
		}
	}
	return p
}

// projectIn returns the proposal for a folder below the top, less what a folder above it covers. The
// members of a JavaScript workspace depend on one another, so their tests are not scoped.
func (all folders) projectIn(dir string) (_ config.Proposal, scoped bool) {
	here := all[dir]
	here.names = slices.Clone(here.names)
	drop := func(name string) {
		here.names = slices.DeleteFunc(here.names, func(n string) bool { return n == name })
	}
	for above := dir; above != "."; {
		above = path.Dir(above)
		outer := all[above]
		if strings.Contains(outer.text("Cargo.toml"), "[workspace") {
			drop("Cargo.toml")
		}
		if outer.has("pyproject.toml") {
			drop("pyproject.toml")
		}
		if !here.has("package.json") ||
			!outer.has("pnpm-workspace.yaml") && !strings.Contains(outer.text("package.json"), `"workspaces"`) {
			continue
		}
		if outer.node().test == "" && here.node().test != "" {
			return config.Proposal{Checks: config.Commands{{Run: outer.nodeTools("").test}}}, false
		}
		drop("package.json")
	}
	if !here.has(manifests...) {
		return config.Proposal{}, false
	}
	return here.proposal(), true
}

// pathsOf returns a project's folder, and the others that its manifests lead to, at any remove.
func (all folders) pathsOf(dir string) (paths config.List) {
	dirs, leadsOut := []string{dir}, regexp.MustCompile(`\.\.(/[\w.@-]+)*`)
	for i := 0; i < len(dirs); i++ {
		for _, manifest := range manifests {
			for _, named := range leadsOut.FindAllString(all[dirs[i]].text(manifest), -1) {
				other := path.Join(dirs[i], named)
				if _, exists := all[other]; exists && !slices.Contains(dirs, other) {
					dirs = append(dirs, other)
				}
			}
		}
	}
	if slices.Contains(dirs, ".") {
		return nil
	}
	for _, dir := range dirs {
		paths = append(paths, regexp.MustCompile(`[][*?{}\\!]`).ReplaceAllString(dir, `\$0`)+"/")
	}
	return paths
}
