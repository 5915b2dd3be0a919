package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// readAnyShape decides what a document is. The surest signs are tried first.
func readAnyShape(d *document) (*Plan, error) {
	if task, err := readTaskFile(d, false); err != nil {
		return nil, err
	} else if task != nil {
		return linkTaskFiles([]*taskFile{task})
	}
	if start := strings.TrimSpace(prose(d.lines[:min(len(d.lines), 5)])); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[{") || strings.HasPrefix(start, "[\n") {
		return nil, errJSON
	}
	if start := prose(d.lines[:min(len(d.lines), 5)]); bead.IsCSV([]byte(start)) {
		return nil, bead.ErrCSV
	}
	sections := d.sections()
	story := storySections(sections)
	if story != nil {
		sections = story
	}
	boxes := taskBoxes(sections)
	named := namedTasks(sections)
	switch {
	case slices.ContainsFunc(boxes, func(b box) bool { return labelOf(b.text).word == "t" }):
		return readChecklist(d, boxes)
	case story == nil && isOwn(sections, boxes, named):
		return readSecondLevel(d, sections)
	case len(named) > 0:
		return readHeadings(d, named)
	case len(boxes) > 0:
		boxes = append(boxes, bullets(d, sections, boxes)...)
		slices.SortFunc(boxes, func(a, b box) int { return a.lines[0].number - b.lines[0].number })
		return readChecklist(d, boxes)
	}
	if listed := listedTasks(sections); len(listed) > 0 {
		return readHeadings(d, listed)
	}
	if phases := phasesOf(sections); phasesAreTasks(phases, sections) {
		return readHeadings(d, phases)
	}
	if items := bullets(d, sections, nil); len(items) > 0 {
		return readChecklist(d, items)
	}
	return readSecondLevel(d, d.sections())
}

// explains reports whether a document has a section such as "Overview", which is no work.
func explains(sections []*section) bool {
	return slices.ContainsFunc(secondLevel(sections), func(s *section) bool { return isProse(s.heading.title) })
}

func secondLevel(sections []*section) []*section {
	return slices.DeleteFunc(slices.Clone(sections), func(s *section) bool { return s.heading.level != 2 })
}

// setsField reports whether a second-level section itself, and not some part of it, sets a field that only a bead has.
func setsField(s *section) bool {
	inPart := false
	for _, l := range s.lines {
		f, _ := fieldOf(l.text)
		if l.level == 3 {
			f = fieldNamed(l.title)
			inPart = f == ""
		}
		if !inPart && (l.kind == plainLine || l.level == 3) && f != "" && f != Description && f != Notes && f != Design {
			return true
		}
	}
	return false
}

// isOwn reports whether the second-level headings are beads, even though there may be boxes or numbered headings below them.
func isOwn(sections []*section, boxes []box, named []*section) bool {
	seconds := secondLevel(sections)
	if len(named) > 0 && named[0].heading.level == 2 {
		// Sections that explain, or boxes for steps, show that another tool wrote it, and that the order matters.
		return slices.ContainsFunc(named, setsField) && len(named) == len(seconds) ||
			len(boxes) == 0 && !explains(sections)
	}
	if slices.ContainsFunc(boxes, box.hasTaskNumber) {
		return false
	}
	if len(seconds) > 0 && !slices.ContainsFunc(seconds, func(s *section) bool { return !slices.ContainsFunc(s.intro, saysHowToTell) }) {
		return true
	}
	isBead := func(s *section) bool {
		return setsField(s) && !isProse(s.heading.title) && !holdsWork(s.heading.title) && !sortsTasks(s.heading.title)
	}
	holdsTasks := func(s *section) bool {
		return holdsWork(s.heading.title) && (slices.ContainsFunc(boxes, func(b box) bool { return b.section.within(s.is) }) ||
			slices.ContainsFunc(named, func(task *section) bool { return task.within(s.is) }))
	}
	return slices.ContainsFunc(seconds, isBead) && !slices.ContainsFunc(seconds, holdsTasks) &&
		(len(named) == 0 || named[0].within(func(s *section) bool { return s.heading.level == 2 && !isProse(s.heading.title) && setsField(s) }))
}

// saysHowToTell reports whether a line gives criteria or a command as our own format does.
func saysHowToTell(l line) bool {
	f, value := fieldOf(l.text)
	return l.kind == plainLine && (f == Acceptance || f == Verify) && value != ""
}

func (s *section) is(other *section) bool { return s == other }

// namedTasks returns the outermost sections whose titles call them tasks, such as "Task 3: Parse". Those
// below criteria only refer to tasks, unless the document has no others.
func namedTasks(sections []*section) []*section {
	isTask := func(s *section) bool { return s.heading.level > 1 && labelOf(s.heading.title).namesTask() }
	all := slices.DeleteFunc(slices.Clone(sections), func(s *section) bool { return !isTask(s) || s.parent.within(isTask) })
	outside := slices.DeleteFunc(slices.Clone(all), func(s *section) bool {
		return s.parent.within(func(s *section) bool { return s.heading.level > 1 && isCriteria(s.heading.title) })
	})
	if len(outside) == 0 && len(all) > 0 && all[0].heading.level == 3 && labelOf(all[0].heading.title).word == "task" && len(taskBoxes(sections)) == 0 {
		return all
	}
	return outside
}

var changesPattern = pattern(`^(?:(?:proposed|planned|required) )?(?:changes|plan)$`)

// listedTasks returns the third-level sections that are tasks by their place: those below a title
// such as "Tasks", numbered ones in a phase, and those of a document that has no second level.
func listedTasks(sections []*section) []*section {
	announced := func(s *section) bool {
		title := s.heading.title
		if fieldNamed(title) != "" || isProse(title) || holdsWork(title) || listsNoTasks(title) || sortsTasks(title) {
			return false
		}
		numbered := labelOf(title).number != ""
		if s.parent.heading.level < 2 {
			return numbered || slices.ContainsFunc(s.lines, func(l line) bool { return isCriteria(labelText(l)) })
		}
		above := s.parent.heading.title
		return workPattern().MatchString(plainTitle(above)) || sortsTasks(above) ||
			numbered && (holdsWork(above) || changesPattern().MatchString(plainTitle(above)))
	}
	return slices.DeleteFunc(slices.Clone(sections), func(s *section) bool {
		return s.heading.level < 3 || !announced(s) || s.parent.within(func(s *section) bool { return s.heading.level > 2 && announced(s) })
	})
}

// readSecondLevel reads our own format, unless the headings show that the document explains and does not ask.
func readSecondLevel(d *document, sections []*section) (*Plan, error) {
	seconds := secondLevel(sections)
	asides, beads := map[int]bool{}, 0
	var titles []string
	for _, s := range seconds {
		switch title := s.heading.title; {
		case setsField(s):
			beads++
		case isProse(title) || announcesItems(s):
			asides[s.heading.number], titles = true, append(titles, title)
		}
	}
	// Beside such sections, a title alone does not show that a section is work.
	if len(asides) > 0 && 2*beads <= len(seconds)-len(asides) {
		return nil, unknownShape(d, fmt.Errorf("this reads as a document and not as a list of tasks: '%.60s' is no piece of work", titles[0]))
	}
	p, err := readOwn(d, asides)
	if err != nil {
		return nil, err
	}
	if len(titles) > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("took '%s' for the epic's description, and not for work", strings.Join(titles, "', '")))
	}
	markStatuses(p, seconds)
	orderPhases(p)
	return p, nil
}

// markStatuses marks the beads whose sections say that they are finished or put off.
func markStatuses(p *Plan, seconds []*section) {
	byLine := map[int]*section{}
	for _, s := range seconds {
		byLine[s.heading.number] = s
	}
	for _, step := range p.Steps {
		switch s := byLine[step.line]; {
		case s == nil:
		case saysFinished(s.heading.title) || s.finished():
			step.Finished = true
			p.Finished++
		default:
			step.Status = s.inheritedStatus().value
		}
	}
}
