package gitstore

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// processes tells of the machine's processes by their IDs. Of one that has ended it tells nothing.
type processes interface {
	// in returns those that run one of some git subcommands in a folder.
	in(dir string, subcommands []string) []string
	argv(pid string) []string
	parent(pid string) string
}

func processTable() processes {
	if exists("/proc/self/cwd") {
		return procFiles{}
	}
	return psAndLsof{}
}

type procFiles struct{}

func (p procFiles) in(dir string, subcommands []string) []string {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer func() { _ = proc.Close() }()
	pids, _ := proc.Readdirnames(0)
	info, _ := os.Stat(dir)
	return slices.DeleteFunc(pids, func(pid string) bool {
		if link, err := os.Readlink("/proc/" + pid + "/cwd"); err != nil || link != dir {
			return true
		}
		there, _ := os.Stat("/proc/" + pid + "/cwd") // in a sandbox, a worktree has the same path
		return !os.SameFile(info, there) || !slices.Contains(subcommands, subcommand(p.argv(pid)))
	})
}

func (procFiles) argv(pid string) []string {
	line, _ := os.ReadFile("/proc/" + pid + "/cmdline")
	return strings.Split(string(line), "\x00")
}

func (procFiles) parent(pid string) string {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	parent, _, _ := strings.Cut(rest, "\n")
	return parent
}

// psAndLsof asks the two programs that macOS has in place of /proc.
type psAndLsof struct{}

// ask returns what a program printed. Both fail when they find no process, and a PATH often lacks their folders.
func (psAndLsof) ask(program string, args ...string) string {
	out, _ := exec.Command("/usr/bin/env",
		append([]string{"PATH=/bin:/usr/bin:/usr/sbin", "LC_ALL=C", program}, args...)...).Output()
	return string(out)
}

func (p psAndLsof) in(dir string, subcommands []string) (pids []string) {
	var folder syscall.Stat_t
	if syscall.Stat(dir, &folder) != nil {
		return nil
	}
	for line := range strings.Lines(p.ask("ps", "-A", "-ww", "-o", "pid=", "-o", "args=")) {
		pid, argv, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !slices.Contains(subcommands, subcommand(strings.Fields(argv))) {
			continue
		}
		// By its inode, since lsof escapes some names.
		if strings.Contains(p.ask("lsof", "-a", "-p", pid, "-d", "cwd", "-Fi"), fmt.Sprintf("\ni%d\n", folder.Ino)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (p psAndLsof) argv(pid string) []string {
	return strings.Fields(p.ask("ps", "-ww", "-o", "args=", "-p", pid))
}

func (p psAndLsof) parent(pid string) string {
	return strings.TrimSpace(p.ask("ps", "-o", "ppid=", "-p", pid))
}
