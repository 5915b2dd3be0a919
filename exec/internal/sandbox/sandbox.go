// Package sandbox runs programs under bubblewrap, where they see a worktree at the checkout's path,
// a read-only system, and nothing else of the user's.
package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox/relay"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// Where the sandbox shows things that have no place of their own in it.
const (
	// BorrowedPrefix goes before the path of each folder that a private git directory borrows.
	BorrowedPrefix = "/run/ddx/borrowed"
	spareHome      = "/run/ddx/home"
)

// Project is what a sandbox is built around.
type Project struct {
	Repo   *gitstore.Repo
	Config *config.Config
	// Pool holds the worktrees, and Home is the folder that serves as the home folder.
	Pool, Home string
}

// Sandbox is what all of a project's commands have in common.
type Sandbox struct {
	project Project
	view    view
	// home is the value of HOME inside.
	home      string
	mounts    []mount
	gitConfig string
	// Missing lists the entries of 'read' and 'write' that name nothing on this machine.
	Missing []string
}

// New finds the toolchains and the other folders that a project's commands need. It runs none of them.
func New(ctx context.Context, p Project) (*Sandbox, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s := &Sandbox{project: p, view: newView(p)}
	if s.gitConfig, err = p.Repo.ShareableConfig(); err != nil {
		return nil, err
	}
	siblings, err := siblings(ctx, p, s.view.home)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(p.Home, 0o700); err != nil {
		return nil, err
	}
	s.home = spareHome
	if s.view.home != "" {
		s.home = s.view.home
	}
	s.mounts = slices.Concat(
		[]mount{{writable, p.Home, s.home}, {readOnly, self, relay.Program}},
		s.view.showing(slices.Concat(s.view.toolchains(), siblings, p.Repo.Alternates(), s.gitFiles(), []string{"/etc/resolv.conf"})),
		s.configured(readOnly, p.Config.Sandbox.Read),
		s.configured(writable, p.Config.Sandbox.Write),
	)
	return s, nil
}

// gitFiles are the user's own lists of ignored files and of attributes.
func (s *Sandbox) gitFiles() []string {
	files := []string{s.expand("~/.config/git/ignore"), s.expand("~/.config/git/attributes")}
	for _, key := range []string{"core.excludesfile", "core.attributesfile"} {
		if file, _ := s.project.Repo.Setting(key); file != "" { // New has read the config without an error
			files = append(files, s.expand(file))
		}
	}
	return files
}

// configured returns the mounts for 'read' or 'write'. These may lie in the checkout too.
func (s *Sandbox) configured(kind mountKind, paths []string) (mounts []mount) {
	for _, written := range paths {
		path := s.view.place(s.expand(written))
		target, err := filepath.EvalSymlinks(path)
		switch {
		case err != nil:
			s.Missing = append(s.Missing, written)
		case target == s.view.checkout: // the worktree is there
		case target == path || within(s.view.checkout, path):
			mounts = append(mounts, mount{kind, target, target})
		default:
			mounts = append(mounts, mount{kind, target, target}, mount{kind, target, path})
		}
	}
	return mounts
}

func (s *Sandbox) expand(path string) string {
	if path = strings.TrimSpace(path); path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(os.Getenv("HOME"), path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.view.checkout, path)
}

// Error is a failure of the sandbox itself, and not of the command in it.
type Error struct{ Cause error }

func (e *Error) Error() string { return fmt.Sprintf("the sandbox failed: %v", e.Cause) }
func (e *Error) Unwrap() error { return e.Cause }
