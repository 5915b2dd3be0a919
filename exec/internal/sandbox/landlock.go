package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// The versions of Landlock from which it can do a thing.
const (
	landlockMoves    = 2 // let a file move between folders, without which few build tools work
	landlockTruncate = 3
	landlockSignals  = 6
	landlockSockets  = 9
)

// devices are those that ordinary programs need. The rest of /dev is hidden.
var devices = []string{
	"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts",
	"/dev/shm",
}

// landlockVersion is 0 where there is none.
func landlockVersion() int {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
}

func probeLandlock(context.Context) error {
	if landlockVersion() < landlockMoves {
		return errors.New("this kernel offers no Landlock of Linux 5.19 or later")
	}
	return nil
}

func landlockGaps(version int) string {
	gaps := "seeing the names of your files, or changing their modes and times"
	if version < landlockSockets {
		gaps += "; nor, on this kernel, use of sockets such as Docker's and the SSH agent's"
	}
	if version < landlockSignals {
		gaps += ", or signals to your programs"
	}
	if version < landlockTruncate {
		gaps += ", or emptying a file with truncate(2)"
	}
	return gaps
}

// ruleset returns the rules that let a program reach what the mounts show, where it really is.
func (v view) ruleset(mounts []mount) (*os.File, error) {
	v.hidden = append(slices.Clone(v.hidden), "/dev")
	// Many tools list the folders above their own, and a right on a folder holds for all below it.
	rules := []landlock.Rule{landlock.PathAccess(ll.AccessFSReadDir, "/")}
	for _, path := range devices {
		rules = append(rules, grant(writable, path)...)
	}
	for _, m := range mounts {
		switch m.kind {
		case writable:
			rules = append(rules, grant(writable, m.from)...)
		case readOnly:
			for _, path := range v.around(resolved(m.from)) {
				rules = append(rules, grant(readOnly, path)...)
			}
		}
	}
	handled := landlock.Config{HandledAccessFS: landlock.V9.HandledAccessFS, Scoped: landlock.V9.Scoped}
	fd, _, err := handled.BestEffort().NewRulesetFD(rules...)
	if err != nil {
		return nil, fmt.Errorf("cannot make the rules for Landlock: %w", err)
	}
	if fd < 0 {
		return nil, errors.New("this kernel's Landlock would restrict nothing")
	}
	return os.NewFile(uintptr(fd), "ruleset"), nil
}

// around returns the paths that cover all of a path but the hidden folders below it. Landlock can only grant.
func (v view) around(path string) (parts []string) {
	if !slices.ContainsFunc(v.hidden, func(dir string) bool { return dir != path && within(path, dir) }) {
		return []string{path}
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		// A rule on a link would be one on what it leads to, which has its own or is hidden.
		part := filepath.Join(path, entry.Name())
		if entry.Type() != fs.ModeSymlink && !slices.Contains(v.hidden, part) {
			parts = append(parts, v.around(part)...)
		}
	}
	return parts
}

// grant returns the rule for a path, or none if nothing is there.
func grant(kind mountKind, path string) []landlock.Rule {
	info, err := os.Stat(path)
	var rule landlock.FSRule
	switch {
	case err != nil:
		return nil
	case kind == writable && info.IsDir():
		rule = landlock.RWDirs(path).WithRefer().WithIoctlDev()
	case kind == writable:
		rule = landlock.RWFiles(path).WithIoctlDev()
	case info.IsDir():
		rule = landlock.RODirs(path)
	default:
		rule = landlock.ROFiles(path)
	}
	return []landlock.Rule{rule.WithResolveUnix().IgnoreIfMissing()}
}
