package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// servedProject is a project with one bead, an agent that does not finish, and a running server.
type servedProject struct {
	testing.TB
	root, socket string
	env          []string
}

func serveProject(t testing.TB) servedProject {
	dir, err := os.MkdirTemp("/tmp", "ddx-") // short enough to dial as any client would
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	dir, err = filepath.EvalSymlinks(dir)
	require.NoError(t, err)
	env, err := sealedEnv(dir)
	require.NoError(t, err)
	config, err := os.ReadFile("testdata/config.yaml")
	require.NoError(t, err)
	p := servedProject{t, filepath.Join(dir, "app"), filepath.Join(dir, "home/.local/state/git-ddx/server.sock"), env}
	require.NoError(t, os.MkdirAll(filepath.Join(p.root, ".ddx"), 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(p.root, ".ddx/config.yaml"), config, 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "implement.sh"), []byte("sleep 600\n"), 0o666))
	p.run("/bin/sh", "-ec", "git init -q; git ddx bead create Slow; git add -A; git commit -qm Start")

	server := p.command(binary, "server")
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		assert.NoError(t, server.Process.Signal(syscall.SIGTERM))
		assert.NoError(t, server.Wait())
	})
	require.Eventually(t, func() bool { return p.command(binary, "server", "status").Run() == nil }, time.Minute, 20*time.Millisecond)
	return p
}

func (p servedProject) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = p.root, p.env
	return cmd
}

func (p servedProject) run(name string, args ...string) []byte {
	out, err := p.command(name, args...).CombinedOutput()
	require.NoError(p, err, "%s", out)
	return out
}

// BenchmarkSubmit times 'work' from the start of its process to its exit, with a server running.
func BenchmarkSubmit(b *testing.B) {
	p := serveProject(b)
	var slowest time.Duration
	for b.Loop() {
		began := time.Now()
		out := p.run(binary, "work", "--json")
		slowest = max(slowest, time.Since(began))
		b.StopTimer()
		var worker struct {
			ID string `json:"worker_id"`
		}
		require.NoError(b, json.Unmarshal(out, &worker))
		p.run(binary, "server", "workers", "stop", worker.ID)
		b.StartTimer()
	}
	b.ReportMetric(float64(slowest.Microseconds())/1000, "slowest-ms")
}

func TestRoutes(t *testing.T) {
	p := serveProject(t)
	web := http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", p.socket) },
	}}
	var env [][]byte
	for _, entry := range p.env {
		env = append(env, []byte(entry))
	}
	submission := func(root, dir string, flags ...string) string {
		body, err := json.Marshal(map[string]any{"project_root": root, "dir": dir, "flags": flags, "env": env})
		require.NoError(t, err)
		return string(body)
	}
	for _, step := range []struct {
		request, body string
		status        int
		want          string
	}{
		{"GET /v1/projects", "", 200, `"name":"app"`},
		{"POST /v1/workers", "{", 400, "invalid request"},
		{"POST /v1/workers", `{"max_cost":1}`, 400, "max_cost"},
		{"POST /v1/workers", submission(p.root, p.root) + "{}", 400, "more follows"},
		{"POST /v1/workers", submission("app", p.root), 400, "absolute"},
		{"POST /v1/workers", submission(p.root, p.root, "once"), 400, "--name"},
		{"POST /v1/workers", submission(p.root, p.root, "--model="+strings.Repeat("x", 4<<20)), 413, "too large"},
		{"POST /v1/workers", submission(filepath.Dir(p.root), p.root), 403, "projects register"},
		{"POST /v1/workers", submission(p.root, p.root+"/gone"), 500, "cannot start a worker"},
		{"GET /v1/workers", "", 200, "[]"},
		{"POST /v1/workers", submission(p.root, p.root, "--once"), 201, `"worker_id":"w-1"`},
		{"GET /v1/workers/w-1", "", 200, `"state":"running"`},
		{"POST /v1/workers/w-1/stop", "", 200, `"state":"stopped"`},
		{"GET /v1/workers/w-2", "", 404, "no such worker"},
		{"GET /v2/server", "", 404, "speaks /v1"},
	} {
		method, path, _ := strings.Cut(step.request, " ")
		request, err := http.NewRequest(method, "http://git-ddx"+path, strings.NewReader(step.body))
		require.NoError(t, err)
		response, err := web.Do(request)
		require.NoError(t, err, step.request)
		var reply json.RawMessage
		require.NoError(t, json.NewDecoder(response.Body).Decode(&reply))
		require.NoError(t, response.Body.Close())
		assert.Equal(t, step.status, response.StatusCode, "%s: %s", step.request, reply)
		assert.Contains(t, string(reply), step.want)
	}
}
