// Package proc runs the programs that a project configures (agents, setup and checks) so that none
// of them, and none of their descendants, outlives its run or its worker.
package proc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
)

// grace is how long a program has between SIGTERM and SIGKILL.
const grace = 5 * time.Second

// markerEnv is inherited by every descendant, so that one which leaves its process group can still
// be found. It lists the runs that a process belongs to, outermost first.
const markerEnv = "DDX_RUN"

// Command is a program to run.
type Command struct {
	Argv []string
	Dir  string
	// Env is added to this process's environment, less git's repository variables.
	Env []string
	// Inherit, which may be nil, chooses the variables of this process that the command gets.
	Inherit func(name, value string) bool
	// Stdin may be nil. It is read in the background, so its owner must end it when the command has ended.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Stop is the signal that asks the program to end early. The default is SIGTERM.
	Stop syscall.Signal
	// Group, which may be nil, returns the process group that should get Stop, or 0 for the program's own.
	Group func() int
	// Files are open in the program as its descriptors from 3 on.
	Files []*os.File
}

func (c Command) inherited() []string {
	return slices.DeleteFunc(gitstore.ChildEnv(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return c.Inherit != nil && !c.Inherit(name, value)
	})
}

func (c Command) stop(ownGroup int) error {
	signal := cmp.Or(c.Stop, syscall.SIGTERM)
	if c.Group != nil {
		if group := c.Group(); group > 1 && syscall.Kill(-group, signal) == nil {
			return nil
		}
	}
	return syscall.Kill(-ownGroup, signal)
}

// Runner runs commands as [Supervisor.Run] does.
type Runner interface {
	Run(context.Context, Command) (int, error)
}

// NotFound is the status with which the shell says that there is no such command.
const NotFound = 127

// Shell returns the Argv that runs a line of shell.
func Shell(script string) []string { return []string{"/bin/sh", "-c", script} }

// Supervisor runs commands for one worker. The zero value is ready to use, but only one made by
// [Guarded] also cleans up after the worker is killed.
type Supervisor struct {
	mu     sync.Mutex
	id     string
	runs   int
	groups []int
	guard  *guard
}

// Run runs a command until it exits or ctx ends, then kills whatever it left running. It returns
// the exit status, 128 plus the signal for a death by signal. The error is set only if the command
// could not start or ctx ended, and is then the context's cause.
func (s *Supervisor) Run(ctx context.Context, c Command) (int, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	marker, markerEntry := s.mark()
	cmd := exec.CommandContext(ctx, c.Argv[0], c.Argv[1:]...)
	cmd.Dir = c.Dir
	cmd.Env = slices.Concat(c.inherited(), c.Env, []string{"PWD=" + c.Dir, markerEntry})
	// A session of its own means no terminal: Ctrl-C goes to the worker, and no prompt can hang.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return c.stop(cmd.Process.Pid) }
	cmd.ExtraFiles = c.Files
	cmd.WaitDelay = grace

	streams, err := connect(cmd, c)
	if err != nil {
		return 0, err
	}
	defer streams.finish()
	if err := s.start(cmd); err != nil {
		return 0, fmt.Errorf("cannot start %s: %w", c.Argv[0], err)
	}
	streams.started()
	err = cmd.Wait()
	killAll(marker, []int{cmd.Process.Pid})
	s.forget(cmd.Process.Pid)

	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil && err != nil:
		return 0, context.Cause(ctx)
	case errors.As(err, &exit):
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return 128 + int(status.Signal()), nil
		}
		return exit.ExitCode(), nil
	}
	return 0, err
}

// Adopt returns an environment entry for a process that is started elsewhere, such as the git that
// runs a commit hook, so that it too dies with the worker.
func (s *Supervisor) Adopt() string {
	_, entry := s.mark()
	return entry
}

func (s *Supervisor) mark() (marker, envEntry string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.id == "" {
		s.id = rand.Text()
	}
	s.runs++
	marker = fmt.Sprintf("%s.%d;", s.id, s.runs)
	return marker, markerEnv + "=" + os.Getenv(markerEnv) + marker
}

func (s *Supervisor) start(cmd *exec.Cmd) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := cmd.Start(); err != nil {
		return err
	}
	s.groups = append(s.groups, cmd.Process.Pid)
	s.guard.tell(s.groups)
	return nil
}

func (s *Supervisor) forget(group int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.groups = slices.DeleteFunc(s.groups, func(g int) bool { return g == group })
	s.guard.tell(s.groups)
}

// streams are a command's pipes. We own them, and not os/exec, so that waiting for the command does
// not mean waiting for a background child that inherited them.
type streams struct {
	theirs, ours []*os.File
	copying      sync.WaitGroup
}

func connect(cmd *exec.Cmd, c Command) (*streams, error) {
	s := &streams{}
	stdin, feed, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Stdin = stdin
	s.theirs = append(s.theirs, stdin)
	go func() {
		if c.Stdin != nil {
			_, _ = io.Copy(feed, c.Stdin) // the command need not read it all
		}
		_ = feed.Close()
	}()
	if cmd.Stdout, err = s.output(c.Stdout); err == nil {
		cmd.Stderr = cmd.Stdout // one pipe keeps the order of the two
		if c.Stderr != c.Stdout {
			cmd.Stderr, err = s.output(c.Stderr)
		}
	}
	if err != nil {
		s.finish()
	}
	return s, err
}

func (s *streams) output(to io.Writer) (io.Writer, error) {
	if to == nil {
		return nil, nil
	}
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.theirs, s.ours = append(s.theirs, write), append(s.ours, read)
	s.copying.Go(func() {
		_, _ = io.Copy(to, read)
		_, _ = io.Copy(io.Discard, read) // a full disk must not block the command
	})
	return write, nil
}

func (s *streams) started() {
	for _, file := range s.theirs {
		_ = file.Close()
	}
}

func (s *streams) finish() {
	s.started()
	for _, file := range s.ours {
		_ = file.SetReadDeadline(time.Now().Add(grace)) // for a holder that could not be found
	}
	s.copying.Wait()
	for _, file := range s.ours {
		_ = file.Close()
	}
}
