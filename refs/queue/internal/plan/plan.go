// Package plan splits Markdown plans, in our own format and in those of other tools, into the beads
// that they describe.
package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// File is a document whose lines end in "\n". Its name may be "", and so may the path by which the user named it.
type File struct{ Name, Path, Text string }

// Shape is a way of writing a plan.
type Shape string

// The shapes, in the words that the user is told.
const (
	Own       Shape = "a bead to each '##' heading"
	Checklist Shape = "a checklist"
	Bullets   Shape = "a list of tasks"
	Headings  Shape = "tasks as headings"
	TaskFiles Shape = "a task to each file"
)

// Plan is the work that a document describes.
type Plan struct {
	Shape Shape
	Steps []*Step
	// Finished counts the tasks that make no bead.
	Finished int
	Warnings []string
	// Spans accounts for every line that is not blank.
	Spans []Span
}

// Value is one line of a field.
type Value struct {
	Line int
	Text string
}

// Step is one bead of a plan.
type Step struct {
	Title string
	Epic  bool
	// Finished marks a step that is no bead, and is there only because others may name it.
	Finished bool
	Status   bead.Status
	Fields   map[Field][]Value
	// Parent and After are the links that the plan's layout implies. Fields may name others.
	Parent *Step
	After  []*Step
	// Outside has the IDs that a task file links to, and that no file of the plan has.
	Outside map[Field][]string
	// Source names the document and section that the step came from, and Context is what that
	// section says to all of its tasks.
	Source, Context string
	// line is that of its heading, in our own format.
	line int
}

func newStep(title string) *Step { return &Step{Title: title, Fields: map[Field][]Value{}} }

func (s *Step) add(f Field, number int, text string) {
	s.Fields[f] = append(s.Fields[f], Value{number, text})
}

// Text returns a field's lines without the blank ones around them.
func (s *Step) Text(f Field) string {
	lines := make([]string, len(s.Fields[f]))
	for i, value := range s.Fields[f] {
		lines[i] = value.Text
	}
	return strings.TrimLeft(strings.TrimRight(strings.Join(lines, "\n"), " \t\n"), "\n")
}

// MaxSteps is the most beads that one plan can make.
const MaxSteps = 1000

var errTooMany = fmt.Errorf("more than the limit of %d beads in a plan", MaxSteps)

// Read reads a plan of any shape that it knows, and refuses anything else.
func Read(file File) (*Plan, error) { return read(file, readAnyShape) }

// ReadOwn reads a plan in our own format, whatever else it may look like.
func ReadOwn(file File) (*Plan, error) {
	return read(file, func(d *document) (*Plan, error) { return readOwn(d, nil) })
}

func read(file File, reader func(*document) (*Plan, error)) (*Plan, error) {
	d, err := open(file)
	if err != nil {
		return nil, err
	}
	p, err := reader(d)
	switch {
	case err != nil:
		return nil, err
	case len(p.Steps) > MaxSteps:
		return nil, errTooMany
	case p.Shape != TaskFiles:
		p.Warnings = append(p.Warnings, statusWarnings(d, p)...)
		account(d, p)
	}
	return p, nil
}

var colourCode = pattern(`\x1b\[[0-9;]*m`)

// open parses a file, unless the way in which it was saved would hide its structure.
func open(file File) (*document, error) {
	if strings.Count(file.Text, "\r") > strings.Count(file.Text, "\n") {
		return nil, bead.ErrBareCR
	}
	d, err := parseDocument(file)
	if err != nil {
		return nil, err
	}
	for _, l := range d.lines {
		if l.kind == codeLine || !strings.Contains(l.text, "\x1b[") {
			continue
		}
		// Within a sentence they are text, such as a pasted log.
		plain := colourCode().ReplaceAllString(l.text, "")
		if f, _ := fieldOf(plain); f != "" || l.number == 1 || strings.HasPrefix(plain, "#") || boxPattern().MatchString(plain) {
			return nil, fmt.Errorf("line %d: %w", l.number, bead.ErrColour)
		}
	}
	if d.openFence > 0 {
		return nil, fmt.Errorf("line %d: the code fence is never closed", d.openFence)
	}
	return d, nil
}

// unknownShape refuses a document that is no plan as it stands.
func unknownShape(d *document, reason error) error {
	return hint.With(reason, "run '%s' to have an agent turn it into beads, or write a '## TITLE' and an "+
		"'Acceptance:' line for each", d.planCommand())
}

func (d *document) planCommand() string {
	if d.path == "" {
		return "git ddx plan --from FILE"
	}
	return "git ddx plan --from " + hint.Word(d.path)
}

var errJSON = hint.With(errors.New("this is JSON, and not Markdown"), "run 'git ddx bead import FILE' for a tracker's JSON, or 'git ddx plan --from FILE' for anything else")

var errNoBead = errors.New("no line starts a bead with '## TITLE', and there is no list of tasks or task heading")

// FindSection returns the text of the section with a title, or with that title's anchor. No title means the whole document.
func FindSection(file File, title string) (string, bool) {
	d, err := parseDocument(file)
	if err != nil {
		return "", false
	}
	sections := d.sections()
	if title == "" {
		return prose(d.lines), true
	}
	for _, key := range []func(string) string{strings.TrimSpace, anchor, func(text string) string { return anchor(labelOf(text).rest) }} {
		i := slices.IndexFunc(sections[1:], func(s *section) bool { return key(title) != "" && key(s.heading.title) == key(title) })
		if i >= 0 {
			return prose(sections[1+i].lines), true
		}
	}
	return "", false
}

var notWord = pattern(`[^\pL\pN]+`)

func anchor(title string) string { return notWord().ReplaceAllString(strings.ToLower(title), "") }
