package sandbox

// Landlock and sandbox-exec cannot mount. Under them the worktree and the home folder stay where they
// are, links in those take the place of mounts, and variables that lead to the checkout are changed.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/sandbox/relay"
)

// prepareInPlace makes the links and the rules for the session's mounts.
func (s *Session) prepareInPlace() (err error) {
	bin := filepath.Join(s.shared(), "bin")
	if err := errors.Join(os.Mkdir(bin, 0o700), os.Symlink(s.sandbox.self, filepath.Join(bin, "git-ddx"))); err != nil {
		return err
	}
	v := s.sandbox.view
	var linked []string
	for _, m := range s.mounts {
		dir, from := s.use.Home, s.sandbox.home
		if within(v.checkout, m.to) {
			dir, from = s.use.Worktree, v.checkout
		}
		name, below := strings.CutPrefix(m.to, from+"/")
		if !below || m.kind == empty || slices.ContainsFunc(linked, func(to string) bool { return within(to, m.to) }) {
			continue
		}
		linked = append(linked, m.to)
		made, err := makeLink(dir, name, m.from, dir == s.use.Home)
		s.made = append(made, s.made...)
		if err != nil && !errors.Is(err, errInTheWay) {
			return err
		}
	}
	s.linkSiblings()
	if s.sandbox.kind == Landlock {
		s.ruleset, err = v.ruleset(slices.Concat(s.mounts, s.unlinked))
	}
	return err
}

// makeLink makes a link below dir, and returns what it made, innermost first. With replace, it deletes
// whatever is in the way, and returns only the link.
func makeLink(dir, name, target string, replace bool) (made []string, err error) {
	if parent := filepath.Dir(name); parent != "." {
		if made, err = makeMountPoint(dir, parent, true, replace); err != nil {
			return made, err
		}
	}
	link := filepath.Join(dir, name)
	if replace {
		made, err = nil, os.RemoveAll(link)
	}
	if err == nil {
		err = os.Symlink(target, link)
	}
	if current, _ := os.Readlink(link); errors.Is(err, fs.ErrExist) && current != target {
		return made, errInTheWay
	} else if err != nil && current != target {
		return made, err
	}
	return slices.Insert(made, 0, link), nil
}

// linkSiblings makes ../NAME lead from a worktree where it leads from the checkout. The links stay, since all
// worktrees share them. One that cannot be made shows as a missing file.
func (s *Session) linkSiblings() {
	for _, path := range s.sandbox.siblings {
		_, notSlot := strconv.Atoi(filepath.Base(path))
		if notSlot != nil && exists(path) && filepath.Dir(path) == filepath.Dir(s.sandbox.view.checkout) {
			_ = os.Symlink(path, filepath.Join(filepath.Dir(s.use.Worktree), filepath.Base(path)))
		}
	}
}

// inPlace returns the command that runs c under Landlock or sandbox-exec.
func (s *Session) inPlace(c proc.Command) proc.Command {
	var env []string
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if strings.Contains(value, s.sandbox.view.checkout) && c.Inherit(name, value) {
			env = append(env, entry)
		}
	}
	env = append(env, "HOME="+s.use.Home, "PATH="+os.Getenv("PATH")+":"+filepath.Join(s.shared(), "bin"),
		"TMPDIR="+s.tmp, "CLAUDE_CODE_TMPDIR="+s.tmp)
	if s.sandbox.hasJava { // which takes neither folder from its environment
		env = append(env, fmt.Sprintf("JAVA_TOOL_OPTIONS=-Duser.home=%q -Djava.io.tmpdir=%q %s",
			s.use.Home, s.tmp, s.sandbox.passed("JAVA_TOOL_OPTIONS")))
	}
	if dirs := s.sandbox.editable; len(dirs) > 0 {
		passed := filepath.SplitList(s.sandbox.passed("PYTHONPATH"))
		env = append(env, "PYTHONPATH="+strings.Join(append(passed, dirs...), ":"))
	}
	c.Env = slices.Concat(env, c.Env, s.folderVariables)
	for i, entry := range c.Env {
		name, value, _ := strings.Cut(entry, "=")
		c.Env[i] = name + "=" + s.inWorktree(value)
	}
	if s.sandbox.kind == Landlock {
		c.Argv, c.Files = relay.Restricted(s.sandbox.self, c.Argv), append(c.Files, s.ruleset)
	} else {
		c.Argv = slices.Concat(s.sandbox.view.seatbelt(slices.Concat(s.mounts, s.unlinked)),
			relay.Unrestricted(s.sandbox.self, c.Argv))
	}
	return c
}

// inWorktree changes each path of a list that leads into the checkout, so that it leads into the worktree.
func (s *Session) inWorktree(list string) string {
	paths := strings.Split(list, ":")
	for i, path := range paths {
		if !within(s.sandbox.project.Pool, path) { // which may lie in the checkout
			paths[i] = rebase(path, s.sandbox.view.checkout, s.use.Worktree)
		}
	}
	return strings.Join(paths, ":")
}
