package setup

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

func TestProposal(t *testing.T) {
	type files map[string]string
	const tested = `{"scripts": {"test": "jest"}}`
	for _, c := range []struct {
		files         files
		setup, checks string
	}{
		{files{"README": ""}, "", ""},
		{files{"go.mod": "", "Cargo.toml": ""}, "", "go test ./...; cargo test --workspace"},
		{files{"package.json": tested}, "npm install", "npm test"},
		{files{"package.json": "\ufeff" + tested + "\r\n", "package-lock.json": ""}, "npm ci", "npm test"},
		{files{"package.json": tested, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm test"},
		{files{"package.json": tested, "yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn test"},
		{files{"package.json": tested, "yarn.lock": "", ".yarnrc.yml": ""}, "yarn install --immutable", "yarn test"},
		{files{"package.json": tested, "bun.lock": ""}, "bun install --frozen-lockfile", "bun run test"},
		{files{"package.json": `{"packageManager": "npm@11.0.0"}`, "yarn.lock": "", "package-lock.json": ""}, "npm ci", ""},
		{files{"package.json": `{"packageManager": "pnpm@9.1.0"}`}, "pnpm install", ""},
		{files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, "npm install", ""},
		{files{"package.json": "{"}, "", ""},
		{files{"pyproject.toml": ""}, "", "python3 -m pytest"},
		{files{"pyproject.toml": "", "src": ""}, "", "PYTHONPATH=src python3 -m pytest"},
		{files{"pyproject.toml": "", "poetry.lock": ""}, "poetry install", "poetry run pytest"},
		{files{"pyproject.toml": "", "uv.lock": "", "package.json": "{}"}, "npm install && uv sync --locked", "uv run pytest"},
		{files{"Makefile": "all:\r\ntest:\r\n\tjest\r\n", "package.json": tested}, "npm install", "make test"},
		{files{"GNUmakefile": "check test lint : build ## CI=1 for more\n"}, "", "make test"},
		{files{"Makefile": "test:; X=1 ./run"}, "", "make test"},
		{files{"Makefile": ".PHONY: test\ntest := 1\ntest ::= 2\ntest: CC = cc\nunit-test:\ntest-all:\n# test:\n\ttest: x\n"}, "", ""},
		{files{"justfile": "test *args: build\n  go test\n"}, "", "just test"},
		{files{"justfile": "test := 'x'\n"}, "", ""},
		{files{".dun": "", "go.mod": ""}, "", "go test ./...; dun check"},
	} {
		top := folder{root: t.TempDir()}
		for name, content := range c.files {
			require.NoError(t, os.WriteFile(filepath.Join(top.root, name), []byte(content), 0o666))
			top.names = append(top.names, name)
		}
		got := top.proposal()
		assert.Equal(t, c.setup, strings.Join(got.Setup.Lines(), "; "), c.files)
		assert.Equal(t, c.checks, strings.Join(got.Checks.Lines(), "; "), c.files)
	}
}

func TestProposalForNestedProjects(t *testing.T) {
	type files map[string]string
	const tested = `{"scripts": {"test": "jest"}}`
	for _, c := range []struct {
		files         files
		setup, checks string
	}{
		{
			files{
				"api/go.mod": "replace x => ../proto", "proto/x.proto": "", "web/package.json": tested,
				"web/package-lock.json": "",
			},
			"(cd web && npm ci) # for changes to web/",
			"(cd api && go test ./...) # for changes to api/, proto/; (cd web && npm test) # for changes to web/",
		},
		{files{"go.mod": "", "tools/go.mod": "replace x => ../"}, "", "go test ./...; (cd tools && go test ./...)"},
		{files{"vendor/a/go.mod": "", "a/testdata/go.mod": "", ".github/package.json": tested}, "", ""},
		{files{"docs/Makefile": "test:"}, "", ""},
		{files{"Cargo.toml": "[workspace]", "a/Cargo.toml": ""}, "", "cargo test --workspace"},
		{
			files{"package.json": `{"workspaces": [], "scripts": {"test": "turbo"}}`, "a/package.json": tested},
			"npm install", "npm test",
		},
		{
			files{"package.json": "{}", "pnpm-workspace.yaml": "", "pnpm-lock.yaml": "", "a/package.json": tested},
			"pnpm install --frozen-lockfile", "(cd a && pnpm test)",
		},
		{files{"Makefile": "test:", "my app/package.json": tested}, "(cd 'my app' && npm install)", "make test"},
	} {
		root := t.TempDir()
		for name, content := range c.files {
			require.NoError(t, gitstore.ReplaceFile(filepath.Join(root, name), []byte(content)))
		}
		got := foldersOf(root, slices.Collect(maps.Keys(c.files))).proposal()
		assert.Equal(t, c.setup, strings.Join(got.Setup.Lines(), "; "), c.files)
		assert.Equal(t, c.checks, strings.Join(got.Checks.Lines(), "; "), c.files)

		written := []byte(strings.Join(got.Lines(), "\n"))
		read, err := config.Files{Project: map[string][]byte{config.File: written}}.Parse()
		require.NoError(t, err)
		assert.Equal(t, got, config.Proposal{Setup: read.Setup, Checks: read.Checks})
	}
}
