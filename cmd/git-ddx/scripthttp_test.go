package main

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// scriptServe serves the repositories in $WORK over smart HTTP on loopback, at $URL. While the file
// $WORK/http-status exists, every request gets the status in it; $WORK/http-push-status does that
// for pushes alone. If $WORK/http-lose-reply exists, the next push is carried out and its reply is dropped.
// See [throttle] for $WORK/http-busy.
func scriptServe(ts *testscript.TestScript, _ bool, _ []string) {
	work := ts.Getenv("WORK")
	backend := &cgi.Handler{
		Path: filepath.Join(work, "bin", "git"),
		Args: []string{"-c", "http.receivepack=true", "http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + work, "GIT_HTTP_EXPORT_ALL=1"},
	}
	for _, name := range []string{"PATH", "HOME", "WORK", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM"} {
		backend.Env = append(backend.Env, name+"="+ts.Getenv(name))
	}
	limit := &throttle{file: filepath.Join(work, "http-busy")}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if limit.refuses(w, r) {
			return
		}
		pushing := r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "receive-pack")
		status, err := os.ReadFile(filepath.Join(work, "http-status"))
		if err != nil && pushing {
			status, err = os.ReadFile(filepath.Join(work, "http-push-status"))
		}
		if err == nil {
			code, _ := strconv.Atoi(strings.TrimSpace(string(status)))
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(code)
			return
		}
		if pushing && os.Remove(filepath.Join(work, "http-lose-reply")) == nil {
			backend.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		backend.ServeHTTP(w, r)
	}))
	ts.Defer(server.Close)
	ts.Setenv("URL", server.URL)
}

// throttle takes the lines of a file in turn. Each is "METHOD SERVICE STATUS [RETRY-AFTER]", and is the
// answer to the next such request. A request that comes before that time is up creates FILE-too-soon.
type throttle struct {
	file string

	mu    sync.Mutex
	until time.Time
}

func (t *throttle) refuses(w http.ResponseWriter, r *http.Request) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Now().Before(t.until) {
		_ = os.WriteFile(t.file+"-too-soon", nil, 0o666)
	}
	lines, _ := os.ReadFile(t.file)
	line, rest, _ := strings.Cut(string(lines), "\n")
	var method, service string
	var status, seconds int
	_, _ = fmt.Sscan(line, &method, &service, &status, &seconds) // the last is optional
	if method != r.Method || !strings.HasSuffix(r.URL.String(), service) {
		return false
	}
	_ = os.WriteFile(t.file, []byte(rest), 0o666)
	if seconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
		t.until = time.Now().Add(time.Duration(seconds) * time.Second)
	}
	w.WriteHeader(status)
	return true
}
