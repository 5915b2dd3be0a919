package personas

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

func openWith(t *testing.T, files map[string]string) (*Library, error) {
	root := t.TempDir()
	for name, text := range files {
		require.NoError(t, gitstore.ReplaceFile(filepath.Join(root, config.Dir, name), []byte(text)))
	}
	return Open(root, "")
}

func TestPersonaAsPeopleSaveIt(t *testing.T) {
	clean := "---\nname: zoë\nroles: [a, b]\npower: 4\n---\n\nOne.\n\n---\n\nTwo.\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, text := range []string{
		clean, "\ufeff" + clean, "\n\n" + clean, utf16, strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.Replace(clean, "[a, b]", "a, b", 1), strings.Replace(clean, "4", "'4'\nmodel: x", 1), strings.Replace(clean, "---", "--- ", 2),
	} {
		l, err := openWith(t, map[string]string{"personas/p.md": text})
		require.NoError(t, err)
		p, err := l.Named("zoë")
		require.NoError(t, err, text)
		assert.Equal(t, []config.Role{"a", "b"}, p.Roles, text)
		assert.Equal(t, config.Power(4), p.Power, text)
		assert.Equal(t, "One.\n\n---\n\nTwo.", p.Body, text)
	}
}

func TestUnreadablePersonaIsNotReplacedByADefault(t *testing.T) {
	for text, want := range map[string]string{
		"---\npower: 11\n---\nGo.":             "line 2: 'power' must be",
		"---\npower: 1\nGo.":                   "no closing '---'",
		"---\npower: 1\n---\n":                 "no instructions",
		"caf\xe9":                              "not UTF-8",
		strings.Repeat("x", maxDocumentSize+1): "limit of 256 KiB",
	} {
		l, err := openWith(t, map[string]string{"personas/architect.md": text})
		require.NoError(t, err)
		_, err = l.ForRole("architect", nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestProjectWinsOverPluginsAndPluginsOverTheDefault(t *testing.T) {
	l, err := openWith(t, map[string]string{
		"personas/a.md": "project", "plugins/zed/personas/a.md": "zed", "plugins/zed/personas/b.md": "zed",
		"plugins/ddx/personas/b.md": "ddx", "plugins/ddx/personas/architect.md": "ddx",
	})
	require.NoError(t, err)
	for name, want := range map[string]string{"a": "project", "b": "zed", "architect": "ddx"} {
		p, err := l.Named(name)
		require.NoError(t, err)
		assert.Equal(t, want, p.Body)
	}
}

func TestPatternsAreChosen(t *testing.T) {
	l, err := openWith(t, map[string]string{
		"patterns/own.md": "x", "plugins/p/patterns/reading.md": "x", "plugins/p/patterns/api.md": "---\nlabels: API\n---\nx",
		"patterns/web.md": "---\npaths: ['*.{js,ts}', /site/, docs/**/*.md]\n---\nx",
	})
	require.NoError(t, err)
	chosen := func(word string) (names []string) {
		for _, p := range l.Patterns([]string{word}, []string{word}) {
			names = append(names, p.Name)
		}
		return names
	}
	assert.Equal(t, []string{"own", "api"}, chosen("api"))
	for _, path := range []string{"a.ts", "src/a.js", "./site/x/y.css", "site/", "docs/a.md"} {
		assert.Equal(t, []string{"own", "web"}, chosen(path), path)
	}
	for _, path := range []string{"a.tsx", "src/site/y.css", "src/docs/a.md"} {
		assert.Equal(t, []string{"own"}, chosen(path), path)
	}

	_, err = openWith(t, map[string]string{"patterns/bad.md": "---\npaths: ['[']\n---\nx"})
	assert.ErrorContains(t, err, ".ddx/patterns/bad.md")
}
