package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const lostWork = "an agent's work is lost"

// violationsError lists the broken promises of one round.
type violationsError struct {
	dir   string
	found []string
}

func (e *violationsError) Error() string { return strings.Join(e.found, "\n") }

// invariants are scripts that print nothing in a sound clone. They use git, and git-ddx only to ask
// what it believes. $1 is the number of beads, and $2 the most worktrees that the pool may keep.
var invariants = [][2]string{
	{"a bead did not land exactly once", `git log --format=%B main | sed -n 's/^Closes: //p' | sort >"$RIG/landed"
		seq $1 | sed s/^/task-/ | sort | diff - "$RIG/landed" || true`},
	{"closed is not the same as landed", `git ddx bead list --state closed | cut -d' ' -f1 | sort | diff - "$RIG/landed" || true`},
	{"a landing lacks its code or its closing line", `git rev-list --grep=^Closes: main | while read -r commit; do
			[ "$(git show --format= $commit | grep -c -e '^+++ b/work/' -e '^+.*"status":"closed"')" -ge 2 ] || echo $commit
		done`},
	{"the checks fail on a commit", `git rev-list main | while read -r commit; do
			git grep -h . $commit -- numbers | sort | uniq -d | sed "s/^/$commit /"
		done`},
	{"a tree landed that was never checked", codeOf + `git rev-list --grep=^Closes: main | while read -r commit; do
			grep -q "$(code $commit)" "$RIG/checked" || echo $commit
		done`},
	{"a bead landed while a person had set it aside", landedAgainstAHold},
	{"the user's files were committed", `git log --format=%H -G user- main -- notes.txt`},
	{"a commit of the user's holds a file that is not theirs", `git log --no-merges -E --grep='^(tick|user)-' --format= --name-only main |
		grep -v -e '^ticks.txt$' -e '^user-' -e '^$' || true`},
	{"a commit of git-ddx's holds the user's file", `git log --no-merges --format=%s main -- ticks.txt | grep -v -e ^tick- -e ^Start || true`},
	{"the checkout holds changes that are not the user's", `git status --porcelain | grep -v -e notes.txt -e ticks.txt -e user- || true`},
	{"a lock is left", `find .git -name '*.lock' -o -name ddx-moving -o -name ddx-index -o -name ddx-attempt.json`},
	{"a worktree is left", `git worktree list | tail -n +$(($2 + 2))`},
	{"git fsck complains", `git fsck --strict --no-dangling 2>&1 || echo failed`},
}

func (r *round) check() error {
	v := &violationsError{dir: r.Dir}
	add := func(format string, args ...any) { v.found = append(v.found, fmt.Sprintf(format, args...)) }
	var reachable []string
	for _, clone := range r.clones {
		for _, s := range invariants {
			if out, err := r.Sh(clone, s[1], fmt.Sprint(beadsPerRound), fmt.Sprint(workersPerClone*jobsPerWorker)); err != nil {
				return err
			} else if out != "" {
				add("%s, in %s:\n%s", s[0], filepath.Base(clone), out)
			}
		}
		// Not 'rev-list --objects', which gives each blob only the first of its names.
		paths, err := r.Sh(clone, `git reflog expire --expire=now --all; git gc -q --prune=now; git log --glob='refs/*' -m --no-renames --name-only --format=`)
		if err != nil {
			return err
		}
		reachable = append(reachable, strings.Fields(paths)...)
	}
	written, err := os.ReadFile(filepath.Join(r.Dir, "written"))
	if err != nil {
		return err
	}
	for file := range strings.FieldsSeq(string(written)) {
		if !slices.Contains(reachable, file) {
			add("%s: %s", lostWork, file)
		}
	}
	notes, _ := os.ReadFile(filepath.Join(r.clones[0], "notes.txt"))
	if want := append([]string{"start"}, r.notes...); !slices.Equal(strings.Fields(string(notes)), want) {
		add("the user's edits are not intact: %q, not %q", notes, want)
	}
	for _, word := range r.files {
		if content, _ := os.ReadFile(filepath.Join(r.clones[0], word+".txt")); string(content) != word+"\n" {
			add("the user's file %s.txt is lost", word)
		}
	}
	subjects, err := r.Sh(r.clones[0], "git log --format=%s main side")
	if err != nil {
		return err
	}
	for _, tick := range r.ticks {
		if !slices.Contains(strings.Fields(subjects), tick) {
			add("the user's commit %s is lost", tick)
		}
	}
	for _, process := range r.processes() {
		add("a process is left: %s", process)
	}
	if len(v.found) > 0 {
		return v
	}
	return nil
}

// processes lists what still runs with the rig's environment.
func (r *round) processes() (left []string) {
	environs, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range environs {
		if environ, _ := os.ReadFile(file); strings.Contains(string(environ), "RIG="+r.Dir+"\x00") {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "cmdline"))
			left = append(left, strings.ReplaceAll(string(command), "\x00", " "))
		}
	}
	return left
}
