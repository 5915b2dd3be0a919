package main

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/git-ddx/git-ddx/scripts/internal/rig"
)

// mergeQueue measures how landing scales with slow checks, many clones, conflicts and a busy branch.
func (b bench) mergeQueue() error {
	for _, run := range []func() error{
		func() error { return b.throughput(1, 8, 2.0) },
		func() error { return b.throughput(1, 24, 2.6) },
		func() error { return b.throughput(4, 4, 3.2) },
		func() error { return b.busyBranch("always", "0 landed, 2 under Needs you") },
		func() error { return b.busyBranch("overlap", "2 landed, 0 under Needs you") },
	} {
		if err := run(); err != nil {
			return err
		}
	}
	return nil
}

// fleet makes a project with independent beads, and clones of it at DIR-1, DIR-2… whose remote is DIR.git.
// Each run of the agent adds a line to agents/NAME.runs.
func (b bench) fleet(name string, beads, clones int, agent, settings string) (string, error) {
	dir, err := b.repository(name, size{files: 3})
	if err != nil {
		return "", err
	}
	script := filepath.Join(b.Dir, "agents", name)
	if err := rig.Write(script, fmt.Sprintf("echo $DDX_BEAD_ID >>%q\n%s\n", script+".runs", agent)); err != nil {
		return "", err
	}
	_, err = b.Sh(dir, `echo start >list.txt
		printf '%s\n' 'tiers: [{power: 3, harness: slow}]' "harnesses: {slow: {command: sh $2, billing: local}}" 'review: none' "$1" >.ddx/config.yaml
		git add .; git commit -qm Settings`, settings, script)
	if err == nil {
		err = b.queue(dir, "app", beads)
	}
	if err == nil {
		_, err = b.Sh(dir, `git gc -q; git clone -q --bare . "$PWD.git"; for n in $(seq $1); do git clone -q "$PWD.git" "$PWD-$n"; done`, fmt.Sprint(clones))
	}
	return dir, err
}

// drain runs a worker in each clone, and returns how long they took and how many beads landed.
func (b bench) drain(dir string, clones, jobs int) (took time.Duration, landed int, err error) {
	start := time.Now()
	_, err = b.Sh(dir, `for n in $(seq $1); do git -C "$PWD-$n" ddx work --local --jobs $2 >"$PWD-$n.log" 2>&1 & done; wait`, fmt.Sprint(clones), fmt.Sprint(jobs))
	if err != nil {
		return 0, 0, err
	}
	took = time.Since(start)
	landed, err = b.count(dir, `git -C "$PWD.git" rev-list --count --grep=^Closes: main`)
	return took, landed, err
}

func (b bench) count(dir, script string) (n int, err error) {
	out, err := b.Sh(dir, script)
	if err == nil {
		_, err = fmt.Sscan(out, &n)
	}
	return n, err
}

const slowAgent = "sleep 2; echo done >$DDX_BEAD_ID.txt"

func (b bench) throughput(clones, jobs int, factor float64) error {
	const beads = 24
	dir, err := b.fleet(fmt.Sprintf("queue-%dx%d", clones, jobs), beads, clones, slowAgent, `checks: ['echo $DDX_BEAD_ID >>$RIG/checks; sleep 5']`)
	if err != nil {
		return err
	}
	took, landed, err := b.drain(dir, clones, jobs)
	if err != nil {
		return err
	}
	most, err := b.count(dir, `sort "$RIG/checks" | uniq -c | sort -n | tail -n 1; rm "$RIG/checks"`)
	ideal := time.Duration((beads+clones*jobs-1)/(clones*jobs)) * 7 * time.Second
	ratio, workers := took.Seconds()/ideal.Seconds(), fmt.Sprintf("%d jobs", jobs)
	if clones > 1 {
		workers = fmt.Sprintf("%d clones of %s", clones, workers)
	}
	row("24 beads, a 2 s agent and a 5 s check, "+workers, fmt.Sprintf("%s (%.2f ×), at most %d checks of a bead", show(took), ratio, most),
		show(ideal)+" ideal", fmt.Sprintf("%.1f ×, 2 checks", factor), landed == beads && ratio <= factor && most <= 2)
	return err
}

func (b bench) busyBranch(recheck, want string) error {
	dir, err := b.fleet("busy-"+recheck, 2, 2, slowAgent, "checks: [sleep 5]\nrecheck: "+recheck)
	if err != nil {
		return err
	}
	start := time.Now()
	outcome, err := b.Sh(dir, `(cd "$PWD-2"; until [ -e stop ]; do
			sleep 3; date >>colleague.txt; git add colleague.txt; git commit -qm Busy; git pull -q --rebase; git push -q || true
		done) >/dev/null 2>&1 &
		git -C "$PWD-1" ddx work --local --jobs 2 >/dev/null 2>&1 || true
		touch "$PWD-2/stop"
		echo $(git -C "$PWD.git" rev-list --count --grep=^Closes: main) landed, $(git -C "$PWD-1" ddx status --json | grep -o 'recheck: overlap' | wc -l) under Needs you`)
	row("2 beads and a 5 s check while a colleague pushes every 3 s, `recheck: "+recheck+"`", outcome+", "+show(time.Since(start)), "", want, outcome == want)
	return err
}
