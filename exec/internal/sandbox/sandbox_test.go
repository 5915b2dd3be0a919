package sandbox

import (
	"bufio"
	"errors"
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

	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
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

func write(t *testing.T, dir, name, content string) {
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
}

func read(dir, name string) string { return string(readLogin(filepath.Join(dir, name))) }

const before, refreshed = `{"account":{"refreshToken":"one"}}`, `{"account":{"refreshToken":"two"},"at":1}`

func TestOnlyARefreshedLoginIsKept(t *testing.T) {
	const blank, another = `{"account":{"refreshToken":""}}`, `{"account":{"refreshToken":"three"}}`
	for name, c := range map[string]struct{ inside, outside, wantInside, wantOutside string }{
		"refreshed inside":      {refreshed, before, refreshed, refreshed},
		"refreshed outside":     {before, refreshed, refreshed, refreshed},
		"both":                  {another, refreshed, refreshed, refreshed},
		"half written":          {`{"account":`, before, `{"account":`, before},
		"half written outside":  {before, `{"account":`, before, `{"account":`},
		"logged out inside":     {`{}`, before, before, before},
		"logged out outside":    {before, blank, blank, blank},
		"lost a race inside":    {blank, before, before, before},
		"lost a race outside":   {refreshed, blank, refreshed, refreshed},
		"another account added": {`{"account":{"refreshToken":"one"},"other":{}}`, before, before, before},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, dir, "agreed", before)
			write(t, dir, "inside", c.inside)
			write(t, dir, "outside", c.outside)
			require.NoError(t, login{dir + "/outside", dir + "/inside", dir + "/agreed"}.sync())
			assert.Equal(t, c.wantInside, read(dir, "inside"))
			assert.Equal(t, c.wantOutside, read(dir, "outside"))
		})
	}
}

func TestARefreshOutlivesAKilledWorkerAndAChangedSettingDoesNot(t *testing.T) {
	user := t.TempDir()
	folder := Folder{Base: user, Settings: []string{"settings.json", "hooks"}, Logins: []string{"auth.json"}}
	write(t, user, "auth.json", before)
	write(t, user, "settings.json", "{}")
	killed, err := join(folder, Landlock, t.TempDir())
	require.NoError(t, err)
	close(killed.stopping)
	<-killed.done
	require.NoError(t, killed.member.Close())
	for name, content := range map[string]string{"auth.json": refreshed, "settings.json": `{"hooks":1}`, "hooks": "x"} {
		write(t, killed.dir(), name, content)
	}

	next, err := join(folder, Landlock, t.TempDir())
	require.NoError(t, err)
	assert.Equal(t, refreshed, read(user, "auth.json"))
	assert.Equal(t, "{}", read(next.dir(), "settings.json"))
	assert.NoFileExists(t, filepath.Join(next.dir(), "hooks"))
	require.NoError(t, next.leave())
	assert.NoDirExists(t, next.state)
}

func TestTheStrongestKindThatWorksIsChosen(t *testing.T) {
	works := func() error { return nil }
	denied := func() error { return hint.With(errors.New("denied"), "allow it") }
	listed := config.Sandbox{Network: config.Network{Restricted: true}}
	for name, c := range map[string]struct {
		machine  machine
		settings config.Sandbox
		want     Kind
		hint     string
	}{
		"both":          {machine{"linux", works, works, nil}, listed, Bubblewrap, ""},
		"only Landlock": {machine{"linux", denied, works, nil}, config.Sandbox{}, Landlock, ""},
		"hosts": {
			machine{"linux", denied, works, nil},
			listed, "",
			"allow it; or set 'sandbox.network' to open",
		},
		"none": {
			machine{"linux", denied, denied, nil},
			config.Sandbox{},
			"",
			"allow it; or set 'sandbox: {mode: off}'",
		},
		"none, for auto": {
			machine{"linux", denied, denied, nil},
			config.Sandbox{Mode: config.SandboxAuto},
			"",
			"mode: off",
		},
		"off":           {machine{}, config.Sandbox{Mode: config.SandboxOff}, Off, ""},
		"macOS":         {machine{"darwin", nil, nil, works}, config.Sandbox{}, Seatbelt, ""},
		"macOS, hosts":  {machine{"darwin", nil, nil, works}, listed, "", "Linux container"},
		"macOS, failed": {machine{"darwin", nil, nil, denied}, config.Sandbox{}, "", "mode: off"},
	} {
		kind, err := c.machine.choose(c.settings)
		assert.Equal(t, c.want, kind, name)
		assert.Equal(t, c.want == "", err != nil, name)
		assert.Contains(t, hint.Of(err), c.hint, name)
	}
}

func TestTheMacOSProfileTakesPathsAsParameters(t *testing.T) {
	home := resolved(t.TempDir())
	tree := filepath.Join(home, `a "tree")`)
	require.NoError(t, errors.Join(os.Mkdir(tree, 0o700), os.Mkdir(home+"/.ssh", 0o700)))
	argv := view{home: home}.seatbelt([]mount{{readOnly, "/", "/"}, {writable, tree, "/app"}})
	assert.Equal(t, []string{
		sandboxExec, "-D", "P3=/dev", "-D", "P4=/private/var/folders", "-D", "P5=" + home, "-D", "P6=" + home + "/.ssh",
		"-D", "P7=" + tree, "-D", "P8=" + tree, "-p", `(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath (param "P3")))
(allow file-write* (subpath (param "P4")))
(deny file-write* (subpath (param "P5")))
(deny file-read-data (subpath (param "P6")))
(allow file-read-data (subpath (param "P7")))
(allow file-write* (subpath (param "P8")))`,
	}, argv)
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
