package plan

import (
	"fmt"
	"strings"
)

// readHeadings reads a plan whose tasks are sections, to be done in order unless they name their dependencies.
func readHeadings(d *document, sections []*section) (*Plan, error) {
	tasks, criteria := make([]*task, len(sections)), numberedCriteria(d.sections())
	open := 0
	for i, s := range sections {
		t := newTask(s.heading.title, s.heading.number, s.parent)
		t.readBody(s.lines)
		t.inherit(s)
		t.finished = t.finished || allTicked(s.lines) || s.within(isTicked)
		if !t.finished {
			open++
		}
		if open > MaxSteps {
			return nil, errTooMany
		}
		lines := append([]line{s.heading}, s.lines...)
		t.cite(d, criteria, lines)
		d.give(use{InBead, t.step}, lines...)
		tasks[i] = t
	}
	ordering{together: bothParallel, statedSuffices: true}.apply(tasks)
	p := assemble(d, Headings, tasks)
	p.Warnings = append(p.Warnings, fencedTasks(d, tasks)...)
	return checkPhases(d, p, tasks)
}

// isTicked reports whether a section's heading is marked as done. The tick in "✅ Tasks" is an ornament.
func isTicked(s *section) bool { return saysFinished(s.heading.title) && !announcesItems(s) }

func allTicked(lines []line) bool {
	ticked := false
	for _, l := range lines {
		if b, isBox := boxAt(l); isBox && !b.ticked() {
			return false
		} else if isBox {
			ticked = true
		}
	}
	return ticked
}

// fencedTasks warns of the tasks that a stray fence may have made part of a code block.
func fencedTasks(d *document, tasks []*task) []string {
	var warnings []string
	x := newIndex(tasks)
	for _, l := range d.lines {
		if l.kind != codeLine || !strings.HasPrefix(l.text, "##") {
			continue
		}
		own := labelOf(l.text)
		if _, known := x.byNumber[own.number]; !known && own.namesTask() && own.word == tasks[0].label.word {
			warnings = append(warnings,
				d.leftOut(l, fmt.Sprintf("'%.60s' is inside fenced code, and so is no bead", l.text)))
		}
	}
	return warnings
}
