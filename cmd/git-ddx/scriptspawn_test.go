package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

// scriptSpawn starts a command in the background under a name, for signal and reap.
func scriptSpawn(ts *testscript.TestScript, _ bool, args []string) {
	const run = `at=$1; shift; rm -f "$at".*
		("$@" >"$at.out" 2>"$at.err" & echo $! >"$at.pid"; wait $!; echo $? >"$at.code") </dev/null >/dev/null 2>&1 &`
	at := filepath.Join(ts.Getenv("WORK"), args[0])
	ts.Check(ts.Exec("sh", append([]string{"-c", run, "sh", at}, args[1:]...)...))
	scriptAwait(ts, false, []string{"test", "-s", at + ".pid"})
	pid, err := strconv.Atoi(strings.TrimSpace(ts.ReadFile(at + ".pid")))
	ts.Check(err)
	ts.Defer(func() {
		if _, err := os.Stat(at + ".code"); err != nil {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
}

func scriptSignal(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("sh", "-c", `kill -s "$2" $(cat "$WORK/$1.pid")`, "sh", args[0], args[1]))
}

// scriptReap waits for a spawned command, requires its exit status, and makes its output the last command's.
func scriptReap(ts *testscript.TestScript, _ bool, args []string) {
	at := filepath.Join(ts.Getenv("WORK"), args[0])
	scriptAwait(ts, false, []string{"test", "-s", at + ".code"})
	scriptExits(ts, false, []string{args[1], "sh", "-c", `cat "$0.out"; cat "$0.err" >&2; exit $(cat "$0.code")`, at})
}

// scriptBeads creates the beads app-1 to app-N.
func scriptBeads(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	for n := 1; n <= count; n++ {
		ts.Check(ts.Exec("git-ddx", append([]string{"bead", "create", "Task " + strconv.Itoa(n), "--id", "app-" + strconv.Itoa(n)}, args[1:]...)...))
	}
}

// scriptPublish pushes the current repository to a new bare $WORK/remote.git, and clones that to each name.
func scriptPublish(ts *testscript.TestScript, _ bool, clones []string) {
	ts.Check(ts.Exec("sh", append([]string{"-ec", `git add -A; git commit -q --allow-empty -m 'Write down the work'
		git clone -q --bare . "$WORK/remote.git"
		git remote add origin "${URL:-$WORK}/remote.git"; git fetch -q; git branch -q -u "origin/$(git branch --show-current)"
		for name; do git clone -q -c user.name=$name -c user.email=$name@example.com "${URL:-$WORK}/remote.git" "$WORK/$name"; done`, "sh"}, clones...)...))
}
