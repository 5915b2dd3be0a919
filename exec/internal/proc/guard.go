package proc

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// ReapCommand is the hidden subcommand that must call [Reap] with its arguments.
const ReapCommand = "internal-reap"

// guardScript sleeps on a pipe that only the worker holds open. If the pipe closes without a last
// line of "done", the worker was killed, and the last line lists its process groups. A shell waits
// more cheaply than a second git-ddx would, and survives 'pkill git-ddx'.
const guardScript = `while read -r line; do last=$line; done; [ "$last" = done ] || exec "$0" ` + ReapCommand + ` "$1" $last`

type guard struct {
	cmd  *exec.Cmd
	pipe io.WriteCloser
}

// Guarded returns a Supervisor whose commands are killed even if this process is. Close it when done.
func Guarded() (*Supervisor, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s := &Supervisor{id: rand.Text()}
	cmd := exec.Command("/bin/sh", "-c", guardScript, self, s.id)
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	s.guard = &guard{cmd, pipe}
	return s, cmd.Start()
}

// ID identifies the supervisor's processes to [Reap].
func (s *Supervisor) ID() string { return s.id }

// Close kills any process that is left and dismisses the guard.
func (s *Supervisor) Close() {
	if s.guard == nil {
		return
	}
	if s.runs > 0 {
		killAll(s.id, nil)
	}
	_, _ = io.WriteString(s.guard.pipe, "done\n")
	_ = s.guard.pipe.Close()
	_ = s.guard.cmd.Wait()
}

func (g *guard) tell(groups []int) {
	if g != nil {
		_, _ = fmt.Fprintln(g.pipe, strings.Trim(fmt.Sprint(groups), "[]"))
	}
}

// Reap kills the processes of the supervisor with the given ID, and the given process groups.
func Reap(id string, groups ...string) {
	var numbers []int
	for _, group := range groups {
		if n, err := strconv.Atoi(group); err == nil && n > 1 {
			numbers = append(numbers, n)
		}
	}
	if len(id) == len(rand.Text()) { // a short ID would match other workers' processes
		killAll(id, numbers)
	}
}

// killAll kills the process groups, then every process that carries the marker, until none is left.
func killAll(marker string, groups []int) {
	for _, group := range groups {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
	for range 200 {
		strays := marked(marker)
		if len(strays) == 0 {
			return
		}
		for _, pid := range strays {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		time.Sleep(time.Millisecond)
	}
}

// marked lists the live processes that carry the marker. Without /proc, as on macOS, it finds none.
func marked(marker string) []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		environ, _ := os.ReadFile("/proc/" + entry.Name() + "/environ")
		for variable := range bytes.SplitSeq(environ, []byte{0}) {
			if bytes.HasPrefix(variable, []byte(markerEnv+"=")) && bytes.Contains(variable, []byte(marker)) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}
