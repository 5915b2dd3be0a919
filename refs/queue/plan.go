package queue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/queue/internal/plan"
)

// PlanFile is a Markdown document whose lines end in "\n". Its name is what beads give as their source, and its path
// what the user typed. Both may be "".
type PlanFile struct{ Name, Path, Text string }

// PlanRequest says what to make beads of.
type PlanRequest struct {
	// File is the plan, unless Folder has files that hold a task each.
	File   PlanFile
	Folder []PlanFile
	// OwnFormat takes the plan to be in our own format, whatever else it may look like.
	OwnFormat bool
	// Document returns the text of a file that a "Source:" line names. It may be nil.
	Document func(name string) (string, error)
	// Each bead starts as a copy of Defaults, and has a new ID with Prefix unless the plan gives one.
	Prefix   string
	Defaults bead.Draft
}

// Plan is the beads that a document describes, ready for [Queue.Create].
type Plan struct {
	Drafts []bead.Draft
	// Shape says in words how the document was read.
	Shape string
	// Finished counts the tasks that are ticked, and so make no bead.
	Finished int
	Warnings []string
	// Spans says what became of each line of the document.
	Spans []PlanSpan
}

// PlanSpan is a run of a plan's lines that all had one use.
type PlanSpan struct {
	plan.Span
	// Bead is the one that has the lines, if only one has.
	Bead bead.ID
}

// Plan returns the beads of one Markdown plan: see [View.ReadPlan].
func (v *View) Plan(text, prefix string, defaults bead.Draft) ([]bead.Draft, error) {
	p, err := v.ReadPlan(PlanRequest{File: PlanFile{Text: text}, Prefix: prefix, Defaults: defaults})
	return p.Drafts, err
}

// ReadPlan returns the beads that a plan describes. It refuses a document of no known shape.
func (v *View) ReadPlan(request PlanRequest) (Plan, error) {
	read, err := request.read()
	if err != nil {
		return Plan{}, err
	}
	p := planner{view: v, request: request, names: map[string][]bead.ID{}, ids: map[*plan.Step]bead.ID{}, warnings: read.Warnings}
	drafts := make([]bead.Draft, len(read.Steps))
	for i, step := range read.Steps {
		if drafts[i], err = p.draft(step); err != nil {
			return Plan{}, err
		}
		p.ids[step] = drafts[i].ID
		p.index(&drafts[i])
	}
	finished := map[bead.ID]bool{}
	for i, step := range read.Steps {
		if err := p.link(&drafts[i], step); err != nil {
			return Plan{}, err
		}
		finished[drafts[i].ID] = step.Finished
	}
	spans := make([]PlanSpan, len(read.Spans))
	for i, span := range read.Spans {
		spans[i] = PlanSpan{span, p.ids[span.Step]}
	}
	return Plan{withoutFinished(drafts, finished), string(read.Shape), read.Finished, p.warnings, spans}, nil
}

func (r PlanRequest) read() (*plan.Plan, error) {
	switch {
	case r.Folder != nil:
		files := make([]plan.File, len(r.Folder))
		for i, file := range r.Folder {
			files[i] = plan.File(file)
		}
		return plan.ReadFolder(files)
	case r.OwnFormat:
		return plan.ReadOwn(plan.File(r.File))
	}
	return plan.Read(plan.File(r.File))
}

// withoutFinished drops the finished beads and the edges to them, and an epic that is left alone.
func withoutFinished(drafts []bead.Draft, finished map[bead.ID]bool) []bead.Draft {
	left := slices.DeleteFunc(slices.Clone(drafts), func(d bead.Draft) bool { return finished[d.ID] })
	if len(left) < len(drafts) && !slices.ContainsFunc(left, func(d bead.Draft) bool { return d.Type != bead.Epic }) {
		return nil
	}
	for i := range left {
		d := &left[i]
		d.DependsOn = slices.DeleteFunc(d.DependsOn, func(id bead.ID) bool { return finished[id] })
		d.Links = slices.DeleteFunc(d.Links, func(link bead.Edge) bool { return finished[link.On] })
		if finished[d.Parent] {
			d.Parent = ""
		}
	}
	return left
}

