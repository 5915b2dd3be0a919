package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/sandbox/relay"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/clip"
)

// statusFD is the first descriptor that bubblewrap gets besides the standard three. The relay's follows it.
const statusFD = 3

// signalled is the least status of a process that a signal has ended.
const signalled = 128

// Needs is what one agent gets and nothing else in the sandbox does.
type Needs struct {
	// Env holds the patterns of its own variables.
	Env []string
	// Hosts are its provider's.
	Hosts []string
	// Read are further files and folders to show.
	Read    []string
	Folders []Folder
}

// Use describes a session.
type Use struct {
	Worktree string
	ReadOnly bool
	// Scratch is a folder for the session alone. It is emptied first, and deleted at the end.
	Scratch string
	// Borrowed are shown under [BorrowedPrefix].
	Borrowed []string
	// Hooks are shown as the user has them, even in the checkout.
	Hooks []string
	Needs Needs
	// Log is told of refused hosts. If it is nil, the command's stderr is.
	Log   io.Writer
	Procs proc.Runner
}

// Session runs commands that share a worktree and a /tmp.
type Session struct {
	sandbox *Sandbox
	use     Use
	mounts  []mount
	// mountPoints were made in the worktree.
	mountPoints []string
	logins      *logins

	mu     sync.Mutex
	failed error
}

// Open starts a session, which the caller must close. Its error is an *Error.
func (s *Sandbox) Open(use Use) (*Session, error) {
	session := &Session{sandbox: s, use: use, logins: &logins{}}
	if err := session.prepare(); err != nil {
		return nil, &Error{errors.Join(err, session.Close())}
	}
	session.logins.keepInStep()
	return session, nil
}

// Shared is a writable folder that has the same path inside and outside.
func (s *Session) Shared() string { return filepath.Join(s.use.Scratch, "shared") }

func (s *Session) gitConfigFile() string { return filepath.Join(s.Shared(), "gitconfig") }

func (s *Session) prepare() (err error) {
	use, v := s.use, s.sandbox.view
	tmp := filepath.Join(use.Scratch, "tmp")
	err = cmp.Or(gitstore.RemoveTree(use.Scratch), os.MkdirAll(tmp, 0o700), os.Mkdir(s.Shared(), 0o700),
		os.WriteFile(s.gitConfigFile(), []byte(s.sandbox.gitConfig), 0o600))
	if err != nil {
		return err
	}
	tree := mount{writable, use.Worktree, v.checkout}
	if use.ReadOnly {
		tree.kind = readOnly
	}
	mounts := slices.Concat(v.hiding(), []mount{{writable, tmp, "/tmp"}}, v.showing(use.Needs.Read), s.sandbox.mounts)
	mounts = append(mounts, tree, mount{writable, s.Shared(), s.Shared()})
	for _, dir := range use.Borrowed {
		if isDir(dir) {
			mounts = append(mounts, mount{readOnly, dir, BorrowedPrefix + dir})
		}
	}
	for _, path := range use.Hooks {
		if _, err := os.Stat(path); err == nil {
			mounts = append(mounts, mount{readOnly, path, v.place(path)})
		}
	}
	for i, folder := range use.Needs.Folders {
		own, err := folder.standIn(v, filepath.Join(use.Scratch, strconv.Itoa(i)), s.logins)
		if err != nil {
			return err
		}
		mounts = append(mounts, own...)
	}
	s.mounts, s.mountPoints, err = makeMountPoints(arrange(mounts), use.Worktree)
	return err
}

// Close keeps any refreshed login, and deletes the rest of what the session made.
func (s *Session) Close() error {
	err := s.logins.stop()
	for _, path := range s.mountPoints {
		if resolved(path) == path {
			_ = os.Remove(path) // a folder that has been filled stays
		}
	}
	return errors.Join(err, gitstore.RemoveTree(s.use.Scratch))
}

// Failed returns the first *Error of the session's commands, or nil.
func (s *Session) Failed() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failed
}

// Run implements [proc.Runner]. If the command never started, the error is an *Error.
func (s *Session) Run(ctx context.Context, c proc.Command) (int, error) {
	if err := s.Failed(); err != nil {
		return 0, err
	}
	code, err := s.run(ctx, c)
	if err == nil || ctx.Err() != nil {
		return code, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failed = &Error{err}
	return 0, s.failed
}

func (s *Session) run(ctx context.Context, c proc.Command) (int, error) {
	status, err := os.CreateTemp(s.use.Scratch, "status-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = status.Close() }()
	// Bubblewrap's own complaint comes through the command's stderr.
	complaints, log := clip.NewBuffer(4096), cmp.Or(s.use.Log, c.Stderr, io.Discard)
	stderr := io.MultiWriter(complaints, cmp.Or(c.Stderr, io.Discard))
	if c.Stdout == c.Stderr {
		c.Stdout = stderr
	}
	c.Stderr, c.Files = stderr, []*os.File{status}
	c.Group = func() int { return readStatus(status).ChildPID }

	var network *proxy
	if settings := s.sandbox.project.Config.Sandbox.Network; settings.Restricted {
		if network, err = startProxy(slices.Concat(settings.Hosts, s.use.Needs.Hosts)); err != nil {
			return 0, err
		}
		c.Argv, c.Files = relay.Command(network.addresses(), c.Argv), append(c.Files, network.inner)
	}
	runtime.LockOSThread() // --die-with-parent watches the thread that started it
	code, err := s.use.Procs.Run(ctx, s.confined(c))
	runtime.UnlockOSThread()
	started := readStatus(status).ExitCode != nil
	if network != nil {
		started = network.stop(log) && started
	}
	if err == nil && !started && code < signalled {
		err = errors.New(cmp.Or(clip.LastLine(complaints.String()), fmt.Sprintf("%s ended with status %d", bubblewrap, code)))
	}
	return code, err
}

// confined returns the command that runs c in the sandbox.
func (s *Session) confined(c proc.Command) proc.Command {
	args := slices.Concat([]string{bubblewrap, "--json-status-fd", strconv.Itoa(statusFD)}, confinement)
	if !s.sandbox.project.Config.Sandbox.Network.Restricted {
		args = append(args, "--share-net")
	}
	for i, m := range s.mounts {
		if m.kind == empty {
			args = append(args, string(m.kind), m.to)
		} else {
			args = append(args, string(m.kind), m.from, m.to)
		}
		if i == 0 {
			args = append(args, ownDevices...)
		}
	}
	dir := c.Dir
	if rest, ok := strings.CutPrefix(dir+"/", s.use.Worktree+"/"); ok {
		dir = filepath.Join(s.sandbox.view.checkout, rest)
	}
	c.Argv = slices.Concat(args, []string{"--chdir", dir, "--"}, c.Argv)
	c.Env = append([]string{"HOME=" + s.sandbox.home, "PATH=" + os.Getenv("PATH") + ":" + filepath.Dir(relay.Program), "GIT_CONFIG_GLOBAL=" + s.gitConfigFile()}, c.Env...)
	c.Inherit = func(name, value string) bool { return s.sandbox.passes(s.use.Needs.Env, name, value) }
	return c
}

// status is what bubblewrap reports. It has no exit code for a command that could not be started.
type status struct {
	ChildPID int  `json:"child-pid"`
	ExitCode *int `json:"exit-code"`
}

func readStatus(file *os.File) (s status) {
	content, _ := io.ReadAll(io.NewSectionReader(file, 0, 1<<16))
	for line := range bytes.Lines(content) {
		_ = json.Unmarshal(line, &s) // each line adds its own fields
	}
	return s
}
