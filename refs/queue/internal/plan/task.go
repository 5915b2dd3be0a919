package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// task is a piece of work in another tool's plan.
type task struct {
	step  *Step
	label label
	// section is the one that the task is listed in.
	section *section
	// needs is what the task says that it depends on, in its own words.
	needs []string
	// line is where the task begins, and parts are the tasks that it is split into.
	line  int
	parts []*task

	finished           bool
	parallel, optional bool
	// ranked says that the task is listed under a priority.
	ranked bool
}

// labelText returns the name that a line gives to what follows it: a heading's title, the name
// before a colon, or a line in bold.
func labelText(l line) string {
	text := unbulleted(strings.TrimSpace(l.text))
	switch name, _ := pair(text); {
	case l.kind == headingLine:
		return l.title
	case l.kind != plainLine || boxPattern().MatchString(l.text):
		return ""
	case name != "" && len(name) <= 40:
		return name
	case len(text) > 4 && strings.HasPrefix(text, "**") && strings.HasSuffix(text, "**"):
		return text
	}
	return ""
}

// fieldCalled is [fieldNamed] with the names that other tools use.
func fieldCalled(name string) Field {
	switch plain := plainTitle(name); {
	case isCriteria(name):
		return Acceptance
	case plain == "implementation plan":
		return Design
	case plain == "implementation notes" || plain == "final summary":
		return Notes
	case plain == "prerequisites" || plain == "prerequisite" || plain == "dependency" || plain == "requires":
		return DependsOn
	}
	return fieldNamed(name)
}

// readBody sorts a task's lines into fields. Other tools' documents are written for people, so a
// line that does not fit its field is text, and never an error.
func (t *task) readBody(lines []line) {
	parts, current := map[Field][]line{}, Description
	var opener line
	listingNeeds := false
	for _, l := range lines {
		name := labelText(l)
		_, value := pair(unbulleted(strings.TrimSpace(l.text)))
		if l.kind == headingLine {
			value = ""
		}
		if current != Description && ends(opener, l, name) {
			current = Description
		}
		f := fieldCalled(name)
		if current != Description && l.kind != headingLine && l.depth > opener.depth {
			f = "" // an item of the criteria or notes
		}
		listingNeeds = listingNeeds && (l.blank() || l.depth > opener.depth || opener.kind == headingLine && l.kind != headingLine)
		switch {
		case f.prose():
			current, opener, l.text = f, l, value
			parts[f] = append(parts[f], l)
			continue
		case f == DependsOn:
			t.needs, listingNeeds, opener = append(t.needs, strings.TrimRight(value, "_*")), value == "", l
		case listingNeeds && !l.blank():
			t.needs = append(t.needs, l.text)
		case plainTitle(name) == "status":
			t.finished = t.finished || statusIn(value) == bead.Closed
			if statusIn(value) == bead.Deferred {
				t.step.Status = bead.Deferred
			}
		case t.setField(f, l.number, value):
			continue
		}
		parts[current] = append(parts[current], l)
	}
	for f, lines := range parts {
		if text := prose(lines); text != "" {
			t.step.Fields[f] = []Value{{lines[0].number, paragraphs(t.step.Text(f), text)}}
		}
	}
}

// ends reports whether a line, which may give a name to what follows, ends the field that opener began.
func ends(opener, l line, name string) bool {
	switch {
	case l.kind == headingLine:
		return opener.kind != headingLine || l.level <= opener.level
	case opener.kind == headingLine:
		return false
	case opener.item:
		return l.depth < opener.depth || l.item && l.depth == opener.depth
	}
	return l.depth <= opener.depth && name != "" && (!l.continues || strings.HasPrefix(strings.TrimSpace(l.text), "**") || fieldCalled(name) != "")
}

// setField reports whether a value fits a field of one line.
func (t *task) setField(f Field, number int, value string) bool {
	switch word := firstWord(value); f {
	case Priority:
		priority, known := bead.ForeignPriority(word)
		if !known {
			return false
		}
		value = string(rune('0' + priority))
	case Type:
		if !slices.Contains([]string{"task", "bug", "feature", "chore"}, strings.ToLower(value)) {
			return false
		}
	case Verify:
		// Only a lone code span is surely a command.
		if Unquoted(value) == value {
			return false
		}
	case Labels:
	default:
		return false
	}
	if value == "" || f != Labels && len(t.step.Fields[f]) > 0 {
		return false
	}
	t.step.add(f, number, value)
	return true
}

