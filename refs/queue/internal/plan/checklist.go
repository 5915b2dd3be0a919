package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// box is a list item that begins with a check box.
type box struct {
	// lines are the item's, its own nested items included.
	lines   []line
	section *section
	mark    string
	text    string
	// optional is Kiro's star after the box, and ordered says that the list is a numbered one.
	optional, ordered bool
	// below is the last line of its section that names what follows, such as "**Tests:**".
	below string
	// plain marks a list item that has no box.
	plain bool
}

var boxPattern = pattern(`^\s*([-+*]|\d+[.)])\s+\[([ xX~/>!?\x{a0}✓✔✅-]?|\s+[xX]\s*|[xX]\s+)\](\\?\*)?(?:[\s\x{a0}]+|$|([^(\[:]))(.*)`)

// bareBox matches a box that is in no list.
var bareBox = pattern(`^ {0,3}\[[ xX]\] `)

func boxAt(l line) (box, bool) {
	if l.kind == plainLine && bareBox().MatchString(l.text) {
		l.text, l.item = "- "+l.text, true
	}
	parts := boxPattern().FindStringSubmatch(l.text)
	// Markdown takes "3. [ ]" right below a sentence for more of that sentence, and its writer did not.
	if parts == nil || !l.item && !l.continues {
		return box{}, false
	}
	text := strings.TrimSpace(parts[4] + parts[5])
	b := box{mark: strings.TrimSpace(parts[2]), text: text, optional: parts[3] != "", ordered: len(parts[1]) > 1}
	if parts[3] != "" && parts[4] == "*" { // bold that follows the box at once
		b.text, b.optional = "*"+text, false
	}
	return b, true
}

func (b box) ticked() bool { return b.mark != "" && strings.Contains("xX✓✔✅", b.mark) }

func (b box) struck() bool {
	return strings.HasPrefix(b.text, "~~") || strings.HasPrefix(labelOf(b.text).rest, "~~")
}

func isOpenBox(l line) bool {
	b, isBox := boxAt(l)
	return isBox && !b.ticked()
}

// itemLines returns the lines of the list item that the first begins.
func itemLines(lines []line) []line {
	end := 1
	for end < len(lines) && belongsTo(lines[0], lines[end]) {
		end++
	}
	return lines[:end]
}

// taskBoxes returns the boxes that are work to do, and not criteria or questions.
func taskBoxes(sections []*section) []box {
	var boxes []box
	for _, s := range sections {
		if s.within(func(s *section) bool {
			return s.heading.level > 1 && isCriteria(s.heading.title) && labelOf(s.heading.title).word == ""
		}) {
			continue
		}
		inReview := s.within(func(s *section) bool { return s.heading.level > 1 && listsNoTasks(s.heading.title) })
		var criteria *line
		below := ""
		for i, l := range s.intro {
			name := labelText(l)
			if name != "" && l.depth == 0 {
				below = name
			}
			if criteria != nil && (ends(*criteria, l, name) || !l.blank() && l.depth < criteria.depth) {
				criteria = nil
			}
			b, isBox := boxAt(l)
			switch {
			case criteria == nil && name != "" && announcesChecks(l, name):
				criteria = &s.intro[i]
			case isBox && b.text != "" && (criteria == nil && !inReview || b.hasTaskNumber()):
				b.lines, b.section, b.below = itemLines(s.intro[i:]), s, below
				boxes = append(boxes, b)
			}
		}
	}
	// A plan in prose often ends with a list of things to try. That list is not the plan.
	if !slices.ContainsFunc(boxes, func(b box) bool { return !b.confirms() }) {
		return nil
	}
	return boxes
}

// confirms reports whether a box is in a list of things to try. Such boxes are work only beside others.
func (b box) confirms() bool {
	inPhase := b.section.within(func(s *section) bool { return labelOf(s.heading.title).namesPhase() })
	isCheck := func(title string) bool {
		return checkLabel().MatchString(plainTitle(title)) || inPhase && outcomeLabel().MatchString(plainTitle(title))
	}
	return !b.hasTaskNumber() && (isCheck(b.below) || b.section.within(func(s *section) bool { return isCheck(s.heading.title) }))
}

// belongsTo reports whether a later line is still part of the item that a line begins.
func belongsTo(first, later line) bool {
	_, isBox := boxAt(later)
	return later.depth > first.depth || later.depth == first.depth && !later.item && !isBox && (first.item || later.continues)
}

// outcomeLabel matches the titles of what a phase results in.
var outcomeLabel = pattern(`^(?:tests|deliverables?|success)$|^success criteria\b`)

// checkLabel matches the labels of what confirms a phase. As headings, the same words often have tasks below them.
var checkLabel = pattern(`^(?:verification|validation|verify|test plan|testing|testing strategy|testing checklist|checkpoint|expected outcomes?)$`)

// hasTaskNumber reports whether a box is numbered as only tasks are: "T001" or "2.1".
func (b box) hasTaskNumber() bool {
	own := labelOf(b.text)
	return own.word == "t" || strings.Contains(own.number, ".")
}

// announcesChecks reports whether a line that gives a name to the list below it says that the list is not work.
func announcesChecks(l line, name string) bool {
	_, value := pair(unbulleted(strings.TrimSpace(l.text)))
	plain := plainTitle(name)
	return value == "" && (listsNoTasks(name) || checkLabel().MatchString(plain) && plain != "testing")
}

func (b box) cites() bool { return citation().MatchString(b.text) }

// contains reports whether the line with a number is nested in the box.
func (b box) contains(number int) bool {
	return b.lines[0].number < number && number <= b.lines[len(b.lines)-1].number
}

