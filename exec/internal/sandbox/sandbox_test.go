package sandbox

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAllowList(t *testing.T) {
	list := allowList{"*.example.com", "example.org", "localhost:5432", "127.0.0.1:5432", "[::1]:80"}
	for address, want := range map[string]bool{
		"a.example.com:443": true, "a.b.example.com:80": true, "example.com:443": false, "badexample.com:443": false,
		"a.example.com.test:443": false, "example.org:22": true, "www.example.org:443": false,
		"localhost:5432": true, "localhost:5433": false, "[::1]:80": true, ":80": false,
	} {
		host, port, err := net.SplitHostPort(address)
		require.NoError(t, err)
		assert.Equal(t, want, list.allows(host, port), address)
	}
	assert.Equal(t, []string{"localhost:5432", "[::1]:80"}, list.loopback())
}

func TestArrangeKeepsHiddenFoldersHiddenInsideShownOnes(t *testing.T) {
	assert.Equal(t, []mount{
		{readOnly, "/", "/"},
		{empty, "", "/home"},
		{writable, "/pool/home", "/home/ann"},
		{readOnly, "/home/ann/src", "/home/ann/src"},
		{writable, "/pool/1", "/home/ann/src/app"},
		{empty, "", "/home/ann/src/main/.git"},
	}, arrange([]mount{
		{empty, "", "/home/ann"},
		{empty, "", "/home"},
		{empty, "", "/home/ann/.cache/pool"},
		{empty, "", "/home/ann/src/app"},
		{empty, "", "/home/ann/src/main/.git"},
		{writable, "/pool/home", "/home/ann"},
		{readOnly, "/usr/bin", "/usr/bin"},
		{readOnly, "/home/ann/src/tool", "/home/ann/src/tool"},
		{readOnly, "/home/ann/src", "/home/ann/src"},
		{writable, "/pool/1", "/home/ann/src/app"},
	}))
}

func TestALinkLeftInTheHomeFolderMovesNoMount(t *testing.T) {
	home, elsewhere, tool := t.TempDir(), t.TempDir(), t.TempDir()
	require.NoError(t, os.Symlink(elsewhere, filepath.Join(home, ".kit")))
	_, _, err := makeMountPoints(arrange([]mount{{writable, home, "/home/ann"}, {readOnly, tool, "/home/ann/.kit/bin"}}), "")
	require.NoError(t, err)
	assert.NoDirExists(t, filepath.Join(elsewhere, "bin"))
	assert.DirExists(t, filepath.Join(home, ".kit", "bin"))
}

func TestOnlyARefreshedLoginIsKept(t *testing.T) {
	const before, refreshed = `{"account":{"token":"one"}}`, `{"account":{"token":"two"},"at":1}`
	for name, c := range map[string]struct{ inside, outside, wantInside, wantOutside string }{
		"refreshed inside":  {refreshed, before, refreshed, refreshed},
		"refreshed outside": {before, refreshed, refreshed, refreshed},
		"both":              {`{"account":{}}`, refreshed, refreshed, refreshed},
		"half written":      {`{"account":`, before, `{"account":`, before},
		"logged out":        {`{}`, before, `{}`, before},
		"another account":   {`{"account":{},"other":{}}`, before, `{"account":{},"other":{}}`, before},
	} {
		t.Run(name, func(t *testing.T) {
			user, dir := t.TempDir(), filepath.Join(t.TempDir(), "inside")
			write := func(dir, name, content string) {
				require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
			}
			read := func(dir, name string) string { return string(readLogin(filepath.Join(dir, name))) }
			write(user, "auth.json", before)
			write(user, "settings.json", "{}")
			var kept logins
			_, err := Folder{Path: user, Settings: []string{"settings.json"}, Logins: []string{"auth.json"}}.standIn(view{}, dir, &kept)
			require.NoError(t, err)
			write(dir, "settings.json", `{"hooks":1}`)
			write(dir, "auth.json", c.inside)
			write(user, "auth.json", c.outside)
			require.NoError(t, kept.sync())
			assert.Equal(t, c.wantInside, read(dir, "auth.json"))
			assert.Equal(t, c.wantOutside, read(user, "auth.json"))
			assert.Equal(t, "{}", read(user, "settings.json"))
		})
	}
}

func TestTunnelsGoThroughTheUsersOwnProxy(t *testing.T) {
	theirs := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"+r.Method+" "+r.Host+" "+r.Header.Get("Proxy-Authorization")+"\n")
		_ = conn.Close()
	}))
	defer theirs.Close()
	via := &url.URL{Scheme: "http", Host: theirs.Listener.Addr().String(), User: url.UserPassword("a", "b")}
	p := &proxy{ctx: t.Context(), transport: &http.Transport{Proxy: http.ProxyURL(via)}}
	conn, err := p.dial("made-up.test:443")
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	first, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "CONNECT made-up.test:443 Basic YTpi\n", first)
}

func TestALinkInTheMiddleOfAChainStaysALink(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	chain := []string{"kit/node_modules/tool/cli.js", "dotfiles/bin/tool", "bin/tool"}
	for i, name := range chain {
		file := filepath.Join(home, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o777))
		if i == 0 {
			require.NoError(t, os.WriteFile(file, nil, 0o600))
		} else {
			require.NoError(t, os.Symlink(filepath.Join(home, chain[i-1]), file))
		}
	}
	t.Setenv("PATH", filepath.Join(home, "bin"))
	v := view{checkout: filepath.Join(home, "app"), home: home, hidden: []string{home}}
	mounts := arrange(append(v.hiding(), v.showing(v.toolchains())...))
	assert.Equal(t, filepath.Join(home, "dotfiles/bin"), enclosing(mounts, filepath.Join(home, chain[1])).to)
	assert.Equal(t, empty, enclosing(mounts, filepath.Join(home, "dotfiles/secret")).kind)
}
