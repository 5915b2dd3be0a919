// Package sandbox runs programs where they can write to a worktree, read the system, and reach nothing
// else of the user's. What they may reach is a list of mounts, which each [Kind] carries out in its own way.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox/relay"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// Where bubblewrap shows things that have no place of their own in it.
const (
	borrowedPrefix = "/run/ddx/borrowed"
	spareHome      = "/run/ddx/home"
)

// Project is what a sandbox is built around.
type Project struct {
	Repo   *gitstore.Repo
	Config *config.Config
	// Pool holds the worktrees, and Caches the toolchains' caches, which they all share.
	Pool, Caches string
}

// Sandbox is what all of a project's commands have in common.
type Sandbox struct {
	kind    Kind
	project Project
	view    view
	// self is the worker's own program, and home is where the mounts have the home folder.
	self, home string
	mounts     []mount
	gitConfig  string
	// siblings, editable and hasJava are for the kinds that cannot mount.
	siblings, editable []string
	hasJava            bool
	// Missing lists the entries of 'read' and 'write' that name nothing on this machine.
	Missing []string
}

// New finds the toolchains and the other folders that a project's commands need. It runs none of them.
func New(ctx context.Context, kind Kind, p Project) (s *Sandbox, err error) {
	s = &Sandbox{kind: kind, project: p, view: newView(p)}
	s.home = cmp.Or(s.view.home, spareHome)
	if s.self, err = os.Executable(); err != nil {
		return nil, err
	}
	if s.gitConfig, err = p.Repo.ShareableConfig(); err != nil {
		return nil, err
	}
	if s.siblings, err = siblings(ctx, p, s.view.home); err != nil {
		return nil, err
	}
	if kind != Bubblewrap {
		_, noJava := exec.LookPath("java")
		s.editable, s.hasJava = editableDirs(s.view.checkout), noJava == nil || os.Getenv("JAVA_HOME") != ""
	}
	shown := slices.Concat(s.view.toolchains(), s.siblings, p.Repo.Alternates(), s.gitFiles(),
		[]string{"/etc/resolv.conf"})
	s.mounts = slices.Concat(
		[]mount{{readOnly, s.self, relay.Program}},
		s.view.showing(shown),
		s.configured(readOnly, p.Config.Sandbox.Read),
		s.configured(writable, p.Config.Sandbox.Write),
	)
	return s, nil
}

// Kind returns the means by which the sandbox confines.
func (s *Sandbox) Kind() Kind { return s.kind }

// BorrowedPrefix goes before the path of each folder that a private git directory borrows.
func (s *Sandbox) BorrowedPrefix() string {
	if s.kind == Bubblewrap {
		return borrowedPrefix
	}
	return ""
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
