// Package rig runs git and git-ddx in a scratch environment, for the torture run and the benchmarks.
package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

// Rig is a scratch folder whose bin holds git, basic tools and git-ddx, and nothing else.
type Rig struct {
	Dir string
	Env []string
}

// New makes a rig around a git-ddx binary. The caller removes Dir.
func New(binary string) (*Rig, error) {
	dir, err := os.MkdirTemp("", "ddx-rig-")
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	r := &Rig{Dir: dir}
	if r.Env, err = gittest.Env(dir); err != nil {
		return nil, err
	}
	if binary, err = filepath.Abs(binary); err != nil {
		return nil, err
	}
	r.Env = append(r.Env, "RIG="+dir)
	// The agents of a rig keep their notes outside their worktrees. A project that wants the sandbox says so.
	if err := Write(filepath.Join(dir, "home", ".ddx.yml"), "sandbox: {mode: off}\n"); err != nil {
		return nil, err
	}
	return r, os.Symlink(binary, r.Bin("git-ddx"))
}

// Bin is the path of a program on the rig's PATH.
func (r *Rig) Bin(name string) string { return filepath.Join(r.Dir, "bin", name) }

// Command returns a command of the rig's, to run in dir.
func (r *Rig) Command(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(r.Bin(name), args...)
	cmd.Dir, cmd.Env = dir, r.Env
	return cmd
}

// Sh runs a script in dir, stopping at its first failure, and returns its stdout.
func (r *Rig) Sh(dir, script string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := r.Command(dir, "sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", script, err, out, stderr.String())
	}
	return strings.TrimSpace(string(out)), err
}

// Write creates an executable file, and the folders above it.
func Write(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o777)
}
