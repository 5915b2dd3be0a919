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
	// Home serves as the home folder. No other session may have it at the same time.
	Home string
	// Scratch is a folder for the session alone. It is emptied first, and deleted at the end.
	Scratch string
	// Borrowed are shown under [Sandbox.BorrowedPrefix].
	Borrowed []string
	// Hooks are shown as the user has them, even in the checkout.
	Hooks []string
	Needs Needs
	// Log is told of refused hosts. If it is nil, the command's stderr is.
	Log   io.Writer
	Procs proc.Runner
}

// Session runs commands that share a worktree and a temporary folder.
type Session struct {
	sandbox *Sandbox
	use     Use
	tmp     string
	mounts  []mount
	// made are the mount points and links to remove, innermost first.
	made     []string
	standIns []*standIn

	// For the kinds that cannot mount: what is reached by its real path alone, the variables that lead
	// an agent to its stand-ins, and Landlock's rules.
	unlinked        []mount
	folderVariables []string
	ruleset         *os.File

	mu     sync.Mutex
	failed error
}

// Open starts a session, which the caller must close. Its error is an *Error.
func (s *Sandbox) Open(use Use) (*Session, error) {
	session := &Session{sandbox: s, use: use}
	if err := session.prepare(); err != nil {
		return nil, &Error{errors.Join(err, session.Close())}
	}
	return session, nil
}

// SharedIn returns the writable folder, in a session's scratch folder, that has the same path inside and outside.
func SharedIn(scratch string) string { return filepath.Join(scratch, "shared") }

func (s *Session) shared() string { return SharedIn(s.use.Scratch) }

// SeenAt is the path that the worktree has inside.
func (s *Session) SeenAt() string {
	if s.sandbox.kind == Bubblewrap {
		return s.sandbox.view.checkout
	}
	return s.use.Worktree
}

func (s *Session) gitConfigFile() string { return filepath.Join(s.shared(), "gitconfig") }

func (s *Session) prepare() (err error) {
	box, use, v := s.sandbox, s.use, s.sandbox.view
	err = cmp.Or(s.removeScratch(), os.MkdirAll(s.shared(), 0o700), os.MkdirAll(use.Home, 0o700), s.makeTmp(),
		os.WriteFile(s.gitConfigFile(), []byte(box.gitConfig), 0o600))
	if err != nil {
		return err
	}
	caches, err := box.caches()
	if err != nil {
		return err
	}
	tree := mount{writable, use.Worktree, v.checkout}
	if use.ReadOnly {
		tree.kind = readOnly
	}
	mounts := slices.Concat(v.hiding(), []mount{{writable, s.tmp, "/tmp"}, {writable, use.Home, box.home}},
		caches, v.showing(use.Needs.Read), box.mounts, []mount{tree})
	own := []mount{{writable, s.shared(), s.shared()}}
	for _, dir := range use.Borrowed {
		if isDir(dir) {
			own = append(own, mount{readOnly, dir, borrowedPrefix + dir})
		}
	}
	for _, path := range use.Hooks {
		if exists(path) {
			own = append(own, mount{readOnly, path, v.place(path)})
		}
	}
	for i, folder := range use.Needs.Folders {
		atPath, elsewhere, err := s.replace(folder, filepath.Join(use.Scratch, strconv.Itoa(i)))
		if err != nil {
			return fmt.Errorf("cannot copy the settings in %s: %w", folder.Path(), err)
		}
		mounts, own = append(mounts, atPath...), append(own, elsewhere...)
	}
	if box.kind == Bubblewrap {
		s.mounts, s.made, err = makeMountPoints(arrange(append(mounts, own...)), use.Worktree)
		return err
	}
	if keychains := filepath.Join(v.home, "Library/Keychains"); box.kind == Seatbelt && len(use.Needs.Folders) > 0 {
		mounts = append(mounts, mount{writable, keychains, keychains}) // where a CLI keeps its login
	}
	s.mounts, s.unlinked = arrange(mounts), own
	return s.prepareInPlace()
}

// makeTmp makes the temporary folder. Where it keeps its own path, that must be short enough for a
// socket's, so the scratch folder has only a link to it.
func (s *Session) makeTmp() (err error) {
	s.tmp = filepath.Join(s.use.Scratch, "tmp")
	if s.sandbox.kind == Bubblewrap {
		return os.Mkdir(s.tmp, 0o700)
	}
	short, err := os.MkdirTemp("", "ddx-")
	if err != nil {
		return err
	}
	link := s.tmp
	s.tmp = resolved(short)
	return os.Symlink(s.tmp, link)
}

// removeScratch deletes what this session made there, or one whose worker died.
func (s *Session) removeScratch() error {
	tmp, err := os.Readlink(filepath.Join(s.use.Scratch, "tmp"))
	if err == nil && strings.HasPrefix(filepath.Base(tmp), "ddx-") {
		_ = gitstore.RemoveTree(tmp) // the system clears what is left
	}
	return gitstore.RemoveTree(s.use.Scratch)
}

// Close keeps any refreshed login, and deletes the rest of what the session made.
func (s *Session) Close() (err error) {
	for _, folder := range s.standIns {
		err = errors.Join(err, folder.leave())
	}
	for _, path := range s.made {
		if dir := filepath.Dir(path); resolved(dir) == dir {
			_ = os.Remove(path) // a folder that has been filled stays
		}
	}
	if s.ruleset != nil {
		_ = s.ruleset.Close()
	}
	return errors.Join(err, s.removeScratch())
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
	// The sandbox's own complaint comes through the command's stderr.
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
		err = errors.New(cmp.Or(clip.LastLine(complaints.String()),
			fmt.Sprintf("%s ended with status %d", s.sandbox.kind, code)))
	}
	return code, err
}

// confined returns the command that runs c in the sandbox.
func (s *Session) confined(c proc.Command) proc.Command {
	c.Env = append([]string{"GIT_CONFIG_GLOBAL=" + s.gitConfigFile()}, c.Env...)
	c.Inherit = func(name, value string) bool { return s.sandbox.passes(s.use.Needs.Env, name, value) }
	if s.sandbox.kind == Bubblewrap {
		return s.underBubblewrap(c)
	}
	return s.inPlace(c)
}

// status is what bubblewrap or the relay reports. It has no exit code for a command that could not be started.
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
