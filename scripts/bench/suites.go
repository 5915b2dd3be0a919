package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	lists, err := b.race(dir, 21, always("git", "status"), always("git-ddx", "bead", "ready"), always("git-ddx", "bead", "show", last))
	if err != nil {
		return err
	}
	single, err := b.race(dir, 41, always("git-ddx", "version"), always("git-ddx", "bead", "show", last, "--json"),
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
	for i, t := range append(single[1:], lists[2]) {
		command := []string{"`bead show --json`", "`bead create`", "`bead update`", "`bead show`"}[i]
		row(command+beads, show(t.wall), "`version`, "+show(version), "+ 10 ms", t.wall <= version+10*ms)
	}
	row("`bead import`"+beads, show(imported.wall), "", show(3*time.Second*scale), imported.wall < 3*time.Second*scale)
	return os.RemoveAll(dir)
}

// overhead is the median time per bead of three runs of 20 beads each, start-up included, once the pool has its worktree.
func (b bench) overhead(dir string) (time.Duration, error) {
	var perBead []time.Duration
	for turn := range 4 {
		if err := errors.Join(b.queue(dir, fmt.Sprint("turn", turn), 20), b.settle(dir)); err != nil {
			return 0, err
		}
		t, err := b.once(dir, "git-ddx", "work", "--local")
		if err != nil {
			return 0, err
		}
		perBead = append(perBead, t.wall/20)
	}
	return median(perBead[1:]), nil
}

func (b bench) loop() error {
	large, err := b.repository("loop-large", size{files: 5_000})
	if err != nil {
		return err
	}
	added, err := b.race(large, 5, func(turn int) []string {
		return []string{"git", "worktree", "add", "--quiet", "--detach", filepath.Join(b.Dir, fmt.Sprint("fresh-", turn))}
	})
	if err != nil {
		return err
	}
	perBead, err := b.overhead(large)
	if err != nil {
		return err
	}
	row("Loop overhead per bead, 5,000 files", show(perBead), "`git worktree add`, "+show(added[0].wall), "0.4 ×", perBead <= added[0].wall*2/5)

	tiny, err := b.repository("loop-tiny", size{files: 3})
	if err != nil {
		return err
	}
	if perBead, err = b.overhead(tiny); err != nil {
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
