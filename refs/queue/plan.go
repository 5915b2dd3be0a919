package queue

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/queue/internal/plan"
)

// Plan returns the beads that a Markdown plan describes, ready for [Queue.Create]. Each starts as a
// copy of defaults, and has a new ID with the prefix unless the plan gives one.
func (v *View) Plan(text, prefix string, defaults bead.Draft) ([]bead.Draft, error) {
	steps, err := plan.Parse(text)
	if err != nil {
		return nil, err
	}
	p := planner{v, make([]bead.Draft, len(steps)), map[string][]bead.ID{}}
	parent := defaults.Parent
	for i, step := range steps {
		draft := &p.drafts[i]
		*draft = defaults
		draft.ID, draft.Title = bead.NewID(prefix), step.Title
		if step.Epic {
			draft.Type = bead.Epic
		} else {
			draft.Parent = parent
		}
		if err := fill(draft, step); err != nil {
			return nil, err
		}
		p.index(draft)
		if step.Epic {
			parent = draft.ID
		}
	}
	for i, step := range steps {
		if err := p.link(&p.drafts[i], step); err != nil {
			return nil, err
		}
	}
	return p.drafts, nil
}

type planner struct {
	view   *View
	drafts []bead.Draft
	names  map[string][]bead.ID
}

// unquoted drops the backquotes around a value that is one code span.
func unquoted(text string) string {
	if text = strings.TrimSpace(text); strings.Count(text, "`") == 2 && text[0] == '`' && text[len(text)-1] == '`' {
		return text[1 : len(text)-1]
	}
	return text
}

func fill(d *bead.Draft, step *plan.Step) error {
	d.Description, d.Acceptance = step.Text(plan.Description), step.Text(plan.Acceptance)
	d.Design, d.Notes = step.Text(plan.Design), step.Text(plan.Notes)
	d.Verify = cmp.Or(unquoted(step.Text(plan.Verify)), d.Verify)
	d.Labels = slices.Clone(d.Labels)
	for _, value := range step.Fields[plan.Labels] {
		for label := range strings.SplitSeq(value.Text, ",") {
			d.Labels = append(d.Labels, unquoted(label))
		}
	}
	for _, field := range []plan.Field{plan.ID, plan.Priority, plan.Type, plan.Assignee, plan.Role, plan.Parent} {
		for i, value := range step.Fields[field] {
			err := setOne(d, field, unquoted(value.Text))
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

func (p planner) link(d *bead.Draft, step *plan.Step) error {
	d.DependsOn = slices.Clone(d.DependsOn)
	for _, field := range []plan.Field{plan.Parent, plan.DependsOn} {
		for _, value := range step.Fields[field] {
			ids, err := p.resolveAll(value.Text)
			if err == nil && field == plan.Parent && len(ids) > 1 {
				err = errors.New("a bead has one parent")
			}
			if err != nil {
				return fmt.Errorf("line %d: %w", value.Line, err)
			}
			if field == plan.DependsOn {
				d.DependsOn = append(d.DependsOn, ids...)
			} else if len(ids) == 1 {
				d.Parent = ids[0]
			}
		}
	}
	return nil
}

// resolveAll reads names separated by commas, or one title that has commas in it.
func (p planner) resolveAll(text string) ([]bead.ID, error) {
	names := []string{text}
	if len(p.named(text)) == 0 {
		if slices.Contains([]string{"none", "nothing", "-"}, strings.ToLower(strings.Trim(text, " ."))) {
			return nil, nil
		}
		names = strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
	}
	ids := make([]bead.ID, len(names))
	for i, name := range names {
		var err error
		if ids[i], err = p.resolve(unquoted(name)); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

func (p planner) resolve(name string) (bead.ID, error) {
	switch matches := p.named(name); {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return "", hint.With(fmt.Errorf("'%s' names %d beads of the plan", name, len(matches)), "give them different titles")
	}
	// A short number is a step that the plan lacks, and not the end of some ID.
	if _, err := strconv.Atoi(name); err != nil || len(name) > 3 {
		item, err := p.view.Find(name)
		if err == nil {
			return item.ID, nil
		}
		if !errors.Is(err, bead.ErrNotFound) {
			return "", err
		}
	}
	return "", hint.With(fmt.Errorf("'%s' is neither a bead of the plan nor an existing one", name),
		"name a bead by its heading, by the number that its heading starts with, or by its ID")
}

// named returns the plan's beads that go by a name.
func (p planner) named(name string) []bead.ID { return p.names[nameKey(name)] }

// wordedNumber matches a title such as "step 2: parse flags".
var wordedNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\pL+ (\d+(?:\.\d+)*))(?:[.:)]| [-–—]) (.+)`)
})

// index lists a bead under its ID, its title, and the number and the rest of a title such as
// "2. Parse flags" or "Step 2: Parse flags".
func (p planner) index(d *bead.Draft) {
	title := nameKey(d.Title)
	names := []string{nameKey(string(d.ID)), title}
	if number, rest, _ := strings.Cut(title, " "); strings.Trim(number, "0123456789.):") == "" {
		names = append(names, strings.TrimRight(number, ".):"), nameKey(rest))
	} else if parts := wordedNumber().FindStringSubmatch(title); parts != nil {
		names = append(names, parts[1], parts[2], nameKey(parts[3]))
	}
	slices.Sort(names)
	for _, name := range without(slices.Compact(names), []string{""}) {
		p.names[name] = append(p.names[name], d.ID)
	}
}

// nameKey is the same for names that look alike.
func nameKey(name string) string {
	return strings.Trim(strings.Join(strings.Fields(strings.ToLower(norm.NFC.String(name))), " "), "`\"'#")
}
