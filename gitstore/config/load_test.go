package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// loadFiles writes files below a scratch folder, whose "home" is HOME, and loads the project at its top.
func loadFiles(t *testing.T, files map[string]string) (*Config, error) {
	root := t.TempDir()
	t.Setenv("HOME", filepath.Join(root, "home"))
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o666))
	}
	return Load(root, "")
}

func TestLoadLayers(t *testing.T) {
	c, err := loadFiles(t, map[string]string{
		"home/.ddx.yml": "timeout: 1h\nreview: none\nchecks: [home]\nharnesses: {own: {command: a}}\n",
		".ddx.yml":      "review: human\npersona_bindings: {architect: mine}\n",
		File:            "checks: [project]\ntiers: [{power: 9, harness: b}, {power: 3, harness: own}]\nharnesses: {b: {command: b}}\n",
	})
	require.NoError(t, err)
	assert.Equal(t, Duration(time.Hour), c.Timeout)
	assert.Equal(t, ReviewHuman, c.Review)
	assert.Equal(t, Commands{{Run: "project"}}, c.Checks)
	assert.Equal(t, map[Role]string{Implementer: "cheap-implementer", "architect": "mine"}, c.PersonaBindings)
	assert.Len(t, c.Harnesses, 2)
	assert.Equal(t, Power(3), c.Tiers[0].Power)
	assert.Equal(t, 4, c.MaxAttempts)
}

func TestLoadAsPeopleTypeIt(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir()) // each load has a home of its own
	const clean = "review: human\nmax_attempts: 3\ncooldown: 90m\nchecks: [make test]\n"
	want, err := loadFiles(t, map[string]string{File: clean})
	require.NoError(t, err)
	for name, content := range map[string]string{
		"mark and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":        "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"document":      "---\n" + clean + "setup:\n---\n",
		"loose":         "version: \"1.0\"\nreview: Human\nmax_attempts: '3'\ncooldown: 1h 30m\nchecks: make test",
	} {
		got, err := loadFiles(t, map[string]string{File: content})
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestLoadNamesMistakes(t *testing.T) {
	for content, want := range map[string]string{
		"version: 2\ntiers: 7":                "config version 2 is newer",
		"cooldown: 15":                        "line 1: '15' is not a length of time",
		"review: maybe":                       "'review' must be one of agent, human, none, both, not 'maybe'",
		"\ntiers: {power: 3}":                 "line 2: 'tiers' must be a list",
		"tiers: [{power: high}]":              "'power' must be a whole number",
		"tiers: [{power: 11, harness: a}]":    "tier 1 needs a 'power' from 1 to 10",
		"tiers: [{power: 1}]":                 "tier 1 needs a 'harness'",
		"checks:\n- echo a: b":                "line 2: put quotes around",
		"checks: {test: make test}":           "'checks' must be",
		"cooldown: [1m]":                      "not a length of time",
		"review: none\nreview: agent":         "already defined",
		"max_attempts: 0":                     "at least 1",
		"just words":                          "the file must be a set of 'key: value' pairs",
		"harnesses: {a: {billing: whatever}}": "harness 'a': 'billing' must be one of",
		strings.Repeat("#", maxFileSize+1):    "larger than the limit of 1 MiB",
	} {
		_, err := loadFiles(t, map[string]string{File: content})
		require.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, File+": ")
	}
}

func TestLoadNamesInvisibleMistakes(t *testing.T) {
	for content, want := range map[string]string{
		"checks:\n\t- make":               "line 2 is indented with a tab",
		"land: auto\nreview:\u00a0none\n": "line 2 has a no-break space",
		"```yaml\nland: auto\n```\n":      "line 1 is a Markdown fence",
	} {
		_, err := loadFiles(t, map[string]string{File: content})
		assert.Contains(t, hint.Of(err), want)
	}
}

func TestLoadWarnsOfUnknownKeys(t *testing.T) {
	c, err := loadFiles(t, map[string]string{File: "colour_scheme: x\ntiers:\n- {power: 1, harness: a, modle: b}\n"})
	require.NoError(t, err)
	assert.Equal(t, []string{
		File + ": line 1: unknown key 'colour_scheme'",
		File + ": line 3: unknown key 'modle' (did you mean 'model'?)",
	}, c.Warnings)
}

func TestLoadRefusesWhatWouldDropAGuard(t *testing.T) {
	for content, want := range map[string]string{
		"check: [make]":                              "line 1: unknown key 'check' (did you mean 'checks'?)",
		"\nReviews: human":                           "line 2: unknown key 'Reviews' (did you mean 'review'?)",
		"protected_paths: [ci/]":                     "did you mean 'protect'",
		"setpu: npm ci":                              "did you mean 'setup'",
		"budget: {per-day: 5}":                       "did you mean 'per_day'",
		"per_day: 5":                                 "'per_day' has no effect there",
		"sandbox.network: none":                      "'sandbox.network' has no effect there",
		"sandbox:\n  mode: auto\n  checks: [make]":   "line 3: 'checks' has no effect under 'sandbox'",
		"checks:\n- ! grep -q TODO a":                "line 2: YAML drops a '!'",
		"\ufeffchecks: [é, !grep a]\r\n":             "line 1: YAML drops a '!'",
		"setup: &a ! test -e a":                      "line 1: YAML drops a '!'",
		"checks:\n- run: ! test -e a":                "line 2: YAML drops a '!'",
		"checks: [{run: make, path: [a]}]":           "no 'path' (did you mean 'paths'?)",
		"checks: [{run: echo a, b}]":                 "no 'b'",
		"checks: [{dir: a}]":                         "the entry needs a 'run'",
		"checks: [{run: make, dir: ../a}]":           "'dir' must be a folder in the repository",
		"checks: [{run: make, paths: ['!a', 'b/']}]": "'paths' has '!a'",
		"checks:\n- [ -e a ]":                        "put quotes around",
	} {
		_, err := loadFiles(t, map[string]string{File: content})
		assert.ErrorContains(t, err, want, content)
	}
}

func TestLoadCommands(t *testing.T) {
	c, err := loadFiles(t, map[string]string{File: `
server: {addr: x}
review_max_retries: 3
setup: {run: npm ci, dir: ./web/}
checks:
  - "! grep a"
  - test ! -e a
  - ""
  - |
    ! grep b
    true
  - &api {run: make, paths: api/}
  - {<<: *api, dir: api}
`})
	require.NoError(t, err)
	assert.Equal(t, Commands{{Run: "npm ci", Dir: "web"}}, c.Setup)
	assert.Equal(t, Commands{
		{Run: "! grep a"},
		{Run: "test ! -e a"},
		{Run: "! grep b\ntrue"},
		{Run: "make", Paths: List{"api/"}},
		{Run: "make", Dir: "api", Paths: List{"api/"}},
	}, c.Checks)
}
