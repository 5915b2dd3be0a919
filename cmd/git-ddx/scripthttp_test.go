package main

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// scriptServe serves the repositories in $WORK over smart HTTP on loopback, at $URL. While the file
// $WORK/http-status exists, every request gets the status in it; $WORK/http-push-status does that
// for pushes alone. If $WORK/http-lose-reply exists, the next push is carried out and its reply is dropped.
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
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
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