type planner struct {
	view     *View
	request  PlanRequest
	names    map[string][]bead.ID
	ids      map[*plan.Step]bead.ID
	warnings []string
}

func (p *planner) draft(step *plan.Step) (bead.Draft, error) {
	d := p.request.Defaults
	d.ID, d.Title, d.Status = bead.NewID(p.request.Prefix), step.Title, step.Status
	d.Source, d.SourceText = cmp.Or(step.Source, d.Source), cmp.Or(step.Context, d.SourceText)
	if step.Epic {
		d.Type = bead.Epic
	}
	if err := fill(&d, step); err != nil {
		return d, err
	}
	for _, value := range step.Fields[plan.Source] {
		d.Source = plan.Unquoted(value.Text)
		var err error
		if d.SourceText, err = p.section(d.Source); err != nil {
			p.warnings = append(p.warnings, fmt.Sprintf("line %d: %v", value.Line, err))
		}
	}
	if d.Type == bead.Epic { // no prompt is made of it
		d.SourceText = ""
	}
	if len(d.SourceText) > maxSourceText {
		d.SourceText = strings.ToValidUTF8(d.SourceText[:maxSourceText], "") + "\n[cut: read the rest in " + d.Source + "]"
	}
	return d, nil
}

// maxSourceText bounds the copy of its section that each bead keeps. With the copy, a prompt does
// not depend on whether the document was ever committed.
const maxSourceText = 16 << 10

// section returns the text that "FILE#HEADING" names. If only the heading is missing, it returns the whole document with the error.
func (p *planner) section(source string) (string, error) {
	if p.request.Document == nil {
		return "", nil
	}
	name, title, _ := strings.Cut(source, "#")
	text, err := p.request.Document(strings.TrimSpace(name))
	if err != nil {
		return "", fmt.Errorf("cannot read the source '%s': %w", name, err)
	}
	section, found := plan.FindSection(plan.File{Text: text}, title)
	if !found {
		return text, fmt.Errorf("%s has no heading '%s', so the bead has the whole of it", name, title)
	}
	return section, nil
}

func fill(d *bead.Draft, step *plan.Step) error {
	d.Description, d.Acceptance = step.Text(plan.Description), step.Text(plan.Acceptance)
	d.Design, d.Notes = step.Text(plan.Design), step.Text(plan.Notes)
	d.Verify = cmp.Or(plan.Unquoted(step.Text(plan.Verify)), d.Verify)
	d.Labels = slices.Clone(d.Labels)
	for _, value := range step.Fields[plan.Labels] {
		for label := range strings.SplitSeq(value.Text, ",") {
			d.Labels = append(d.Labels, plan.Unquoted(label))
		}
	}
	for _, field := range []plan.Field{plan.ID, plan.Priority, plan.Type, plan.Assignee, plan.Role, plan.Parent} {
		for i, value := range step.Fields[field] {
			err := setOne(d, field, plan.Unquoted(value.Text))
			if i > 0 {
				err = fmt.Errorf("a second %s for '%s'", field, d.Title)
			}
			if err != nil {
				return hint.With(fmt.Errorf("line %d: %w", value.Line, err), "indent the line if it is only text")
			}
		}
	}
	return nil
}

func setOne(d *bead.Draft, field plan.Field, text string) (err error) {
	if (field == plan.Type || field == plan.Role) && len(strings.Fields(text)) != 1 {
		return fmt.Errorf("a %s is one word, not '%.40s'", field, text)
	}
	switch field {
	case plan.ID:
		d.ID, err = bead.ID(text), bead.ID(text).ValidateNew()
	case plan.Priority:
		d.Priority, err = bead.ParsePriority(text)
	case plan.Type:
		d.Type = bead.Type(text)
	case plan.Assignee:
		d.Assignee = text
	case plan.Role:
		d.Role = text
	}
	return err
}
