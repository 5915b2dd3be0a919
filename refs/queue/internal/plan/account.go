package plan

import (
	"fmt"
	"slices"
	"strings"
)

// Use is what became of a line.
type Use string

// The uses, in the words that the user is told.
const (
	InBead   Use = "bead"
	Context  Use = "context"
	Finished Use = "left out: finished"
	Metadata Use = "left out: metadata"
	Unread   Use = "left out"
)

// Span is a run of lines with one use.
type Span struct {
	// File is set if the plan has several.
	File     string
	From, To int
	// Text is the first line.
	Text string
	Use  Use
	// Step is the bead that has the lines, if only one has.
	Step *Step
	// Doubtful says that the lines look like tasks, and are in no task's bead.
	Doubtful bool
}

// use is what a reader did with a line.
type use struct {
	kind Use
	step *Step
}

// give records the use of those lines that have none yet.
func (d *document) give(u use, lines ...line) {
	for _, l := range lines {
		if !d.taken(l) {
			d.uses[l.number] = u
		}
	}
}

func (d *document) taken(l line) bool { return d.uses[l.number].kind != "" }

// untaken returns those lines that have no use yet.
func (d *document) untaken(lines []line) []line {
	return slices.DeleteFunc(slices.Clone(lines), d.taken)
}

// account says what became of every line that is not blank, and warns of those that look like tasks and made no bead.
// It trusts no reader to have noticed them.
func account(d *document, p *Plan) {
	if d.frontMatter != "" {
		p.Spans = append(p.Spans, Span{From: 1, To: strings.Count(d.frontMatter, "\n") + 2, Text: "---", Use: Metadata})
	}
	hasWork := slices.ContainsFunc(p.Steps, func(s *Step) bool { return !s.Epic && !s.Finished })
	var doubtful []line
	for _, s := range d.sections() {
		looksLikeTask := taskTest(d, s)
		for _, l := range append([]line{s.heading}, s.intro...) {
			if l.blank() || l.kind == ruleLine {
				continue
			}
			span := Span{From: l.number, To: l.number, Text: strings.TrimSpace(l.text)}
			span.Use, span.Step = d.useOf(l, p.Shape, hasWork)
			if span.Use != InBead && looksLikeTask(l) {
				span.Doubtful, doubtful = true, append(doubtful, l)
			}
			p.extend(span)
		}
	}
	if len(doubtful) == 0 {
		return
	}
	what := fmt.Sprintf("'%.60s' looks like a task, but makes no bead", strings.TrimSpace(doubtful[0].text))
	if len(doubtful) > 1 {
		what += fmt.Sprintf(", and so it is with %d more, which --dry-run shows", len(doubtful)-1)
	}
	p.Warnings = append(p.Warnings, d.leftOut(doubtful[0], what))
}

// leftOut is a warning about work that may be missing from the beads.
func (d *document) leftOut(l line, what string) string {
	return fmt.Sprintf("line %d: %s; if it is work, run '%s' to have an agent read the plan", l.number, what,
		d.planCommand())
}

func (d *document) useOf(l line, shape Shape, hasWork bool) (Use, *Step) {
	switch u := d.uses[l.number]; {
	case l.kind == commentLine && (shape != Own || u.kind != InBead):
		return Metadata, nil
	case u.kind == "":
		return Unread, nil
	case !hasWork || u.step != nil && u.step.Finished:
		return Finished, nil
	default:
		return u.kind, u.step
	}
}

// extend adds a line to the last span if it has the same use.
func (p *Plan) extend(next Span) {
	if n := len(p.Spans); n > 0 {
		if last := &p.Spans[n-1]; last.Use == next.Use && last.Step == next.Step && last.Doubtful == next.Doubtful {
			last.To = next.To
			return
		}
	}
	p.Spans = append(p.Spans, next)
}

var (
	taskTable = pattern(`(?i)^\s*\|(?:.*\|)?\W*(?:tasks?|to ?do|work items?)\W*\|`)
	taskMark  = pattern(`^\W*(?:(?:TODO|FIXME)\W*:.*\pL|[☐⬜🔲])`)
)

// taskTest returns a test of whether a line of a section looks like work that is still to do.
func taskTest(d *document, s *section) func(line) bool {
	settled := s.finished() || s.within(func(s *section) bool { return saysFinished(s.heading.title) })
	isWork := !settled && !s.within(listsOtherThings) && (d.todo || s.within(announcesItems))
	firstBox := slices.IndexFunc(s.intro, func(l line) bool {
		_, isBox := boxAt(l)
		return isBox
	})
	return func(l line) bool {
		inFinishedTask := d.uses[l.number].kind == InBead
		if b, isBox := boxAt(l); isBox {
			return !b.ticked() && !b.struck() && !d.cited[l.number]
		}
		switch {
		case inFinishedTask || settled:
			return false
		case l.kind == headingLine:
			hasTasks := slices.ContainsFunc(s.lines, func(l line) bool { return d.uses[l.number].kind == InBead })
			return l.level > 1 && labelOf(l.title).namesTask() && !hasTasks && !s.within(listsOtherThings)
		case l.kind != plainLine:
			return false
		case l.item && l.depth == 1 && labelText(l) == "" && !saysFinished(unbulleted(l.text)):
			besideBoxes := firstBox >= 0 && l.number > s.intro[firstBox].number && d.uses[l.number-1].kind == InBead
			if isWork || besideBoxes {
				return true
			}
		}
		return taskTable().MatchString(l.text) || taskMark().MatchString(l.text)
	}
}
