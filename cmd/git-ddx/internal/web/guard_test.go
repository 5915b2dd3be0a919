package web

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

// served is a board on a project without beads.
type served struct {
	*Server
	t *testing.T
}

func serveEmptyProject(t *testing.T) served {
	dir := filepath.Join(gittest.Seal(t), "project")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, bead.Folder), 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(dir, config.File), []byte("id_prefix: app\n"), 0o666))
	gittest.Git(t, dir, "init")
	gittest.Git(t, dir, "commit", "--allow-empty", "--message=Start")
	ctx, stop := context.WithCancel(context.Background())
	s, err := Listen(ctx, Options{Root: dir})
	require.NoError(t, err)
	ended := make(chan error)
	go func() { ended <- s.Serve() }()
	t.Cleanup(func() {
		stop()
		assert.NoError(t, <-ended)
	})
	return served{s, t}
}

type answer struct {
	status int
	header http.Header
	body   string
}

// ask sends what a browser on the board's own page would, but for some pairs of a header and its value.
func (s served) ask(method, path, body string, changes ...string) answer {
	origin := "http://" + s.guard.host
	r, err := http.NewRequest(method, origin+path, strings.NewReader(body))
	require.NoError(s.t, err)
	r.Close = true
	r.Header = http.Header{
		"Host": {r.Host}, "Origin": {origin}, "Authorization": {"Bearer " + s.guard.token},
		"Content-Type": {"application/x-www-form-urlencoded"},
	}
	for i := 0; i < len(changes); i += 2 {
		r.Header.Set(changes[i], changes[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := new(http.Transport).RoundTrip(r)
	require.NoError(s.t, err)
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.NoError(s.t, response.Body.Close())
	return answer{response.StatusCode, response.Header, string(text)}
}

func (s served) beadFiles() []os.DirEntry {
	entries, err := os.ReadDir(filepath.Join(s.options.Root, bead.Folder))
	require.NoError(s.t, err)
	return entries
}

func TestEveryRouteWantsTheToken(t *testing.T) {
	s := serveEmptyProject(t)
	for _, path := range []string{
		"/", "/board", "/new", "/beads/app-1/approve", "/static/", "/projects/other/",
		"/nothing", "/?token=wrong", "/?token=",
	} {
		for _, method := range []string{"GET", "POST"} {
			for _, offered := range []string{"", "Bearer wrong", "Bearer " + s.guard.oneTime} {
				assert.Equal(t, http.StatusUnauthorized,
					s.ask(method, path, "title=A", "Authorization", offered).status, "%s %s", method, path)
			}
		}
	}
	assert.Empty(t, s.beadFiles())
}

func TestTheTokenGoesToTheScriptAndIntoNoCookie(t *testing.T) {
	s := serveEmptyProject(t)
	once, err := url.Parse(s.OneTimeAddress())
	require.NoError(t, err)
	assert.Equal(t, entrance, s.ask("GET", once.RequestURI(), "", "Authorization", "", "Accept", "text/html").body)

	admitted := s.ask("GET", once.RequestURI(), "", "Authorization", "")
	assert.Equal(t, s.guard.token, admitted.header.Get("Board-Token"))
	assert.Empty(t, admitted.header.Get("Set-Cookie"))
	assert.Equal(t, http.StatusUnauthorized, s.ask("GET", once.RequestURI(), "", "Authorization", "").status)
	assert.NotContains(t, s.ask("GET", "/charts?token="+s.guard.token, "", "Authorization", "").body, s.guard.token)
}

func TestAnActionThatIsSentSeveralTimesHappensOnce(t *testing.T) {
	s := serveEmptyProject(t)
	assert.Contains(t, s.ask("POST", "/new", "key=k").body, "needs a title")
	var sending sync.WaitGroup
	for range 8 {
		sending.Go(func() { assert.Contains(t, s.ask("POST", "/new", "title=A&key=k").body, "Created app-") })
		sending.Go(func() { assert.Equal(t, http.StatusOK, s.ask("GET", "/", "").status) })
	}
	sending.Wait()
	require.Len(t, s.beadFiles(), 1)

	id, _, _ := strings.Cut(s.beadFiles()[0].Name(), ".")
	assert.Contains(t, s.ask("POST", "/beads/"+id+"/close", "").body, "has changed since you saw it",
		"it names nothing that was seen")
}

func TestOnlyAPostFromItsOwnPageChangesAnything(t *testing.T) {
	s := serveEmptyProject(t)
	for _, origin := range []string{"", "null", "http://127.0.0.1:1", "https://" + s.guard.host} {
		assert.Equal(t, http.StatusForbidden, s.ask("POST", "/new", "title=A", "Origin", origin).status, origin)
	}
	assert.Equal(t, http.StatusForbidden, s.ask("GET", "/", "", "Host", "board.invalid", "Origin", "").status)
	assert.Equal(t, http.StatusOK, s.ask("GET", "/new?title=A", "").status)
	assert.Equal(t, http.StatusRequestEntityTooLarge, s.ask("POST", "/new", "title=A&notes="+strings.Repeat("a", maxBody)).status)
	assert.Empty(t, s.beadFiles())

	assert.Contains(t, s.ask("POST", "/new", "title=A").body, "Created app-")
	require.Len(t, s.beadFiles(), 1)
	id, _, _ := strings.Cut(s.beadFiles()[0].Name(), ".")
	assert.Equal(t, http.StatusNotFound, s.ask("GET", "/beads/"+id+"/close", "").status)
	assert.Contains(t, s.ask("GET", "/beads/"+id, "").body, `class="badge ready"`)
}

func TestAnEmptyProjectsPagesSayWhatToDoAndAllowNoInlineScript(t *testing.T) {
	s := serveEmptyProject(t)
	for _, path := range []string{"/", "/board", "/graph", "/attempts", "/charts"} {
		page := s.ask("GET", path, "")
		assert.Equal(t, http.StatusOK, page.status, path)
		assert.Regexp(t, `(?s)(class="empty"|id="guide").*<code>git ddx `, page.body, path)
		assert.Contains(t, page.header.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';")
	}
}

func TestABadAddressIsExplained(t *testing.T) {
	s := serveEmptyProject(t)
	for path, status := range map[string]int{
		"/beads/app-9": 404, "/beads/app-9/attempts/x": 404, "/beads/..%2F..%2Fx": 404, "/beads/..%2Fx/attempts/y": 404, "/graph?bead=app-9": 404,
		"/projects/other/": 404, "/charts?days=0": 400, "/board?state=asleep": 400, "/board?priority=high9": 400,
	} {
		page := s.ask("GET", path, "")
		assert.Equal(t, status, page.status, path)
		assert.Contains(t, page.body, "data-problem", path)
	}
	assert.Equal(t, http.StatusOK, s.ask("GET", "/attempts?page=99999999999999999999", "").status)
}
