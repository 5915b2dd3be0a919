package attempt

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/git-ddx/git-ddx/gitstore"
)

// readBy names the files that say what a program does, though its command line does not name them.
var readBy = map[string][]string{
	"make": {"Makefile", "makefile", "GNUmakefile"}, "just": {"justfile", "Justfile"}, "task": {"Taskfile.yml", "Taskfile.yaml"}, "rake": {"Rakefile"},
	"npm": {"package.json"}, "pnpm": {"package.json"}, "yarn": {"package.json"}, "bun": {"package.json"}, "composer": {"composer.json"},
	"pytest": {"conftest.py", "pytest.ini", "pyproject.toml", "setup.cfg"}, "tox": {"tox.ini"}, "nox": {"noxfile.py"}, "ruff": {"ruff.toml", "pyproject.toml"},
	"golangci-lint": {".golangci.yml", ".golangci.yaml"}, "pre-commit": {".pre-commit-config.yaml"}, "tsc": {"tsconfig.json"},
	"gradlew": {"build.gradle", "build.gradle.kts"}, "gradle": {"build.gradle", "build.gradle.kts"}, "mvn": {"pom.xml"}, "mvnw": {"pom.xml"},
}

// CheckFiles lists the changed files that some commands name, or that the programs in them read.
func CheckFiles(commands []string, changes []gitstore.Change) (files []string) {
	named, read := map[string]bool{}, map[string]bool{}
	for _, word := range strings.FieldsFunc(strings.Join(commands, " "), func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>'\"=", r) }) {
		named[path.Clean(word)] = true
		for _, name := range readBy[path.Base(word)] {
			read[name] = true
		}
	}
	for _, change := range changes {
		isNamed := named[change.Path] || named[path.Base(change.Path)] && named[path.Dir(change.Path)] // as after 'cd'
		if isNamed || read[path.Base(change.Path)] {
			files = append(files, change.Path)
		}
	}
	return files
}

var testFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|/)(?:(?:tests?|specs?|__tests__|testdata)/|test_[^/]*$|[^/]*(?:[_.-](?:test|spec)s?|[a-z]Tests?)\.\w+$)`)
})

// testName matches the line of a diff that adds or removes the start of a test.
var testName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([-+])\s*(?:(?:func|def|async def|fn|async fn|(?:public )?void) ((?:Test|Fuzz|test)\w*)\s*\(|(?:it|test)[ (]+['"` + "`" + `](.+?)['"` + "`" + `])`)
})

// DeletedTests lists the test files that a change deletes, and the tests that its diff removes from other files.
func DeletedTests(changes []gitstore.Change, diff string) (deleted []string) {
	for _, change := range changes {
		moved := func(c gitstore.Change) bool { return c.New.ID == change.Old.ID }
		if change.New.ID == "" && testFile().MatchString(change.Path) && !slices.ContainsFunc(changes, moved) {
			deleted = append(deleted, change.Path)
		}
	}
	type test struct{ file, name string }
	var removed []test
	added, file := map[string]bool{}, ""
	for line := range strings.Lines(diff) {
		if name, isHeader := strings.CutPrefix(line, "--- a/"); isHeader {
			file = strings.TrimSpace(name)
		}
		switch found := testName().FindStringSubmatch(line); {
		case found == nil:
		case found[1] == "+":
			added[found[2]+found[3]] = true
		case !slices.Contains(deleted, file):
			removed = append(removed, test{file, found[2] + found[3]})
		}
	}
	for _, t := range removed {
		if !added[t.name] {
			deleted = append(deleted, t.file+": "+t.name)
		}
	}
	return deleted
}
