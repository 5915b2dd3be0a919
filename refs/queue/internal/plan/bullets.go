package plan

import (
	"path"
	"slices"
	"strings"
)

var (
	bulletPattern = pattern(`^\s*([-+*]|\d+[.)])\s+(.*\S)`)
	// todoTitle matches "App TODO" and "To do list for the app", and not "Todo app" or "Add a backlog".
	todoTitle = pattern(`^(?:\w+ )?(?:to ?dos?|backlog|roadmap|wish ?list)(?: list)?(?:$| for )|\btodos?$`)
	// itemsPattern matches the titles that people give to lists of things to do.
	itemsPattern = pattern(`^(?:(?:known|open|new|planned|upcoming|other) )?(?:bugs|issues|fixes|improvements|` +
		`enhancements|ideas|chores|to ?dos)$|` +
		`^(?:next|next steps|up next|now|in progress|doing|planned|pending|remaining|action items)$`)
	linkOnly = pattern(`^\[[^\]]*\]\(#[^)]*\)$`)
)

// isTodoList reports whether a document's name or first heading says that it lists things to do.
func isTodoList(d *document) bool {
	headings := d.sections()[1:]
	if len(headings) > 0 && (headings[0].heading.level != 2 || len(secondLevel(headings)) == 1) &&
		todoTitle().MatchString(plainTitle(headings[0].heading.title)) {
		return true
	}
	name := path.Base(d.name)
	return todoTitle().MatchString(plainTitle(strings.TrimSuffix(name, path.Ext(name))))
}

// sortsTasks reports whether a title only says how urgent, or how far along, the tasks below it are.
func sortsTasks(title string) bool {
	_, ranked := priorityNamed(title)
	plain := plainTitle(title)
	return labelOf(title).word == "" &&
		(ranked || itemsPattern().MatchString(plain) || finishedTitle().MatchString(plain) ||
			deferredTitle().MatchString(plain))
}

// announcesItems reports whether a section's title says that the items of its lists are tasks.
func announcesItems(s *section) bool {
	_, ranked := priorityNamed(s.heading.title)
	return ranked || workPattern().MatchString(plainTitle(s.heading.title)) && labelOf(s.heading.title).word == ""
}

// listsOtherThings reports whether a section's lists explain or confirm the work.
func listsOtherThings(s *section) bool {
	title := s.heading.title
	return s.heading.level > 1 && (listsNoTasks(title) || isProse(title) && plainTitle(title) != "features")
}

// bullets returns the plain list items that are tasks, as boxes with no mark. They are those of a to-do list, of a
// document that is nothing but lists, and of a section such as "Tasks" or "High priority". A section with boxes
// has none.
func bullets(d *document, sections []*section, boxes []box) []box {
	seconds := secondLevel(sections)
	onlySorted := !slices.ContainsFunc(seconds, func(s *section) bool {
		return !sortsTasks(s.heading.title) && !announcesItems(s)
	})
	everywhere := d.todo && (len(boxes) > 0 || mostlyLists(seconds)) ||
		len(boxes) == 0 && onlySorted && (len(seconds) > 0 || mostlyItems(d.lines))
	var found []box
	for _, s := range sections {
		_, ranked := priorityNamed(s.heading.title)
		announced := ranked || len(boxes) == 0 && announcesItems(s) ||
			everywhere && (len(boxes) == 0 || sortsTasks(s.heading.title))
		if !announced || s.within(listsOtherThings) ||
			slices.ContainsFunc(s.intro, func(l line) bool { _, isBox := boxAt(l); return isBox }) {
			continue
		}
		below := ""
		for i, l := range s.intro {
			if name := labelText(l); name != "" && l.depth == 0 {
				below = name
			}
			parts := bulletPattern().FindStringSubmatch(l.text)
			if parts == nil || !l.item || l.depth != 1 || listsNoTasks(below) || fieldCalled(below) == DependsOn ||
				linkOnly().MatchString(parts[2]) {
				continue
			}
			if _, isStatus := statedStatus(l.text); !isStatus && fieldCalled(labelText(l)) == "" {
				found = append(found, box{
					lines: itemLines(s.intro[i:]), section: s, text: parts[2], ordered: len(parts[1]) > 1, below: below,
					plain: true,
				})
			}
		}
	}
	return found
}

// mostlyLists reports whether most sections are lists, and not texts that each describe one task.
func mostlyLists(seconds []*section) bool {
	balance := 0
	for _, s := range seconds {
		first := slices.IndexFunc(s.lines, func(l line) bool { return l.kind == plainLine && !l.blank() })
		switch {
		case listsOtherThings(s) || first < 0:
		case sortsTasks(s.heading.title) || todoTitle().MatchString(plainTitle(s.heading.title)),
			s.lines[first].item && labelOf(s.heading.title).number == "":
			balance++
		default:
			balance--
		}
	}
	return balance > 0 || len(seconds) == 0
}

// mostlyItems reports whether a text is a list, with at most a few words about it.
func mostlyItems(lines []line) bool {
	balance := 0
	for _, l := range lines {
		if l.depth > 0 && !l.blank() {
			balance++
		} else if l.kind != headingLine && l.kind != ruleLine && l.kind != commentLine && !l.blank() {
			balance--
		}
	}
	return balance > 0
}
