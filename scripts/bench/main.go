// Command bench generates fixtures and prints each of git-ddx's speeds beside a git baseline from
// the same run. Its arguments choose among the suites; with none it runs those that have targets for speed.
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/git-ddx/git-ddx/scripts/internal/rig"
)

type bench struct {
	*rig.Rig
}

type options struct {
	binary    string
	thousands int
	seed      uint64
}

func main() {
	var o options
	flag.StringVar(&o.binary, "binary", "bin/git-ddx", "the program to measure")
	flag.IntVar(&o.thousands, "thousands", 10, "how many thousand beads the suite 'refs' lands")
	flag.Uint64Var(&o.seed, "seed", 1, "the luck of the suites 'night' and 'routing'")
	flag.Parse()
	if err := run(o, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options, chosen []string) error {
	r, err := rig.New(o.binary)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(r.Dir) }()
	b := bench{r}
	suites := map[string]func() error{
		"tracker":   func() error { return b.tracker(size{beads: 10_000, files: 5_000, commits: 10_000}) },
		"loop":      b.loop,
		"hooks":     b.hooks,
		"isolation": b.isolation,
		"large":     func() error { return b.tracker(size{beads: 100_000, files: 50_000, commits: 100_000}) },
		"status":    b.status,
		"long":      b.long,
		"team":      b.team,
		"queue":     b.mergeQueue,
		"pushes":    b.pushes,
		"web":       b.web,
		"routing":   func() error { return b.routing(o.seed) },
		"backlog":   b.backlog,
		"refs":      func() error { return b.refs(o.thousands) },
		"night":     func() error { return b.night(o.seed) },
	}
	if len(chosen) == 0 {
		chosen = []string{"tracker", "loop", "hooks", "status", "isolation", "pushes", "backlog", "web"}
	}
	fmt.Printf("| Work | git-ddx | Baseline | Target | Met |\n|---|---|---|---|---|\n")
	for _, name := range chosen {
		if suites[name] == nil {
			return fmt.Errorf("no suite '%s'; there are %s", name, strings.Join(slices.Sorted(maps.Keys(suites)), ", "))
		}
		if err := suites[name](); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// timing is a command's median wall and processor times, and its largest resident set.
type timing struct {
	wall, cpu time.Duration
	megabytes int64
}

// race times commands in turns, so that a change in the machine's load falls on all of them alike.
// The first turn only warms caches.
func (b bench) race(dir string, turns int, commands ...func(turn int) []string) ([]timing, error) {
	runs, timings := make([][]timing, len(commands)), make([]timing, len(commands))
	for turn := range turns + 1 {
		for i, command := range commands {
			t, err := b.once(dir, command(turn)...)
			if err != nil {
				return nil, err
			}
			if turn > 0 {
				runs[i] = append(runs[i], t)
			}
		}
	}
	for i := range timings {
		timings[i] = typical(runs[i])
	}
	return timings, nil
}

func (b bench) once(dir string, argv ...string) (timing, error) {
	cmd := b.Command(dir, argv[0], argv[1:]...)
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return timing{}, fmt.Errorf("%v: %w", argv, err)
	}
	t := timing{wall: time.Since(start), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		t.megabytes = usage.Maxrss >> 10
	}
	return t, nil
}

func typical(runs []timing) (t timing) {
	var walls, cpus []time.Duration
	for _, run := range runs {
		walls, cpus, t.megabytes = append(walls, run.wall), append(cpus, run.cpu), max(t.megabytes, run.megabytes)
	}
	t.wall, t.cpu = median(walls), median(cpus)
	return t
}

func (t timing) String() string { return fmt.Sprintf("%s (CPU %s)", show(t.wall), show(t.cpu)) }

// against shows a timing with its ratios to a baseline.
func (t timing) against(baseline timing) string {
	return fmt.Sprintf("%s, %.2f × (CPU %s, %.2f ×)", show(t.wall), t.wall.Seconds()/baseline.wall.Seconds(),
		show(t.cpu), t.cpu.Seconds()/baseline.cpu.Seconds())
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

func always(argv ...string) func(int) []string { return func(int) []string { return argv } }

func show(d time.Duration) string {
	if d >= time.Second {
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
}

func row(work, figure, baseline, target string, met bool) {
	fmt.Printf("| %s | %s | %s | %s | %s |\n", work, figure, baseline, target, map[bool]string{true: "yes", false: "**no**"}[met])
}
