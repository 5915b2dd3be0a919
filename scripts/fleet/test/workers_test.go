//go:build fleet

// Package test tries the files for running a fleet. Run it with 'make test-fleet'.
package test

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/exec/forgetest"
	"github.com/git-ddx/git-ddx/scripts/internal/rig"
)

const (
	token    = "made-up-token-0123456789"
	beads    = 16
	patience = 3 * time.Minute
)

// The first agent at each of app-1 to app-4 does half of the work, names its worker and waits to be stopped.
const project = `git init -q project; cd project; git ddx init --no-hooks
cat >agent.sh <<'END'
case $DDX_BEAD_ID in app-[1-4]) if mkdir "$RIG/marks/$DDX_BEAD_ID.begun" 2>/dev/null; then
	echo half >>$DDX_BEAD_ID.txt
	echo $WORKER >"$RIG/marks/$DDX_BEAD_ID.worker"
	sleep 600
fi ;; esac
echo done >>$DDX_BEAD_ID.txt
END
cat >.ddx/config.yaml <<'END'
tiers: [{power: 3, harness: script}]
harnesses: {script: {command: sh agent.sh, billing: local}}
checks: ["true"]
review: none
lease: 15s
END
mkdir "$RIG/marks"
echo "sandbox: {env: [RIG, WORKER], write: ['$RIG/marks']}" >>.ddx/config.yaml
for n in $(seq $1); do git ddx bead create "Task $n" --id app-$n; done
git add .; git commit -qm Beads
for n in $(seq 60); do git commit -q --allow-empty -m "Change $n"; done
git clone -q --bare . ../project.git; git -C ../project.git config http.receivepack true`

// fleet is a project on a host that wants a token.
type fleet struct {
	*rig.Rig
	t       *testing.T
	url     string
	workers []*worker
	env     []string // for each worker
}

// worker is the entry script, on a disk of its own.
type worker struct {
	cmd  *exec.Cmd
	disk string
	log  strings.Builder
}

func newFleet(t *testing.T) *fleet {
	r, err := rig.New("../../../bin/git-ddx")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(r.Dir) })
	_, err = r.Sh(r.Dir, project, fmt.Sprint(beads))
	require.NoError(t, err)
	git := &cgi.Handler{Path: r.Bin("git"), Args: []string{"http-backend"}, Env: append([]string{"GIT_PROJECT_ROOT=" + r.Dir, "GIT_HTTP_EXPORT_ALL=1"}, r.Env...)}
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if _, password, _ := req.BasicAuth(); password != token {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		git.ServeHTTP(w, req)
	}))
	t.Cleanup(host.Close)
	return &fleet{Rig: r, t: t, url: host.URL + "/project.git"}
}

// start runs a worker with no git identity and no credentials but the token.
func (f *fleet) start(args ...string) *worker {
	entry, err := filepath.Abs("../entry.sh")
	require.NoError(f.t, err)
	name := fmt.Sprint(len(f.workers))
	w := &worker{disk: filepath.Join(f.Dir, "disk-"+name)}
	require.NoError(f.t, os.Mkdir(w.disk, 0o777))
	w.cmd = f.Command(w.disk, "sh", append([]string{entry}, args...)...)
	w.cmd.Env = slices.Concat(f.Env, f.env, []string{
		"WORKER=" + name, "HOME=" + w.disk, "TMPDIR=" + w.disk, "GIT_CONFIG_GLOBAL=" + filepath.Join(w.disk, ".gitconfig"),
		"DDX_REPOSITORY=" + f.url, "DDX_GIT_TOKEN=" + token, "GITHUB_STEP_SUMMARY=" + filepath.Join(f.Dir, "summary-"+name),
	})
	w.cmd.Stdout, w.cmd.Stderr, w.cmd.SysProcAttr = &w.log, &w.log, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(f.t, w.cmd.Start())
	f.workers = append(f.workers, w)
	f.t.Cleanup(func() {
		if w.cmd.ProcessState == nil {
			w.kill()
		}
		if f.t.Failed() {
			f.t.Logf("worker %s:\n%s", name, &w.log)
		}
	})
	return w
}

// wait returns the worker's exit status, and takes its disk away.
func (w *worker) wait() int {
	if w.cmd.ProcessState == nil {
		hung := time.AfterFunc(patience, func() { _ = syscall.Kill(-w.cmd.Process.Pid, syscall.SIGKILL) })
		_ = w.cmd.Wait()
		hung.Stop()
		_ = os.RemoveAll(w.disk)
	}
	return w.cmd.ProcessState.ExitCode()
}

