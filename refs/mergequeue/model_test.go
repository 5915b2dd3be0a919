package mergequeue

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// change is a result in the model. A tree is the names of the changes in it, joined.
type change struct {
	name   string
	worker int
	// breaks names a change together with which this one fails, and clashes one that it cannot be put on.
	breaks, clashes string

	placed         bool
	passed, failed string // the latest tree that did so
	job            *check
	checks         int
}

type check struct {
	tree      string
	judge     bool
	cancelled bool
}

// world is a branch, its queue and some workers, whose steps happen in any order.
type world struct {
	t      *testing.T
	random *rand.Rand
	limits Limits
	all    map[string]*change
	tip    string
	// queue has the changes with places, and outside those that have yet to join.
	queue, outside []*change
	ended          map[string]string
}

func has(tree, name string) bool { return name != "" && strings.Contains(tree, " "+name+" ") }

func (w *world) passes(tree string) bool {
	return !slices.ContainsFunc(strings.Fields(tree), func(name string) bool { return w.all[name] != nil && has(tree, w.all[name].breaks) })
}

func (w *world) end(c *change, how string) {
	is := func(other *change) bool { return other == c }
	w.queue, w.outside, w.ended[c.name] = slices.DeleteFunc(w.queue, is), slices.DeleteFunc(w.outside, is), how
}

// round is one worker's look at the queue, and what it does about it.
func (w *world) round(worker int) {
	line := slices.Concat(w.queue, slices.DeleteFunc(slices.Clone(w.outside), func(c *change) bool { return c.worker != worker }))
	entries, trees, tree := make([]Entry, len(line)), make([]string, len(line)), w.tip
	for i, c := range line {
		e := Entry{Ours: c.worker == worker, Placed: c.placed}
		switch {
		case has(w.tip, c.clashes) && e.Ours:
			e.Fit = ClashesBase
		case has(tree, c.clashes):
			e.Fit = ClashesAhead
		default:
			tree += c.name + " "
			trees[i] = tree
			e.Verdict = map[string]Verdict{c.passed: Passed, c.failed: Failed}[tree]
		}
		if c.job != nil {
			e.Job = map[bool]Job{true: Current, false: Stale}[c.job.tree == trees[i] && !c.job.cancelled]
		}
		entries[i] = e
	}
	for i, action := range Decide(entries, w.limits) {
		require.True(w.t, action == Wait || entries[i].Ours, "acts on another worker's result")
		w.act(line[i], action, trees[i])
	}
}

func (w *world) act(c *change, action Action, tree string) {
	switch action {
	case Join:
		w.outside = slices.DeleteFunc(w.outside, func(other *change) bool { return other == c })
		w.queue, c.placed = append(w.queue, c), true
	case Cancel:
		c.job.cancelled = true
	case Try, Judge:
		require.Nil(w.t, c.job, "two jobs in one workspace")
		require.True(w.t, action == Try || tree == w.tip+c.name+" ", "judged on more than the base")
		c.job = &check{tree: tree, judge: action == Judge}
		c.checks++
	case Rebuild:
		require.True(w.t, has(w.tip, c.clashes), "sent back for a conflict with what may never land")
		w.end(c, "conflict")
	case Land:
		require.Nil(w.t, c.job)
		require.Equal(w.t, w.tip+c.name+" ", tree, "lands out of order")
		require.Equal(w.t, tree, c.passed, "lands as a tree that was not checked")
		w.tip = tree
		w.end(c, "landed")
	}
}

func (w *world) finishCheck(c *change) {
	job := c.job
	c.job = nil
	switch {
	case job == nil || job.cancelled:
	case w.passes(job.tree):
		c.passed = job.tree
	case job.judge:
		w.end(c, "failed")
	default:
		c.failed = job.tree
	}
}

const workers = 3

// run lets changes arrive while anything happens, and then lets the queue drain.
func run(t *testing.T, seed uint64, troubled bool) *world {
	random := rand.New(rand.NewPCG(seed, 0))
	w := &world{t: t, random: random, all: map[string]*change{}, tip: " ", ended: map[string]string{}}
	w.limits = Limits{Window: windowOf(random.IntN(8)), Checks: random.IntN(4)}
	other := func(odds int) string {
		if !troubled || random.IntN(odds) > 0 {
			return ""
		}
		return fmt.Sprint("c", random.IntN(12))
	}
	for step := 0; len(w.all) < 12 || len(w.ended) < len(w.all); step++ {
		require.Less(t, step, 20_000, "the queue is stuck")
		live := slices.Concat(w.queue, w.outside)
		switch event := random.IntN(40); {
		case event < 6 && len(w.all) < 12:
			c := &change{name: fmt.Sprint("c", len(w.all)), worker: random.IntN(workers), breaks: other(3), clashes: other(5)}
			if w.all[c.name] = c; w.passes(w.tip + c.name + " ") {
				c.passed = w.tip + c.name + " " // before its review
			}
			w.outside = append(w.outside, c)
		case event == 6 && troubled && len(w.all) < 12:
			w.tip += fmt.Sprint("outside", step, " ")
		case event == 7 && troubled && len(live) > 0 && random.IntN(4) == 0:
			dead := random.IntN(workers)
			for _, c := range live {
				if c.worker == dead {
					w.end(c, "died")
				}
			}
		case event < 22 && len(live) > 0:
			w.finishCheck(live[random.IntN(len(live))])
		default:
			w.round(random.IntN(workers))
		}
	}
	return w
}

func TestWithoutTroubleEachIsCheckedOnceInTheQueue(t *testing.T) {
	for seed := range uint64(300) {
		w := run(t, seed, false)
		for name, c := range w.all {
			require.Equal(t, "landed", w.ended[name], "seed %d", seed)
			require.LessOrEqual(t, c.checks, 1, "seed %d", seed)
		}
	}
}

func TestNobodyPaysForAnothersFailure(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(1000) {
		w := run(t, seed, true)
		require.True(t, w.passes(w.tip), "seed %d", seed)
		for name, how := range w.ended {
			outcomes[how]++
			require.False(t, how == "failed" && w.passes(w.tip+name+" "), "seed %d: %s was blamed, and passes on all that landed", seed, name)
		}
	}
	for _, how := range []string{"landed", "failed", "conflict", "died"} {
		require.Greater(t, outcomes[how], 100, "the model hardly ever has a change that %s", how)
	}
}
