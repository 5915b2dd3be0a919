package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

const longBeads = 2_000

// usage is what a process holds at one moment.
type usage struct{ kilobytes, descriptors int }

func usageOf(pid int) (u usage, err error) {
	status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	open, openErr := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	_, resident, _ := strings.Cut(string(status), "VmRSS:")
	_, err = fmt.Sscan(resident, &u.kilobytes)
	u.descriptors = len(open)
	return u, errors.Join(statusErr, openErr, err)
}

func (u usage) String() string {
	return fmt.Sprintf("%d MB, %d descriptors", u.kilobytes>>10, u.descriptors)
}

func medianUsage(samples []usage) usage {
	var kilobytes, descriptors []int
	for _, u := range samples {
		kilobytes, descriptors = append(kilobytes, u.kilobytes), append(descriptors, u.descriptors)
	}
	slices.Sort(kilobytes)
	slices.Sort(descriptors)
	return usage{kilobytes[len(samples)/2], descriptors[len(samples)/2]}
}

// long has one worker land 2,000 beads, and compares what it holds around bead 200 with the last
// hundred. It needs Linux. Git's housekeeping is on, because its packs are what a worker might keep open.
func (b bench) long() error {
	dir, err := b.repository("long", size{files: 3})
	if err != nil {
		return err
	}
	export, err := b.trackerFile(longBeads, longBeads)
	if err != nil {
		return err
	}
	_, err = b.Sh(dir, `git config --unset gc.auto; git config gc.autoDetach false; git ddx bead import "$1"
		sed -i.bak 's|${AGENT_FIRST}|echo >>$RIG/long.runs; |' .ddx/config.yaml; rm .ddx/config.yaml.bak
		git add .; git commit -qm Beads`, export)
	if err != nil {
		return err
	}
	worker := b.Command(dir, "git-ddx", "work", "--local")
	if err := worker.Start(); err != nil {
		return err
	}
	var early, late []usage
	// Until it is waited for, a worker that has ended has no resident set.
	for u, err := usageOf(worker.Process.Pid); err == nil; u, err = usageOf(worker.Process.Pid) {
		runs, _ := os.ReadFile(dir + ".runs")
		switch started := bytes.Count(runs, []byte("\n")); {
		case started > 150 && started <= 250:
			early = append(early, u)
		case started > longBeads-100 && started < longBeads:
			late = append(late, u)
		}
		time.Sleep(50 * ms)
	}
	if err := worker.Wait(); err != nil {
		return fmt.Errorf("the worker: %w", err)
	}
	if len(early) == 0 || len(late) == 0 {
		return errors.New("the worker was not seen at both ends of its run")
	}
	first, last := medianUsage(early), medianUsage(late)
	row("A worker at bead 2,000", last.String(), "at bead 200, "+first.String(), "1.2 ×, + 4 descriptors",
		last.kilobytes*5 <= first.kilobytes*6 && last.descriptors <= first.descriptors+4)
	return nil
}

// status times 'status' in a project whose 10,000 closed beads were worked long ago and are archived.
func (b bench) status() error {
	dir, err := b.worked("status", time.Now().Year()-2)
	if err != nil {
		return err
	}
	archived, err := b.Sh(dir, `git ddx gc >/dev/null; git gc -q; git ls-tree -r refs/ddx/archive | wc -l`)
	if err := errors.Join(err, b.settle(dir)); err != nil {
		return err
	}
	t, err := b.race(dir, 21, always("git-ddx", "bead", "ready"), always("git-ddx", "status"))
	if err != nil {
		return err
	}
	row("`status`, "+archived+" archived beads", show(t[1].wall), "`bead ready`, "+show(t[0].wall), "2 ×",
		t[1].wall <= 2*t[0].wall && archived == fmt.Sprint(backlogBeads))
	return os.RemoveAll(dir)
}