// listed is a task of a checklist, with the box that it was made from.
type listed struct {
	*task
	box    box
	parent *listed
}

// readChecklist reads the task lists of spec-kit, Kiro and OpenSpec, and those that people write.
func readChecklist(d *document, boxes []box) (*Plan, error) {
	all := nest(boxes)
	tasks, criteria := make([]*task, len(all)), numberedCriteria(d.sections())
	var unsure []string
	open := 0
	// Going backwards, a task's parts have taken their lines before it takes the rest.
	for i, item := range slices.Backward(all) {
		item.fill(d)
		item.cite(d, criteria, item.box.lines)
		tasks[i] = item.task
		if item.finished {
			continue
		}
		if open++; open > MaxSteps {
			return nil, errTooMany
		}
		if item.box.mark != "" && !item.box.ticked() {
			unsure = append(unsure, fmt.Sprintf("line %d: took '[%s]' for a task that is still to do", item.box.lines[0].number, item.box.mark))
		}
	}
	for _, item := range all {
		if above := item.parent; above != nil && above.step.Epic {
			item.step.Parent = above.step
			item.optional, item.needs = item.optional || above.optional, append(item.needs, above.needs...)
			item.step.Status = cmp.Or(item.step.Status, above.step.Status)
		} else if above != nil {
			item.step.Parent = above.step.Parent
		}
	}
	if waves := readWaves(d); waves != nil {
		waves.apply(tasks)
	} else {
		ordering{together: checklistOrder(all)}.apply(tasks)
	}
	shape := Checklist
	if !slices.ContainsFunc(boxes, func(b box) bool { return !b.plain }) {
		shape = Bullets
	}
	p := assemble(d, shape, tasks)
	slices.Reverse(unsure)
	p.Warnings = append(unsure, p.Warnings...)
	return checkPhases(d, p, tasks)
}

// nest makes tasks of boxes, and finds the one that each is part of by its indent or its number.
// Boxes without numbers within a numbered task are its steps, and stay in its text. So do all those within a task
// that cites criteria, since the criteria hold only for the whole of it.
func nest(boxes []box) []*listed {
	var all []*listed
	for _, b := range boxes {
		number := labelOf(b.text).number
		var parent *listed
		if len(all) > 0 {
			parent = all[len(all)-1]
		}
		for parent != nil && !parent.box.contains(b.lines[0].number) && (parent.label.number == "" || !strings.HasPrefix(number, parent.label.number+".")) {
			parent = parent.parent
		}
		if parent != nil && (parent.label.number != "" && number == "" ||
			parent.box.cites() && parent.box.contains(b.lines[0].number)) {
			continue
		}
		text := b.text
		for _, l := range wrapped(b) {
			text += " " + l.text
		}
		item := &listed{newTask(text, b.lines[0].number, b.section), b, parent}
		item.optional = item.optional || b.optional
		if parent != nil {
			parent.parts = append(parent.parts, item.task)
		}
		all = append(all, item)
	}
	return all
}

// wrapped returns the further lines of a box's first sentence.
func wrapped(b box) []line {
	end := 1
	for end < len(b.lines) && b.lines[end].continues && !startsPart(b.lines[end]) && !boxPattern().MatchString(b.lines[end].text) {
		end++
	}
	return b.lines[1:end]
}

var partName = pattern(`^[*_]*\p{Lu}[\pL *_/-]*$`)

// startsPart reports whether a line such as "Files: a.go" begins something new, and is not a sentence with a colon in it.
func startsPart(l line) bool {
	name := labelText(l)
	return partName().MatchString(name) || fieldCalled(name) != ""
}

// fill reads the lines that the task's parts have left. A task that says nothing but its parts only groups them.
func (item *listed) fill(d *document) {
	b := item.box
	body := d.untaken(b.lines[1+len(wrapped(b)):])
	d.give(use{InBead, item.step}, b.lines...)
	item.readBody(body)
	item.rank(b.below)
	item.inherit(b.section)
	// An open box outweighs a tick that may be only an ornament, but not a word.
	status := cmp.Or(remarkedStatus(b.text), titleStatus(b.below))
	ticked := b.ticked() || b.plain && (saysFinished(b.text) || b.section.within(isTicked))
	item.finished = item.finished || ticked || b.struck() || status == bead.Closed
	if status == bead.Deferred {
		item.step.Status = status
	}
	if len(item.parts) == 0 {
		return
	}
	var open []string
	for _, part := range item.parts {
		if !part.finished {
			open = append(open, "- "+part.step.Title)
		}
	}
	if prose(body) == "" || b.contains(item.parts[0].line) && !item.partsOptional() {
		item.step.Epic, item.finished = true, len(open) == 0
	} else if len(open) > 0 {
		item.step.add(Description, 0, "\nThese parts are beads of their own, which come next. Leave them:\n"+strings.Join(open, "\n"))
	}
}

// partsOptional reports whether all of a task's parts are optional, as Kiro's tests are, so that the work itself is in none of them.
func (t *task) partsOptional() bool {
	return !slices.ContainsFunc(t.parts, func(part *task) bool { return !part.optional })
}

// checklistOrder takes a list for a sequence if anything in it is numbered or marked as parallel.
func checklistOrder(all []*listed) func(previous, next *task) bool {
	sequence := slices.ContainsFunc(all, func(item *listed) bool {
		if item.ranked {
			return false
		}
		return item.label.number != "" || item.box.ordered || item.parallel || item.box.cites() ||
			item.section.within(func(s *section) bool { return labelOf(s.heading.title).number != "" })
	})
	if sequence {
		return bothParallel
	}
	return func(_, _ *task) bool { return true }
}