func firstWord(text string) string {
	word, _, _ := strings.Cut(strings.TrimSpace(notWord().ReplaceAllString(text, " ")), " ")
	return word
}

var (
	tagPattern  = pattern(`(?:^|\s)\[(P|US\d+)\]`)
	inlineNeeds = pattern(`(?i)\b(?:depends on|blocked by):? ([^)\];]+)`)
	// parallelMark is cc-sdd's way to write "[P]".
	parallelMark  = pattern(`^([\d.]+\s+)\(P\)`)
	optionalTitle = pattern(`(?i)\(optional\)`)
)

// newTask makes a task of its first sentence, which may carry spec-kit's marks.
func newTask(text string, number int, in *section) *task {
	t := &task{step: newStep(""), section: in, line: number, optional: optionalTitle().MatchString(text)}
	text = parallelMark().ReplaceAllString(markPattern().ReplaceAllString(text, ""), "$1[P]")
	for _, tag := range tagPattern().FindAllStringSubmatch(strings.ReplaceAll(text, "][", "] ["), -1) {
		if tag[1] == "P" {
			t.parallel = true
		} else {
			t.step.add(Labels, number, tag[1])
		}
	}
	if t.parallel || len(t.step.Fields[Labels]) > 0 {
		text = tagPattern().ReplaceAllString(strings.ReplaceAll(text, "][", "] ["), "")
	}
	if strings.HasPrefix(text, "**") || !strings.ContainsAny(text, "`/") {
		text = strings.Replace(text, "**", "", strings.Count(text, "**")/2*2)
	}
	text = strings.Join(strings.Fields(text), " ")
	t.label, t.step.Title = labelOf(text), cmp.Or(shorten(text), "Untitled task")
	if t.step.Title != text {
		t.step.add(Description, number, text)
	}
	for _, match := range inlineNeeds().FindAllStringSubmatch(text, -1) {
		t.needs = append(t.needs, match[1])
	}
	return t
}

// assemble makes a plan of a document's tasks. The lines that no task took go to the task's
// section, or else to the epic.
func assemble(d *document, shape Shape, tasks []*task) *Plan {
	p := &Plan{Shape: shape}
	contexts := contextsOf(d, tasks)
	epic := epicOf(d)
	for _, t := range tasks {
		t.step.Finished = t.finished
		if t.finished {
			if !t.step.Epic {
				p.Finished++
			}
			continue
		}
		if t.step.Parent == nil {
			t.step.Parent = epic
		}
		if t.optional {
			t.step.add(Labels, 0, "optional")
		}
		t.step.Source, t.step.Context = d.name, contexts[t.section]
		if t.section.heading.level > 1 {
			t.step.Source += "#" + t.section.heading.title
		}
		p.Steps = append(p.Steps, t.step)
	}
	if epic != nil && len(p.Steps) > 0 {
		p.Steps = append([]*Step{epic}, p.Steps...)
	}
	return p
}

// contextsOf returns what each section that lists tasks, and those above it, say besides.
func contextsOf(d *document, tasks []*task) map[*section]string {
	contexts := map[*section]string{}
	var of func(*section, Use) string
	of = func(s *section, kind Use) string {
		if text, known := contexts[s]; known || s.heading.level < 2 {
			return text
		}
		lines := d.untaken(s.intro)
		d.give(use{kind: kind}, append(lines, s.heading)...)
		contexts[s] = paragraphs(of(s.parent, kind), "## "+s.heading.title, prose(lines))
		return contexts[s]
	}
	for _, t := range tasks {
		if !t.finished {
			of(t.section, Context)
		}
	}
	for _, t := range tasks {
		of(t.section, Finished)
	}
	return contexts
}

// epicOf returns nil if a document has neither a title nor anything to say.
func epicOf(d *document) *Step {
	rest := d.untaken(d.lines)
	title := ""
	if i := slices.IndexFunc(rest, func(l line) bool { return l.level == 1 }); i >= 0 {
		title = rest[i].title
		rest = slices.Delete(rest, i, i+1)
	}
	description := prose(rest)
	if title == "" && description == "" {
		return nil
	}
	epic := newStep(cmp.Or(title, untitled(d)))
	epic.Epic, epic.Source = true, d.name
	epic.add(Description, 0, description)
	d.give(use{Context, epic}, d.lines...)
	return epic
}
