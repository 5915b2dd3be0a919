package plan

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

var (
	reference = pattern(`(?i)\b(?:(phases?|stages?|milestones?|requirements?|req|fr|user story|tasks?|steps?|story|us|t)[ _#-]*)?((?:[a-z]{1,2}-?)?\d+(?:\.\d+)*[a-z]?)\b`)
	rangeWord = pattern(`^\s*(?:[-–—]|\.\.|to|through)\s*$`)
	noNeeds   = pattern(`(?i)^\W*(?:none|nothing|n/a|no dependencies)\b|^\s*[-–—]\s*$`)
)

// index finds tasks by their numbers. A number that several have finds none.
type index struct {
	tasks    []*task
	byNumber map[string]int
}

func newIndex(tasks []*task) index {
	x := index{tasks, map[string]int{}}
	for i, t := range tasks {
		if _, repeated := x.byNumber[t.label.number]; repeated {
			i = -1
		}
		x.byNumber[t.label.number] = i
	}
	return x
}

// needed returns the tasks that a task names as its dependencies, and whether that is all that it names.
func (x index) needed(t *task) (needed []*task, complete bool) {
	vague := false
	for _, text := range t.needs {
		if noNeeds().MatchString(text) {
			complete = true
			continue
		}
		last, end, foreign := -1, 0, false
		for _, match := range reference().FindAllStringSubmatchIndex(text, -1) {
			if match[2] >= 0 {
				word := strings.TrimSuffix(strings.ToLower(text[match[2]:match[3]]), "s")
				foreign = !slices.Contains([]string{"task", "step", "story", "u", "t"}, word) || word == "u" && t.label.word != "us"
			}
			i, known := x.byNumber[numberKey(text[match[4]:match[5]])]
			// Where tasks are T1 and T2, a bare number is about something else.
			if !known || i < 0 || foreign || match[2] < 0 && t.label.word == "t" && last < 0 {
				last = -2
				continue
			}
			from := i
			if last >= 0 && last < i && rangeWord().MatchString(text[end:match[0]]) {
				from = last + 1
			}
			needed = append(needed, x.tasks[from:i+1]...)
			complete = complete || last == -1
			last, end = i, match[1]
		}
		if last < 0 && strings.TrimSpace(text) != "" || foreign {
			vague = true
		}
	}
	return needed, complete && !vague
}

// ordering says what a document's layout implies.
type ordering struct {
	// together reports whether a task may run beside the one before it.
	together func(previous, next *task) bool
	// statedSuffices lets a task that names its dependencies wait for no others.
	statedSuffices bool
}

// apply makes each task wait for those that it names, and for the earlier ones that nothing waits
// for yet. Nothing waits for a finished, optional or deferred task unless it says so, and tasks that are listed by
// priority are in no order.
func (o ordering) apply(tasks []*task) {
	x := newIndex(tasks)
	complete := map[*task]bool{}
	for _, t := range tasks {
		var needed []*task
		needed, complete[t] = x.needed(t)
		for _, other := range needed {
			for _, leaf := range other.leaves() {
				t.waitFor(leaf.step, !leaf.finished)
			}
		}
	}
	var last, beforeGroup []*Step
	var previous *task
	for _, t := range tasks {
		if t.step.Epic || t.ranked {
			continue
		}
		if previous == nil || !o.together(previous, t) {
			beforeGroup = slices.Clone(last)
		}
		previous = t
		if t.finished {
			continue
		}
		if !o.statedSuffices || !complete[t] {
			for _, earlier := range beforeGroup {
				t.waitFor(earlier, !slices.Contains(earlier.After, t.step))
			}
		}
		if !t.optional && t.step.Status != bead.Deferred {
			last = append(slices.DeleteFunc(last, func(s *Step) bool { return slices.Contains(t.step.After, s) }), t.step)
		}
	}
}

func (t *task) waitFor(other *Step, needed bool) {
	if needed && other != t.step && !t.step.Epic && !slices.Contains(t.step.After, other) {
		t.step.After = append(t.step.After, other)
	}
}

// leaves returns the task itself or, if it only groups others, those. Nobody works an epic, so to wait for one would never end.
func (t *task) leaves() []*task {
	if !t.step.Epic {
		return []*task{t}
	}
	var all []*task
	for _, part := range t.parts {
		all = append(all, part.leaves()...)
	}
	return all
}

// bothParallel reports whether two tasks of one section are marked "[P]".
func bothParallel(a, b *task) bool { return a.parallel && b.parallel && a.section == b.section }

// waves gives the place of each task's number in Kiro's "Task Dependency Graph". The tasks of one wave run together.
type waves map[string]int

// readWaves returns nil if no code block is such a graph.
func readWaves(d *document) waves {
	var code strings.Builder
	for _, l := range d.lines {
		if l.kind == codeLine {
			code.WriteString(l.text)
			continue
		}
		var graph struct {
			Waves []struct{ Tasks []json.RawMessage }
		}
		if code.Len() > 0 && json.Unmarshal([]byte(code.String()), &graph) == nil && len(graph.Waves) > 0 {
			w := waves{}
			for i, wave := range graph.Waves {
				for _, number := range wave.Tasks {
					w[numberKey(strings.Trim(string(number), `"`))] = i
				}
			}
			return w
		}
		code.Reset()
	}
	return nil
}

// apply orders tasks by their waves. One that is in no wave, such as a checkpoint, runs alone after all those above it.
func (w waves) apply(tasks []*task) {
	ranks, latest := map[*task]int{}, 0
	for _, t := range tasks {
		ranks[t] = latest + 1
		if wave, listed := w[t.label.number]; listed {
			ranks[t], latest = 2*wave, max(latest, 2*wave)
		}
	}
	sorted := slices.SortedStableFunc(slices.Values(tasks), func(a, b *task) int { return ranks[a] - ranks[b] })
	ordering{together: func(a, b *task) bool { return ranks[a] == ranks[b] && ranks[a]%2 == 0 }}.apply(sorted)
}
