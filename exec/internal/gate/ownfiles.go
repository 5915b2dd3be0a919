package gate

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"mvdan.cc/sh/v3/syntax"

	"github.com/git-ddx/git-ddx/gitstore"
)

// A check's own files say what it tests and how: its scripts, and the settings of its programs. The code
// under test must not be taken for one, since putting that back would hide what the change has broken.

// readBy names the settings files that a program reads, though its command line does not name them.
var readBy = map[string][]string{
	"make": {"Makefile", "makefile", "GNUmakefile"}, "just": {"justfile", "Justfile"}, "rake": {"Rakefile"},
	"task": {"Taskfile.yml", "Taskfile.yaml"}, "composer": {"composer.json"}, "tsc": {"tsconfig.json"},
	"npm": {"package.json"}, "pnpm": {"package.json"}, "yarn": {"package.json"}, "bun": {"package.json"},
	"jest": {"jest.config.*"}, "vitest": {"vitest.config.*"}, "mocha": {".mocharc.*"}, "eslint": {"eslint.config.*"},
	"pytest": {"conftest.py", "pytest.ini", "tox.ini", "pyproject.toml", "setup.cfg"},
	"tox":    {"tox.ini"}, "nox": {"noxfile.py"}, "ruff": {"ruff.toml", "pyproject.toml"},
	"golangci-lint": {".golangci.y*ml"}, "pre-commit": {".pre-commit-config.yaml"},
	"gradlew": {"build.gradle*"}, "gradle": {"build.gradle*"}, "mvn": {"pom.xml"}, "mvnw": {"pom.xml"},
}

var interpreters = []string{".", "source", "sh", "bash", "dash", "zsh", "python", "python3", "node", "ruby", "perl"}

// ownFiles finds the own files of some steps, as they are on a base.
type ownFiles struct {
	// run are the scripts whose exit status is a step's, and named all the paths that the steps lead to.
	run, named map[string]bool
	// read are the patterns of the names of settings files.
	read []string
}

func (r *Runner) ownFilesOf(steps []step, base gitstore.OID) ownFiles {
	own := ownFiles{run: map[string]bool{}, named: map[string]bool{}}
	type script struct{ dir, text string }
	var scripts []script
	for _, s := range steps {
		scripts = append(scripts, script{s.Dir, s.Run})
		for _, name := range scriptsRunBy(s.Run) {
			own.run[path.Join(s.Dir, name)] = true
		}
	}
	for i, seen := 0, map[string]bool{}; i < len(scripts); i++ {
		dir := scripts[i].dir
		words := regexp.MustCompile(`[\w./-]+`).FindAllString(scripts[i].text, -1)
		for j, word := range words {
			if j > 0 && words[j-1] == "cd" {
				dir = path.Join(dir, word)
			}
			own.read = append(own.read, readBy[path.Base(word)]...)
			for _, name := range append([]string{word}, readBy[path.Base(word)]...) {
				name = path.Join(dir, name)
				own.named[name], own.named[path.Clean(word)] = true, true
				if !seen[name] && own.has(name) {
					text, _ := r.Repo.ReadFile(base, name) // most words name no file
					seen[name], scripts = true, append(scripts, script{dir, string(text)})
				}
			}
		}
	}
	return own
}

// has reports whether a file is one of them. A script that is not run directly counts only if its name says
// that it is for checking.
func (o ownFiles) has(file string) bool {
	isRead := func(pattern string) bool {
		matches, _ := path.Match(pattern, path.Base(file))
		return matches
	}
	isScript := slices.Contains([]string{"", ".sh", ".bash", ".mk"}, path.Ext(file))
	saysSo := func(word string) bool {
		return slices.Contains([]string{"test", "tests", "check", "checks", "lint", "verify", "ci", "assert"}, word)
	}
	words := strings.FieldsFunc(strings.ToLower(file), func(r rune) bool { return strings.ContainsRune("/_.-", r) })
	return o.run[file] || slices.ContainsFunc(o.read, isRead) ||
		o.named[file] && isScript && slices.ContainsFunc(words, saysSo)
}

// scriptsRunBy lists the programs in some shell code, apart from those whose output it examines.
func scriptsRunBy(code string) (names []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err != nil {
		return nil
	}
	dir := "."
	var visit func(syntax.Node) bool
	visit = func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe {
				syntax.Walk(node.Y, visit)
				return false
			}
		case *syntax.CallExpr:
			var words []string
			for _, arg := range node.Args {
				word := strings.Trim(code[arg.Pos().Offset():arg.End().Offset()], `'"`)
				if !strings.HasPrefix(word, "-") {
					words = append(words, word)
				}
			}
			switch {
			case len(words) > 1 && words[0] == "cd":
				dir = path.Join(dir, words[1])
			case len(words) > 1 && slices.Contains(interpreters, path.Base(words[0])):
				names = append(names, path.Join(dir, words[1]))
			case len(words) > 0 && strings.Contains(words[0], "/"):
				names = append(names, path.Join(dir, words[0]))
			}
			return false
		}
		return true
	}
	syntax.Walk(file, visit)
	return names
}

// putBack returns a changed own file with what it says of the checks as it was. A manifest keeps its new
// dependencies, without which the new code could not even be built.
func putBack(file string, old, now []byte) []byte {
	switch name := path.Base(file); {
	case name == "package.json" || name == "composer.json":
		for _, key := range []string{"scripts", "jest", "mocha", "ava", "eslintConfig"} {
			if was := gjson.GetBytes(old, key); !was.Exists() {
				now, _ = sjson.DeleteBytes(now, key) // it fails only for a bad key
			} else {
				now, _ = sjson.SetRawBytes(now, key, []byte(was.Raw))
			}
		}
		return now
	case name == "pyproject.toml" || name == "setup.cfg":
		section := regexp.MustCompile(`(?m)^\[tool[.:](pytest|coverage|ruff)\b.*\n([^\[\n].*\n?|\n)*`)
		was, is := bytes.Join(section.FindAll(old, -1), nil), bytes.Join(section.FindAll(now, -1), nil)
		if slices.EqualFunc(bytes.Fields(was), bytes.Fields(is), bytes.Equal) {
			return now
		}
		return slices.Concat(section.ReplaceAll(now, nil), []byte("\n"), was)
	case name == "pom.xml" || strings.HasPrefix(name, "build.gradle"):
		leavesOut := regexp.MustCompile(`(?i).*(skip|exclude|include|ignore|enabled).*`)
		if slices.EqualFunc(leavesOut.FindAll(old, -1), leavesOut.FindAll(now, -1), bytes.Equal) {
			return now
		}
	}
	return old
}