func (w *worker) kill() {
	_ = syscall.Kill(-w.cmd.Process.Pid, syscall.SIGKILL)
	w.wait()
}

// workerAt waits until an agent is half way through a bead.
func (f *fleet) workerAt(bead string) *worker {
	var number int
	require.Eventually(f.t, func() bool {
		name, _ := os.ReadFile(filepath.Join(f.Dir, "marks", bead+".worker"))
		_, err := fmt.Sscanln(string(name), &number)
		return err == nil
	}, patience, 50*time.Millisecond, "no agent started on %s", bead)
	return f.workers[number]
}

func (f *fleet) onHost(script string) string {
	out, err := f.Sh(filepath.Join(f.Dir, "project.git"), script)
	require.NoError(f.t, err)
	return out
}

func (f *fleet) landed() []string {
	return strings.Fields(f.onHost(`git log --format=%B main | sed -n 's/^Closes: //p' | sort -t- -k2n`))
}

func TestEightWorkersOfWhichSomeAreStoppedAndReplaced(t *testing.T) {
	f := newFleet(t)
	for range 8 {
		f.start("--max-cost=20", "--for=5h")
	}
	for _, bead := range []string{"app-1", "app-2"} {
		f.workerAt(bead).kill()
		f.start()
	}
	for bead, signal := range map[string]syscall.Signal{"app-3": syscall.SIGTERM, "app-4": syscall.SIGINT} {
		w := f.workerAt(bead)
		require.NoError(t, w.cmd.Process.Signal(signal))
		require.Equal(t, 130, w.wait())
		f.start()
	}
	for _, w := range f.workers {
		if w.cmd.ProcessState == nil {
			require.Equal(t, 0, w.wait())
		}
	}
	// Later runs on the schedule find that the killed workers' leases have run out.
	for deadline := time.Now().Add(patience); len(f.landed()) < beads && time.Now().Before(deadline); time.Sleep(time.Second) {
		require.Equal(t, 0, f.start().wait())
	}

	var all []string
	for n := range beads {
		all = append(all, fmt.Sprint("app-", n+1))
	}
	assert.Equal(t, all, f.landed(), "each bead lands once")
	assert.Equal(t, "half\ndone\nhalf\ndone", f.onHost(`git show main:app-3.txt main:app-4.txt`), "another machine carries on from a stopped one's work")
	assert.Equal(t, "2 2", f.onHost(`echo $(for n in 3 4; do git for-each-ref refs/ddx/attempts/app-$n | wc -l; done)`), "the evidence outlasts the disks")

	last := f.start()
	require.Equal(t, 0, last.wait())
	assert.Contains(t, last.log.String(), "Nothing to do", "a shallow clone redoes no closed work")
	summaries, err := f.Sh(f.Dir, `cat summary-*`)
	require.NoError(t, err)
	assert.Contains(t, summaries, "Task 3")
	for _, w := range f.workers {
		assert.NotContains(t, w.log.String(), token)
	}
}

func TestAMistakeInTheArgumentsFailsTheJob(t *testing.T) {
	f := newFleet(t)
	assert.Equal(t, 2, f.start("--jobs=many").wait())
	f.url = ""
	w := f.start()
	assert.Equal(t, 2, w.wait())
	assert.Contains(t, w.log.String(), "DDX_REPOSITORY is not set")
}

func TestAWorkerOpensRequestsOnTheForgeThatItIsToldOf(t *testing.T) {
	f := newFleet(t)
	_, err := f.Sh(filepath.Join(f.Dir, "project"), `echo 'land: branch' >>.ddx/config.yaml; git commit -qam Requests
		for n in 1 2 3 4; do mkdir "$RIG/marks/app-$n.begun"; done`)
	require.NoError(t, err)
	forge := forgetest.StartFake(t, "gitlab", f.Dir)
	_, err = f.Sh(filepath.Join(f.Dir, "project"), `ADMIN=1 git push -q "$1" main`, forge.Site().Remote)
	require.NoError(t, err)
	f.url = "file://" + forge.Site().Remote
	f.env = []string{"DDX_FORGE=gitlab", "DDX_FORGE_URL=" + forge.Site().URL, "GITLAB_TOKEN=" + forge.Site().Token}
	require.Equal(t, 0, f.start("--once").wait())
	assert.Contains(t, forge.Show(1), "state: open")
}
