package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

// TestMain lets the test binary stand in for git-ddx: as the reaper, and as a worker that is killed.
func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case ReapCommand:
		Reap(os.Args[2], os.Args[3:]...)
	case "worker":
		s, err := Guarded()
		if err != nil {
			panic(err)
		}
		_, _ = s.Run(context.Background(), Command{Argv: Shell(os.Args[2]), Dir: os.Args[3]})
	default:
		m.Run()
	}
}

// leaveTwo starts one process in the shell's group and one in a session of its own.
const leaveTwo = `sleep 600 & echo $! >pids.tmp; setsid sleep 600 & echo $! >>pids.tmp; mv pids.tmp pids; `

func needProc(t *testing.T) {
	if _, err := os.Stat("/proc/self/environ"); err != nil {
		t.Skip("a process that leaves its group is found through /proc")
	}
}

// running counts the processes of leaveTwo that are alive.
func running(dir string) (count int) {
	pids, _ := os.ReadFile(filepath.Join(dir, "pids"))
	for pid := range strings.FieldsSeq(string(pids)) {
		if line, _ := os.ReadFile("/proc/" + pid + "/cmdline"); len(line) > 0 {
			count++
		}
	}
	return count
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 5*time.Millisecond)
}

func TestRunReportsHowACommandEnded(t *testing.T) {
	dir := gittest.Seal(t)
	var s Supervisor
	for script, want := range map[string]int{"true": 0, "exit 7": 7, "no-such-program": NotFound, "kill -9 $$": 137} {
		status, err := s.Run(t.Context(), Command{Argv: Shell(script), Dir: dir})
		require.NoError(t, err)
		assert.Equal(t, want, status, script)
	}
	_, err := s.Run(t.Context(), Command{Argv: []string{"/no/such/program"}, Dir: dir})
	assert.ErrorContains(t, err, "cannot start")
}

func TestRunPassesInputAndNoRepository(t *testing.T) {
	dir := gittest.Seal(t)
	t.Setenv("GIT_DIR", "/elsewhere")
	var s Supervisor
	var out strings.Builder
	_, err := s.Run(t.Context(), Command{Argv: Shell(`cat; echo "[$GIT_DIR]" >&2; echo $A`), Dir: dir, Env: []string{"A=b"}, Stdin: strings.NewReader("in\n"), Stdout: &out, Stderr: &out})
	require.NoError(t, err)
	assert.Equal(t, "in\n[]\nb\n", out.String())
}

func TestRunKillsWhatACommandLeaves(t *testing.T) {
	needProc(t)
	dir := gittest.Seal(t)
	var s Supervisor
	_, err := s.Run(t.Context(), Command{Argv: Shell(leaveTwo), Dir: dir, Stdout: io.Discard})
	require.NoError(t, err)
	require.FileExists(t, filepath.Join(dir, "pids"))
	eventually(t, func() bool { return running(dir) == 0 })
}

// cancelOnWrite ends a context as soon as a command prints.
type cancelOnWrite func()

func (c cancelOnWrite) Write(p []byte) (int, error) {
	c()
	return len(p), nil
}

func TestAnEndedContextStopsACommandGently(t *testing.T) {
	dir := gittest.Seal(t)
	cause := errors.New("timed out")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	var s Supervisor
	_, err := s.Run(ctx, Command{
		Argv: Shell(`trap 'touch told; exit 1' INT; echo ready; while :; do sleep 1; done`), Dir: dir,
		Stdout: cancelOnWrite(func() { cancel(cause) }), Stop: syscall.SIGINT,
	})
	require.ErrorIs(t, err, cause)
	assert.FileExists(t, filepath.Join(dir, "told"))
}

func TestTheGuardKillsTheCommandsOfAKilledWorker(t *testing.T) {
	needProc(t)
	dir := gittest.Seal(t)
	self, err := os.Executable()
	require.NoError(t, err)
	worker := exec.Command(self, "worker", leaveTwo+"wait", dir)
	require.NoError(t, worker.Start())
	eventually(t, func() bool { return running(dir) == 2 })
	require.NoError(t, worker.Process.Kill())
	_ = worker.Wait()
	eventually(t, func() bool { return running(dir) == 0 })
}
