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
	single, err := b.race(dir, 41, always("git", "version"), always("git-ddx", "version"), always("git-ddx", "bead", "show", last),
		always("git-ddx", "bead", "create", "New"),
		func(turn int) []string {
			return []string{"git-ddx", "bead", "update", last, "--title", fmt.Sprint("Title ", turn)}
		})
	if err != nil {
		return err
	}

	beads, scale := fmt.Sprintf(", %d,000 beads", s.beads/1000), time.Duration(s.beads/10_000)
	status, ready, version := lists[0].wall, lists[1], single[1].wall
	row("`version`", single[1].String(), "`git version`, "+single[0].String(), "", true)
	row("`bead ready`"+beads, fmt.Sprintf("%s, %d MB", ready.against(lists[0]), ready.megabytes),
		"`git status`, "+lists[0].String(), fmt.Sprintf("1.25 ×, %d MB", 100*scale),
		ready.wall <= status*5/4 && ready.megabytes < int64(100*scale))
	row("`bead show --dependents`"+beads, show(lists[2].wall), "`git status`, "+show(status), "1.5 ×", lists[2].wall <= status*3/2)
	for i, t := range single[2:] {
		command := []string{"`bead show`", "`bead create`", "`bead update`"}[i]
		row(command+beads, show(t.wall), "`version`, "+show(version), "+ 10 ms", t.wall <= version+10*ms)
	}
	row("`bead import`"+beads, show(imported.wall), "", show(3*time.Second*scale), imported.wall < 3*time.Second*scale)
	return os.RemoveAll(dir)
}

// overhead is the median time per bead of three runs of 20 beads each, start-up included, once the
// pool has its worktree. Each run is followed by its baseline, a fresh 'git worktree add'.
func (b bench) overhead(s size, sandbox string) (perBead, baseline timing, err error) {
	dir, err := b.repository(fmt.Sprintf("loop-%d-%t-%s", s.files, s.lifelike, sandbox), s)
	if err != nil {
		return timing{}, timing{}, err
	}
	if _, err := b.Sh(dir, `echo "sandbox: {mode: $1}" >>.ddx/config.yaml`, sandbox); err != nil {
		return timing{}, timing{}, err
	}
	var runs, adds []timing
	for turn := range 4 {
		if err := errors.Join(b.queue(dir, fmt.Sprint("turn", turn), 20), b.settle(dir)); err != nil {
			return timing{}, timing{}, err
		}
		run, runErr := b.once(dir, "git-ddx", "work", "--local")
		add, addErr := b.once(dir, "git", "worktree", "add", "--quiet", "--detach", fmt.Sprint(dir, "-fresh-", turn))
		if err := errors.Join(runErr, addErr); err != nil {
			return timing{}, timing{}, err
		}
		runs, adds = append(runs, timing{wall: run.wall / 20, cpu: run.cpu / 20}), append(adds, add)
	}
	return typical(runs[1:]), typical(adds[1:]), nil
}

// overheads prints the loop's rows for one setting of the sandbox.
func (b bench) overheads(sandbox, label string) error {
	for _, s := range []struct {
		work string
		size size
	}{{"5,000 files", size{files: 5_000, lifelike: true}}, {"5,000 files of 1 KB", size{files: 5_000}}} {
		perBead, added, err := b.overhead(s.size, sandbox)
		if err != nil {
			return err
		}
		row("Loop overhead per bead, "+s.work+", "+label, perBead.against(added),
			"`git worktree add`, "+added.String(), "0.35 ×", perBead.wall <= added.wall*35/100)
	}
	perBead, _, err := b.overhead(size{files: 3}, sandbox)
	if err == nil {
		row("Loop overhead per bead, tiny repository, "+label, perBead.String(), "", "65 ms", perBead.wall < 65*ms)
	}
	return err
}

func (b bench) loop() error {
	if err := b.overheads("off", "no sandbox"); err != nil {
		return err
	}
	if found, err := b.allowSandbox(); err != nil {
		return err
	} else if !found {
		row("Loop overhead per bead, in the sandbox", "not measured, for want of bubblewrap", "", "0.35 ×", false)
	} else if err := b.overheads("require", "in the sandbox"); err != nil {
		return err
	}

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
