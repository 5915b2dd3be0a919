package plan

import (
	"errors"
	"fmt"
	"strings"
)

// ownReader reads our own format, in which every first- and second-level heading starts a bead.
type ownReader struct {
	steps []*Step
	epic  *Step
	// section is the field that text runs on in.
	section Field
	// opened is set while a field of one line waits for its value on the lines below.
	opened Field
	inCode bool
}

// readOwn gives the sections that start at the lines in asides to the epic, and makes no beads of them.
func readOwn(d *document, asides map[int]bool) (*Plan, error) {
	if len(secondLevel(d.sections())) == 0 {
		return nil, unknownShape(d, errNoBead)
	}
	var r ownReader
	var aside []line
	inAside := false
	for _, l := range d.lines {
		if l.level == 1 || l.level == 2 {
			r.describeEpic(d, aside)
			aside, inAside = nil, asides[l.number]
		}
		if inAside {
			aside = append(aside, l)
		} else if err := r.read(l); err != nil {
			err = fmt.Errorf("line %d: %w", l.number, err)
			if errors.Is(err, errStray) {
				err = unknownShape(d, err)
			}
			return nil, err
		} else if len(r.steps) > 0 {
			d.give(use{InBead, r.steps[len(r.steps)-1]}, l)
		}
	}
	r.describeEpic(d, aside)
	for _, step := range r.steps {
		if !step.Epic {
			return &Plan{Shape: Own, Steps: r.steps}, nil
		}
	}
	return nil, unknownShape(d, errNoBead)
}

var errStray = errors.New("text before the first heading belongs to no bead")

func (r *ownReader) describeEpic(d *document, aside []line) {
	if len(aside) == 0 {
		return
	}
	if r.epic == nil {
		r.epic = newStep(untitled(d))
		r.epic.Epic = true
		for _, step := range r.steps {
			step.Parent = r.epic
		}
		r.steps = append([]*Step{r.epic}, r.steps...)
	}
	d.give(use{Context, r.epic}, aside...)
	r.epic.Fields[Description] = []Value{{aside[0].number, paragraphs(r.epic.Text(Description), prose(aside))}}
}

func (r *ownReader) read(l line) error {
	switch {
	case l.level == 1 || l.level == 2:
		return r.start(l)
	case len(r.steps) == 0:
		if !l.blank() && l.kind != commentLine {
			return errStray
		}
	case l.kind == fenceLine || l.kind == codeLine:
		r.code(l)
	case l.kind == commentLine:
		r.add(r.section, l, l.text)
	case l.level > 2 && fieldNamed(l.title) != "":
		r.open(fieldNamed(l.title), l, "")
	case l.level == 3 && r.section != Description || l.level > 2 && r.opened != "":
		r.open(Description, l, l.text)
	default:
		r.text(l)
	}
	return nil
}

func (r *ownReader) start(heading line) error {
	switch {
	case heading.title == "":
		return errors.New("a bead needs a title")
	case len(r.steps) == MaxSteps:
		return errTooMany
	}
	step := newStep(heading.title)
	step.line = heading.number
	if heading.level == 1 {
		step.Epic, r.epic = true, step
	} else {
		step.Parent = r.epic
	}
	r.steps = append(r.steps, step)
	r.section, r.opened, r.inCode = Description, "", false
	return nil
}

func (r *ownReader) add(f Field, l line, text string) { r.steps[len(r.steps)-1].add(f, l.number, text) }

// open starts a field. Prose runs on; any other field has its value here or on the lines below.
func (r *ownReader) open(f Field, l line, value string) {
	r.opened = ""
	if f.prose() {
		r.section = f
	} else if value == "" {
		r.opened = f
	}
	if value != "" {
		r.add(f, l, value)
	}
}

func (r *ownReader) code(l line) {
	if r.opened == "" {
		r.add(r.section, l, l.text)
	} else if l.kind == codeLine {
		r.add(r.opened, l, l.text)
	}
	if l.kind == fenceLine {
		if r.inCode {
			r.opened = ""
		}
		r.inCode = !r.inCode
	}
}

func (r *ownReader) text(l line) {
	r.inCode = false
	f, value := fieldOf(l.text)
	// A list within the criteria or notes is their text, whatever its items begin with.
	listed := unbulleted(l.text) != l.text && r.section != Description && f != DependsOn
	switch {
	case f != "" && !listed:
		r.open(f, l, value)
	case r.opened == "":
		r.add(r.section, l, l.text)
	case !l.blank():
		r.add(r.opened, l, unbulleted(strings.TrimSpace(l.text)))
	case len(r.steps[len(r.steps)-1].Fields[r.opened]) > 0:
		r.opened = ""
	}
}
