package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

const ms = time.Millisecond

func (b bench) tracker(s size) error {
	dir, err := b.repository(fmt.Sprint("tracker-", s.beads), s)
	if err != nil {
		return err
	}
	export, err := b.trackerFile(s.beads, s.beads/10)
	if err != nil {
		return err
	}
	imported, err := b.once(dir, "git-ddx", "bead", "import", export)
	if err != nil {
		return err
	}
	if _, err := b.Sh(dir, "git add .; git commit -qm Import; git gc -q"); err != nil {
		return err
	}
	last := fmt.Sprint("app-", s.beads-1)
	if err := b.settle(dir); err != nil {
		return err
	}
	lists, err := b.race(dir, 21, always("git", "status"), always("git-ddx", "bead", "ready"),
		always("git-ddx", "bead", "show", last, "--dependents"))
	if err != nil {
		return err
	}
	single, err := b.race(dir, 41, always("git-ddx", "version"), always("git-ddx", "bead", "show", last),
		always("git-ddx", "bead", "create", "New"),
		func(turn int) []string {
			return []string{"git-ddx", "bead", "update", last, "--title", fmt.Sprint("Title ", turn)}
		})
	if err != nil {
		return err
	}

	beads, scale := fmt.Sprintf(", %d,000 beads", s.beads/1000), time.Duration(s.beads/10_000)
	status, ready, version := lists[0].wall, lists[1], single[0].wall
	row("`bead ready`"+beads, fmt.Sprintf("%s, %d MB", show(ready.wall), ready.megabytes), "`git status`, "+show(status),
		fmt.Sprintf("1.5 ×, %d MB", 100*scale), ready.wall <= status*3/2 && ready.megabytes < int64(100*scale))
	row("`bead show --dependents`"+beads, show(lists[2].wall), "`git status`, "+show(status), "1.5 ×", lists[2].wall <= status*3/2)
	for i, t := range single[1:] {
		command := []string{"`bead show`", "`bead create`", "`bead update`"}[i]
		row(command+beads, show(t.wall), "`version`, "+show(version), "+ 10 ms", t.wall <= version+10*ms)
	}
	row("`bead import`"+beads, show(imported.wall), "", show(3*time.Second*scale), imported.wall < 3*time.Second*scale)
	return os.RemoveAll(dir)
}

// overhead is the median time per bead of five runs of 20 beads each, start-up included, once the
// pool has its worktree. Each run is followed by its baseline, a fresh 'git worktree add'.
func (b bench) overhead(name string, s size) (perBead, baseline time.Duration, err error) {
	dir, err := b.repository(name, s)
	if err != nil {
		return 0, 0, err
	}
	var runs, adds []time.Duration
	for turn := range 6 {
		if err := errors.Join(b.queue(dir, fmt.Sprint("turn", turn), 20), b.settle(dir)); err != nil {
			return 0, 0, err
		}
		run, runErr := b.once(dir, "git-ddx", "work", "--local")
		add, addErr := b.once(dir, "git", "worktree", "add", "--quiet", "--detach", fmt.Sprint(dir, "-fresh-", turn))
		if err := errors.Join(runErr, addErr); err != nil {
			return 0, 0, err
		}
		runs, adds = append(runs, run.wall/20), append(adds, add.wall)
	}
	return median(runs[1:]), median(adds[1:]), nil
}

func (b bench) loop() error {
	perBead, added, err := b.overhead("loop-large", size{files: 5_000, lifelike: true})
	if err != nil {
		return err
	}
	row("Loop overhead per bead, 5,000 files", show(perBead), "`git worktree add`, "+show(added), "0.4 ×", perBead <= added*2/5)

	if perBead, added, err = b.overhead("loop-small", size{files: 5_000}); err != nil {
		return err
	}
	row("The same, if the files have only 1 KB each", show(perBead), "`git worktree add`, "+show(added), "0.4 ×", perBead <= added*2/5)

	if perBead, _, err = b.overhead("loop-tiny", size{files: 3}); err != nil {
		return err
	}
	row("Loop overhead per bead, tiny repository", show(perBead), "", "65 ms", perBead < 65*ms)

	slow, err := b.repository("loop-jobs", size{files: 3})
	if err != nil {
		return err
	}
	if _, err := b.Sh(slow, `sed -i.bak 's/${AGENT_FIRST}/sleep 2; /' .ddx/config.yaml; rm .ddx/config.yaml.bak`); err != nil {
		return err
	}
	if err := b.queue(slow, "app", 32); err != nil {
		return err
	}
	t, err := b.once(slow, "git-ddx", "work", "--local", "--jobs=8")
	row("32 beads, an agent that sleeps 2 s, `--jobs 8`", show(t.wall), "ideal, 8 s", "10 s", err == nil && t.wall < 10*time.Second)
	return err
}

func (b bench) hooks() error {
	dir, err := b.repository("hooks", size{files: 100, commits: 1_000})
	if err != nil {
		return err
	}
	if _, err := b.Sh(dir, "git ddx hooks install"); err != nil {
		return err
	}
	commit := []string{"commit", "--quiet", "--allow-empty", "--message=Nothing about a bead"}
	t, err := b.race(dir, 41, always(slices.Concat([]string{"git", "-c", "core.hooksPath=none"}, commit)...), always(append([]string{"git"}, commit...)...))
	if err != nil {
		return err
	}
	row("A commit that names no bead, with hooks", show(t[1].wall), "without, "+show(t[0].wall), "+ 10 ms", t[1].wall <= t[0].wall+10*ms)
	return nil
}
