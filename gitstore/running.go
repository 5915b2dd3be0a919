package gitstore

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/retry"
)

// Git's locks do not cover a whole command. 'git commit' reads HEAD and the index before it locks
// the index, and holds no lock while its editor is open; 'git switch' unlocks the index before it
// moves HEAD. So we also look for the commands themselves.

var (
	// switchCommands can check a branch out.
	switchCommands = []string{"checkout", "switch", "rebase"}
	// writeCommands read HEAD or the index, and later write something that depends on what they read.
	writeCommands = slices.Concat(switchCommands, []string{"am", "cherry-pick", "commit", "merge", "reset", "restore", "revert", "stash"})
)

// unseenGrace is the wait that stands in for a look at the processes, on systems without /proc.
const unseenGrace = 50 * time.Millisecond

// awaitCommands waits for those of the named git commands that are running in the checkout now, and
// not for any that start later. If one goes on for too long, the error matches ErrLocked.
func (c Checkout) awaitCommands(ctx context.Context, names []string) error {
	if !exists("/proc/self/cwd") {
		return retry.Sleep(ctx, unseenGrace)
	}
	running := c.runningCommands(names)
	return pollFor(userWait).Do(ctx, retry.On(ErrLocked), func() error {
		for _, pid := range running {
			if name := commandOf(pid); name != "" {
				return fmt.Errorf("%w: 'git %s' (process %s) has not finished", ErrLocked, name, pid)
			}
		}
		return nil
	})
}

// runningCommands returns process IDs. It leaves out a git whose hook started this process.
func (c Checkout) runningCommands(names []string) []string {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer func() { _ = proc.Close() }()
	pids, _ := proc.Readdirnames(0)
	root, _ := filepath.EvalSymlinks(c.Root)
	info, _ := os.Stat(root)
	return slices.DeleteFunc(pids, func(pid string) bool {
		dir, err := os.Readlink("/proc/" + pid + "/cwd") // git changes to the top of the working tree
		if err != nil || dir != root {
			return true
		}
		there, _ := os.Stat("/proc/" + pid + "/cwd") // in a sandbox, a worktree has the same path
		return !os.SameFile(info, there) || !slices.Contains(names, commandOf(pid)) || isAncestor(pid)
	})
}

// commandOf returns the git subcommand that a process runs, or "" if it is not git or has ended.
func commandOf(pid string) string {
	line, _ := os.ReadFile("/proc/" + pid + "/cmdline")
	return subcommand(strings.Split(string(line), "\x00"))
}

func subcommand(argv []string) string {
	if filepath.Base(argv[0]) != "git" {
		return ""
	}
	for i := 1; i < len(argv); i++ {
		switch arg := argv[i]; {
		case slices.Contains([]string{"-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env"}, arg):
			i++ // the option's value
		case arg == "stash" && i+1 < len(argv) && (argv[i+1] == "list" || argv[i+1] == "show"):
			return "" // these only read, and may sit in a pager all night
		case !strings.HasPrefix(arg, "-"):
			return arg
		}
	}
	return ""
}

func isAncestor(pid string) bool {
	for parent := strconv.Itoa(os.Getppid()); parent != ""; parent = parentOf(parent) {
		if parent == pid {
			return true
		}
	}
	return false
}

func parentOf(pid string) string {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	parent, _, _ := strings.Cut(rest, "\n")
	return parent
}

// exclusively runs change while it holds the index lock and none of the named commands is under
// way. Those that start meanwhile fail on the lock, and change nothing.
func (c Checkout) exclusively(ctx context.Context, names []string, change func(*indexLock) error) (err error) {
	// Waiting without the lock first lets a running command, and its hooks, succeed.
	if err := c.awaitCommands(ctx, names); err != nil {
		return err
	}
	lock, err := c.lockIndex(ctx, userWait)
	if err != nil {
		return err
	}
	defer func() { lock.release(err) }()
	if err := c.awaitCommands(ctx, names); err != nil {
		return err
	}
	return change(lock)
}

// outlast keeps the lock until the commands that may have read the old HEAD or index have failed on
// it. Otherwise one could write the old index back, where it would look like a staged revert.
func (l *indexLock) outlast(ctx context.Context, names []string) {
	_ = l.checkout.awaitCommands(ctx, names) // the change is made, so there is nothing to refuse
}
