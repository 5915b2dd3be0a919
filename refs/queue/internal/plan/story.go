package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// storySections returns the sections that list a BMAD story's tasks, or nil for another kind of document. The rest of
// a story has notes and reviews, whose boxes and steps are not its work.
func storySections(sections []*section) []*section {
	titled := func(title string) bool {
		return slices.ContainsFunc(secondLevel(sections), func(s *section) bool {
			return plainTitle(s.heading.title) == title
		})
	}
	if !titled("tasks subtasks") && (!titled("story") || !titled("tasks")) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(sections), func(s *section) bool {
		return !s.within(func(s *section) bool { return s.heading.level == 2 && holdsWork(s.heading.title) })
	})
}

var (
	citation        = pattern(`[(\[]ACs?[\s:#-]*((?i:all)|\d[^)\]]*)[)\]]`)
	citedRange      = pattern(`(\d+)(?:\s*(?:[-–]|to)\s*(?:#|AC)?(\d+))?`)
	criterionPrefix = pattern(`^\W*(?:[xX]\]\W*)?(?:AC[\s#-]*(\d+)|(\d+)[.):])`)
)

// criterion is one of a document's numbered acceptance criteria.
type criterion struct {
	number int
	lines  []line
}

// numberedCriteria returns those of the first section of criteria, as "1. TEXT", "- **AC1:** TEXT" or "### AC1: TEXT".
// A list that has no numbers is counted.
func numberedCriteria(sections []*section) []criterion {
	i := slices.IndexFunc(sections, func(s *section) bool {
		return s.heading.level == 2 && isCriteria(s.heading.title)
	})
	if i < 0 {
		return nil
	}
	lines := sections[i].lines
	numberOf := func(l line) (number int, named bool) {
		parts := criterionPrefix().FindStringSubmatch(l.text)
		if parts == nil || l.kind == codeLine || l.depth > 1 {
			return 0, false
		}
		number, _ = strconv.Atoi(cmp.Or(parts[1:]...))
		return number, parts[1] != ""
	}
	anyNamed := slices.ContainsFunc(lines, func(l line) bool { _, named := numberOf(l); return named })
	anyNumbered := slices.ContainsFunc(lines, func(l line) bool { number, _ := numberOf(l); return number > 0 })
	var all []criterion
	for _, l := range lines {
		number, named := numberOf(l)
		switch {
		case named:
			all = append(all, criterion{number: number})
		case !anyNamed && (number > 0 || !anyNumbered && l.item && l.depth == 1):
			// Markdown counts on where every item is written "1.".
			if len(all) > 0 {
				number = max(number, all[len(all)-1].number+1)
			}
			all = append(all, criterion{number: max(number, 1)})
		case len(all) == 0 || l.kind == headingLine:
			continue
		}
		all[len(all)-1].lines = append(all[len(all)-1].lines, l)
	}
	return all
}

// cite gives a task the criteria that its lines name, as in "(AC: 1, 3-4)".
func (t *task) cite(d *document, criteria []criterion, lines []line) {
	var names []string
	for _, match := range citation().FindAllStringSubmatch(prose(lines), -1) {
		names = append(names, strings.ToLower(match[1]))
	}
	ranges := citedRange().FindAllStringSubmatch(strings.ToUpper(strings.ReplaceAll(strings.Join(names, ","), "to",
		"-")), -1)
	for _, c := range criteria {
		if slices.Contains(names, "all") || slices.ContainsFunc(ranges, func(r []string) bool {
			from, _ := strconv.Atoi(r[1])
			to, _ := strconv.Atoi(cmp.Or(r[2], r[1]))
			return from <= c.number && c.number <= to
		}) {
			t.step.add(Acceptance, c.lines[0].number, prose(c.lines))
			for _, l := range c.lines {
				d.cited[l.number] = true
			}
		}
	}
}
