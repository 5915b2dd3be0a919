package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/git-ddx/git-ddx/gitstore/gittest"
	"github.com/git-ddx/git-ddx/scripts/internal/rig"
)

const beadsPerRound = 30

// steps are where a worker can be killed: around each git command that it runs, and inside its agents and checks.
// Joining the merge queue, taking a place and landing are each a push or an update of a ref.
var steps = []string{
	"fetch", "push", "update-ref", "worktree", "checkout", "clean", "add", "write-tree", "cherry-pick", "update-index",
	"commit", "diff-tree", "read-tree", "commit-tree", "agent", "check", "queued check", "review",
}

// killpoint kills the worker, which is the parent, about every other time that it reaches $KILL_STEP.
// In the sandbox the worker is out of sight, and process IDs are always the same, so there it asks
// for the kill through a pipe, and takes its luck from the attempt's ID and the time.
const killpoint = `inside() { [ -d /run/ddx/bin ]; }
luck() { if inside; then echo "$DDX_ATTEMPT_ID $(date +%N)" | cksum | cut -d' ' -f1; else echo $$; fi; }
killpoint() {
	[ "$KILL_STEP" = "$1" ] && [ "$KILL_WHEN" = "$2" ] && [ $(($(luck) / 3 % 2)) = 0 ] || return 0
	if inside; then echo >"$KILL_PIPE"; sleep 5; else kill -9 $PPID; fi
	true
}
`

// gitShim stands before git on the workers' PATH.
const gitShim = "#!/bin/sh\n" + killpoint + `case " $* " in *" $KILL_STEP "*) ;; *) exec "$RIG/bin/git" "$@" ;; esac
killpoint "$KILL_STEP" before
"$RIG/bin/git" "$@"
status=$?
killpoint "$KILL_STEP" after
exit $status
`

// agent writes a file that only this run could have written, and then notes that it did, outside the
// repository. Some beads also take the next free number, which two that run at once both pick; some
// ask a question, and some need a person's review.
const agent = "#!/bin/sh\n" + killpoint + `if [ "$DDX_ROLE" = code-reviewer ]; then
	killpoint review "$KILL_WHEN"
	[ $(($(luck) % 5)) = 0 ] && verdict=REQUEST_CHANGES
	echo "{\"verdict\":\"${verdict:-APPROVE}\",\"summary\":\"\",\"findings\":[]}"
	exit
fi
prompt=$(cat)
setsid sleep 600 &
killpoint agent before
mkdir -p work numbers && echo "$DDX_ATTEMPT_ID" >"work/$DDX_ATTEMPT_ID" && echo "work/$DDX_ATTEMPT_ID" >>"$RIG/written" || exit
case $DDX_BEAD_ID in *[05]) echo $(($(cat numbers/* 2>/dev/null | sort -n | tail -n 1) + 1)) >"numbers/$DDX_BEAD_ID" || exit ;; esac
case $DDX_BEAD_ID in
*3) echo "$prompt" | grep -q 'Which way' || git ddx ask 'Which way?' ;;
*7) touch "work/$DDX_BEAD_ID.protected" ;;
esac
killpoint agent after
`

// codeOf prints a fingerprint of a commit's files, apart from the beads.
const codeOf = `code() { "$RIG/bin/git" ls-tree -r "$1" | grep -v '\.ddx/beads/' | "$RIG/bin/git" hash-object --stdin; }
`

// check fails if two beads have one number, though each passes alone. It is slow enough for results
// to queue behind it, and notes each tree that has passed.
const check = "#!/bin/sh\n" + killpoint + codeOf + `killpoint check "$KILL_WHEN"
sleep 0.$(($(luck) % 3))
"$RIG/bin/git" log -1 --format=%s HEAD^ | grep -q 'merge queue' && killpoint 'queued check' "$KILL_WHEN"
[ -z "$(cat numbers/* 2>/dev/null | sort | uniq -d)" ] && code HEAD >>"$RIG/checked"
`

const config = `tiers: [{power: 3, harness: scripted}, {power: 9, harness: scripted}]
harnesses: {scripted: {command: exec torture-agent, billing: local}}
checks: [exec torture-check]
protect: ["*.protected"]
max_attempts: 1000
cooldown: 0
lease: 4s
`

// sandboxConfig lets agents and checks keep their notes, and ask for kills. It takes the rig's folder.
const sandboxConfig = `sandbox: {mode: require, network: none, env: [RIG, KILL_*], write: ["%[1]s/written", "%[1]s/checked", "%[1]s/pipes"]}
`

// build makes the round's repositories, on a small disk of their own if this user may mount one.
func (r *round) build() error {
	r.disk = filepath.Join(r.Dir, "disk")
	if err := errors.Join(
		os.Mkdir(r.disk, 0o777), rig.Write(filepath.Join(r.Dir, "shim", "git"), gitShim),
		rig.Write(r.Bin("torture-agent"), agent), rig.Write(r.Bin("torture-check"), check),
	); err != nil {
		return err
	}
	settings := config
	if r.sandboxed {
		settings += fmt.Sprintf(sandboxConfig, r.Dir)
		if _, err := r.Sh(r.Dir, `ln -s "$1" bin/; touch written checked; mkdir pipes`, gittest.Find("bwrap")); err != nil {
			return err
		}
		r.tally.events["rounds in the sandbox"]++
	}
	r.mounted = exec.Command("mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", r.disk).Run() == nil
	if !r.mounted {
		r.tally.events["rounds without a full disk, for want of the right to mount one"]++
	}
	r.Env = append(r.Env, "XDG_CACHE_HOME="+filepath.Join(r.disk, "cache")) // so that the pool's disk fills too
	r.clones = []string{filepath.Join(r.disk, "ann")}
	// The user's other branch is from before git-ddx, so switching to it takes every bead away.
	_, err := r.Sh(r.disk, `git init -q ann; cd ann
		echo start >notes.txt; touch ticks.txt; git add .; git commit -qm Start; git branch side
		git ddx init; printf %s "$1" >.ddx/config.yaml
		for n in $(seq $2); do git ddx bead create "Task $n" --id task-$n $([ $((n % 4)) = 0 ] && echo --depends-on task-$((n - 3))); done
		git add .; git commit -qm 'Write down the work'`, settings, fmt.Sprint(beadsPerRound))
	if err != nil || !r.shared {
		return err
	}
	r.clones = append(r.clones, filepath.Join(r.disk, "bob"))
	atomic := r.random.IntN(3) > 0
	if !atomic {
		r.tally.events["rounds without atomic pushes"]++
	}
	_, err = r.Sh(r.disk, `git clone -q --bare -c receive.advertiseAtomic=$1 ann "$RIG/hub.git"; ln -s hub.git "$RIG/remote.git"
		git -C ann remote add origin "$RIG/remote.git"; git -C ann fetch -q; git -C ann branch -q -u origin/main
		git clone -q -c user.name=Bob "$RIG/remote.git" bob`, fmt.Sprint(atomic))
	return err
}
