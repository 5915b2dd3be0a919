package setup

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// maxManifest is how much of a project's file is read.
const maxManifest = 1 << 20

// manifests are the files that mark a project.
var manifests = []string{"go.mod", "package.json", "Cargo.toml", "pyproject.toml"}

// folder is one folder of a project, less what git ignores: a worktree would not have that.
type folder struct {
	root  string
	names []string
}

func (t folder) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(t.names, name) })
}

// text returns the first of the files that is there. One that cannot be read suggests nothing.
func (t folder) text(names ...string) string {
	i := slices.IndexFunc(names, func(name string) bool { return t.has(name) })
	if i < 0 {
		return ""
	}
	file, err := os.Open(filepath.Join(t.root, names[i]))
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(transform.NewReader(io.LimitReader(file, maxManifest), unicode.BOMOverride(transform.Nop)))
	return string(text)
}

// propose returns the commands that the files of a project suggest. It runs none of them.
func propose(ctx context.Context, repo *gitstore.Repo) (config.Proposal, error) {
	files, err := gitstore.ListFiles(ctx, repo.Root)
	if info, statErr := os.Stat(filepath.Join(repo.Root, ".dun")); statErr == nil && info.IsDir() {
		files = append(files, ".dun") // git lists no empty folder
	}
	return foldersOf(repo.Root, files).proposal(), err
}

// toolchain is how one language's tools prepare and test a project. Either may be empty.
type toolchain struct{ setup, test string }

func (t folder) proposal() config.Proposal {
	var setups, checks []string
	for _, tools := range []toolchain{t.golang(), t.node(), t.rust(), t.python()} {
		if tools.setup != "" {
			setups = append(setups, tools.setup)
		}
		if tools.test != "" {
			checks = append(checks, tools.test)
		}
	}
	if target := t.testTarget(); target != "" { // the project's own word on how it is tested
		checks = []string{target}
	}
	if t.has(".dun") { // beside the tests, since it can report a failure and still exit with 0
		checks = append(checks, "dun check")
	}
	var p config.Proposal
	if len(setups) > 0 {
		p.Setup = config.Commands{{Run: strings.Join(setups, " && ")}}
	}
	for _, check := range checks {
		p.Checks = append(p.Checks, config.Command{Run: check})
	}
	return p
}

func (t folder) golang() toolchain {
	if !t.has("go.mod") {
		return toolchain{}
	}
	return toolchain{test: "go test ./..."}
}

func (t folder) rust() toolchain {
	if !t.has("Cargo.toml") {
		return toolchain{}
	}
	return toolchain{test: "cargo test --workspace"}
}

func (t folder) node() toolchain {
	var manifest struct {
		PackageManager string
		Scripts        struct{ Test string }
	}
	if json.Unmarshal([]byte(t.text("package.json")), &manifest) != nil {
		return toolchain{}
	}
	tools := t.nodeTools(manifest.PackageManager)
	// 'npm init' writes a test script that only fails.
	if test := manifest.Scripts.Test; strings.TrimSpace(test) == "" || strings.Contains(test, "no test specified") {
		tools.test = ""
	}
	return tools
}

// nodeTools chooses by the manifest's "packageManager", such as "pnpm@9.1.0", and then by the lock file.
func (t folder) nodeTools(packageManager string) toolchain {
	type manager struct {
		name  string
		locks []string
		toolchain
	}
	named, version, _ := strings.Cut(packageManager, "@")
	yarnInstall := "yarn install --frozen-lockfile"
	if t.has(".yarnrc.yml") || named == "yarn" && !strings.HasPrefix(version, "1.") {
		yarnInstall = "yarn install --immutable"
	}
	for _, m := range []manager{
		{"pnpm", []string{"pnpm-lock.yaml"}, toolchain{"pnpm install --frozen-lockfile", "pnpm test"}},
		{"yarn", []string{"yarn.lock"}, toolchain{yarnInstall, "yarn test"}},
		{"bun", []string{"bun.lock", "bun.lockb"}, toolchain{"bun install --frozen-lockfile", "bun run test"}},
		{"npm", []string{"package-lock.json", "npm-shrinkwrap.json"}, toolchain{"npm ci", "npm test"}},
	} {
		switch {
		case t.has(m.locks...) && (named == "" || named == m.name):
			return m.toolchain
		case named == m.name:
			return toolchain{m.name + " install", m.test}
		}
	}
	return toolchain{"npm install", "npm test"}
}

func (t folder) python() toolchain {
	switch {
	case !t.has("pyproject.toml"):
		return toolchain{}
	case t.has("uv.lock"):
		return toolchain{"uv sync --locked", "uv run pytest"}
	case t.has("poetry.lock"):
		return toolchain{"poetry install", "poetry run pytest"}
	case t.has("src"): // an editable install would import the user's checkout, and not the worktree
		return toolchain{test: "PYTHONPATH=src python3 -m pytest"}
	}
	return toolchain{test: "python3 -m pytest"}
}

func (t folder) testTarget() string {
	// A rule may have several targets. "test := x" and "test: CC = x" set variables.
	rule := regexp.MustCompile(`(?m)^(?:[\w./-]+ +)*test(?: +[\w./-]+)*[ \t]*::?(?:[^=:;#\n][^=;#\n]*)?(?:[;#].*)?$`)
	if rule.MatchString(t.text("GNUmakefile", "makefile", "Makefile")) {
		return "make test"
	}
	recipe := regexp.MustCompile(`(?m)^@?test(?: +\*\w+)? *:(?:[^=]|$)`)
	if recipe.MatchString(t.text("justfile", "Justfile", ".justfile")) {
		return "just test"
	}
	return ""
}
