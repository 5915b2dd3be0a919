package gitstore

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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

// awaitCommands waits for those of the named git commands that are running in the checkout now, and
// not for any that start later. If one goes on for too long, the error matches ErrLocked.
func (c Checkout) awaitCommands(ctx context.Context, names []string) error {
	table := processTable()
	running := c.runningCommands(table, names)
	return pollFor(userWait).Do(ctx, retry.On(ErrLocked), func() error {
		for _, pid := range running {
			if name := subcommand(table.argv(pid)); name != "" {
				return fmt.Errorf("%w: 'git %s' (process %s) has not finished", ErrLocked, name, pid)
			}
		}
		return nil
	})
}

// runningCommands returns process IDs. It leaves out a git whose hook started this process.
func (c Checkout) runningCommands(table processes, names []string) []string {
	root, _ := filepath.EvalSymlinks(c.Root)
	// Git changes to the top of the working tree.
	return slices.DeleteFunc(table.in(root, names), func(pid string) bool { return isAncestor(table, pid) })
}

func subcommand(argv []string) string {
	if len(argv) == 0 || filepath.Base(argv[0]) != "git" {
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

func isAncestor(table processes, pid string) bool {
	for parent := strconv.Itoa(os.Getppid()); parent != "" && parent != "0"; parent = table.parent(parent) {
		if parent == pid {
			return true
		}
	}
	return false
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
