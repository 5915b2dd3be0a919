package forge

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLocate(t *testing.T) {
	for _, c := range []struct {
		remote, kind, web string
		want              Location
	}{
		{"git@github.com:o/r.git", "", "", Location{GitHub, "https://github.com", "o/r"}},
		{"https://x:secret@github.com/o/r/", "", "", Location{GitHub, "https://github.com", "o/r"}},
		{"ssh://git@ssh.github.com:443/o/r.git", "", "", Location{GitHub, "https://github.com", "o/r"}},
		{"corp@corp.ghe.com:o/r.git", "", "", Location{GitHub, "https://corp.ghe.com", "o/r"}},
		{"ssh://git@gitlab.corp.example:2222/a/b/c.git", "", "", Location{GitLab, "https://gitlab.corp.example", "a/b/c"}},
		{"https://codeberg.org/o/r", "", "", Location{Gitea, "https://codeberg.org", "o/r"}},
		{"http://box:3000/git/o/r.git", "Forgejo", "", Location{Gitea, "http://box:3000/git", "o/r"}},
		{"https://box/lab/a/b/c.git", "gitlab", "https://box/lab/", Location{GitLab, "https://box/lab", "a/b/c"}},
		{"work:o/r", "", "https://github.com", Location{GitHub, "https://github.com", "o/r"}},
		{"work:o/r", "", "https://github.com/o/r.git", Location{GitHub, "https://github.com", "o/r"}},
		{"work:o/r", "github", "https://box/api/v3", Location{GitHub, "https://box", "o/r"}},
		{"/srv/git/o/r.git", "gitlab", "http://box", Location{GitLab, "http://box", "o/r"}},
	} {
		got, err := locate(c.remote, c.kind, c.web)
		require.NoError(t, err, c.remote)
		assert.Equal(t, c.want, got, c.remote)
	}
	for _, remote := range []string{"", "/srv/github.com/o/r", "https://dev.azure.com/o/p/_git/r", "https://notgithub.com/o/r"} {
		_, err := locate(remote, "", "")
		assert.ErrorIs(t, err, ErrUnknown, remote)
	}
	for settings, want := range map[[3]string]string{
		{"git@box:o/r", "bitbucket", ""}: "unknown ddx.forge 'bitbucket'",
		{"git@box:o/r", "gitea", "box"}:  "not a web address",
		{"/srv/o/r", "gitea", ""}:        "names no host",
		{"git@github.com:r", "", ""}:     "not OWNER/NAME",
	} {
		_, err := locate(settings[0], settings[1], settings[2])
		assert.ErrorContains(t, err, want)
	}
}

func TestAddresses(t *testing.T) {
	hub, lab := Location{GitHub, "https://github.com", "o/r"}, Location{GitLab, "https://gitlab.com", "a/b/c"}
	assert.Equal(t, "https://api.github.com/", hub.api())
	assert.Equal(t, "https://github.com/o/r/compare/main...me:ddx/a%2541?expand=1", hub.NewRequestURL(Branches{"me/r", "ddx/a%41", "main"}))
	assert.Equal(t, "Fixes a/b/c#7", lab.ClosingLine("https://gitlab.com/a/b/c/-/issues/7"))
	assert.Empty(t, hub.ClosingLine("https://github.com/o/other/issues/7"))
}

func TestInert(t *testing.T) {
	for text, want := range map[string]string{
		"This fixes #7 and closes: o/r#8.": "This fixes `#7` and closes: `o/r#8`.",
		"/merge\nsee a/b":                  "\\/merge\nsee a/b",
		"ask @all, not a@example.com":      "ask `@all`, not a@example.com",
		"<!-- git-ddx x -->":               "&lt;!-- git-ddx x -->",
		"```\n@Override\n/path":            "```\n@Override\n/path\n```",
	} {
		assert.Equal(t, want, Inert(text))
	}
	assert.True(t, Ours(Signed("Done.", "k")+"\r\n"))
	assert.False(t, Ours("> Done.\n> "+mark("k")))
}
