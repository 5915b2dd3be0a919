package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// words is a YAML list, or one value with commas in it.
type words []string

func (w *words) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(w))
	}
	*w = bead.CleanLabels(strings.Split(node.Value, ","))
	return nil
}

// taskMetadata is the front matter of Backlog.md's files, with the names that similar tools use.
type taskMetadata struct {
	ID           string `yaml:"id"`
	Title        string `yaml:"title"`
	Name         string `yaml:"name"`
	Status       string `yaml:"status"`
	Priority     string `yaml:"priority"`
	Type         string `yaml:"type"`
	Assignee     words  `yaml:"assignee"`
	Labels       words  `yaml:"labels"`
	Tags         words  `yaml:"tags"`
	Dependencies words  `yaml:"dependencies"`
	DependsOn    words  `yaml:"depends_on"`
	BlockedBy    words  `yaml:"blocked_by"`
	ParentTask   string `yaml:"parent_task_id"`
	Parent       string `yaml:"parent"`
}

type taskFile struct {
	task
	name, id, parent string
	lines            int
}

// bareHandle matches "assignee: @ann", which Backlog.md accepts although YAML does not.
var bareHandle = pattern(`(?m)(^(?:assignee|reporter):\s*\[?\s*|^\s*-\s+)(@[^\s,\]]+)`)

var criterionNumber = pattern(`(?m)^(\s*[-*] \[.\] )#\d+ `)

// readTaskFile returns nil for a document that is not one task. Other documents have front matter
// too, so outside a folder of tasks its sections must also be a task's.
func readTaskFile(d *document, inFolder bool) (*taskFile, error) {
	if d.frontMatter == "" {
		return nil, nil
	}
	seconds := secondLevel(d.sections())
	isField := func(s *section) bool { return fieldCalled(s.heading.title) != "" }
	described := slices.ContainsFunc(seconds, func(s *section) bool {
		return fieldNamed(s.heading.title) == Description || isCriteria(s.heading.title)
	})
	var meta taskMetadata
	if err := yaml.Unmarshal([]byte(bareHandle().ReplaceAllString(d.frontMatter, `$1"$2"`)), &meta); err != nil {
		if inFolder || described && strings.Contains(d.frontMatter, "\nstatus:") {
			return nil, fmt.Errorf("the front matter cannot be read: %s", strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " "))
		}
		return nil, nil
	}
	lines := d.lines
	title := cmp.Or(meta.Title, meta.Name)
	if i := slices.IndexFunc(lines, func(l line) bool { return !l.blank() }); i >= 0 && lines[i].level == 1 {
		title, lines = cmp.Or(title, lines[i].title), lines[i+1:]
	}
	onlyFields := !slices.ContainsFunc(seconds, func(s *section) bool { return !isField(s) })
	switch {
	case strings.TrimSpace(title) == "" || meta.ID == "" && meta.Status == "" && (!described || !onlyFields):
		return nil, nil
	case inFolder || described && (onlyFields || meta.ID != "" && meta.Status != ""):
	case len(seconds) > 0 || len(taskBoxes(d.sections())) > 0 && meta.ID == "" || len(namedTasks(d.sections())) > 0:
		return nil, nil
	}
	t := &taskFile{name: d.name, id: strings.TrimSpace(meta.ID), parent: cmp.Or(meta.ParentTask, meta.Parent)}
	t.lines = d.lineCount()
	t.step = newStep(strings.Join(strings.Fields(title), " "))
	t.setField(Priority, 0, meta.Priority)
	t.setField(Type, 0, meta.Type)
	t.setField(Labels, 0, strings.Join(slices.Concat(meta.Labels, meta.Tags), ","))
	t.readBody(lines)
	for i, value := range t.step.Fields[Acceptance] {
		t.step.Fields[Acceptance][i].Text = criterionNumber().ReplaceAllString(value.Text, "$1")
	}
	if len(meta.Assignee) > 0 {
		t.step.add(Assignee, 0, strings.Join(meta.Assignee, ", "))
	}
	// A bare number would mean nothing among other beads.
	if bead.ID(t.id).ValidateNew() == nil && strings.Trim(t.id, "0123456789.") != "" {
		t.step.add(ID, 0, t.id)
	}
	t.needs = slices.Concat(meta.Dependencies, meta.DependsOn, meta.BlockedBy)
	t.step.Status, t.step.Source, t.step.Epic = bead.ForeignStatus(meta.Status), d.name, strings.EqualFold(meta.Type, string(bead.Epic))
	t.finished = t.step.Status.Finished()
	return t, nil
}

// ReadFolder reads files that hold one task each.
func ReadFolder(files []File) (*Plan, error) {
	var tasks []*taskFile
	var warnings []string
	var unread []Span
	for _, file := range files {
		var t *taskFile
		d, err := open(file)
		if err == nil {
			t, err = readTaskFile(d, true)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path.Base(file.Name), err)
		case t != nil:
			tasks = append(tasks, t)
			continue
		case !strings.EqualFold(path.Base(file.Name), "readme.md"):
			warnings = append(warnings,
				fmt.Sprintf("left out %s, which has no front matter with a title and an ID or a status; "+
					"if it is work, run '%s' to have an agent read it", file.Name, d.planCommand()))
		}
		unread = append(unread, Span{File: file.Name, From: 1, To: d.lineCount(), Use: Unread})
	}
	if len(tasks) == 0 {
		return nil, hint.With(errors.New("no file in it is a task with front matter, and it has no tasks.md"),
			"name one plan, or run 'git ddx plan --from FILE' to have an agent turn a document into beads")
	}
	slices.SortStableFunc(tasks, func(a, b *taskFile) int { return compareNumbers(a.key(), b.key()) })
	p, err := linkTaskFiles(tasks)
	if err != nil {
		return nil, err
	}
	p.Warnings, p.Spans = append(warnings, p.Warnings...), append(p.Spans, unread...)
	return p, nil
}

var idNumber = pattern(`^\D*(\d+(?:\.\d+)*)`)

// key is the number in a task's ID, or in its file's name. Backlog.md takes "task-7", "BACK-007" and "7" for one task.
func (t *taskFile) key() string { return idKey(cmp.Or(t.id, path.Base(t.name))) }

func idKey(id string) string {
	if parts := idNumber().FindStringSubmatch(id); parts != nil {
		return numberKey(parts[1])
	}
	return strings.ToLower(strings.TrimSuffix(id, ".md"))
}

// compareNumbers puts "2.9" before "2.10".
func compareNumbers(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	})
}

func linkTaskFiles(tasks []*taskFile) (*Plan, error) {
	p := &Plan{Shape: TaskFiles}
	byID, byKey := map[string]*taskFile{}, map[string][]*taskFile{}
	for _, t := range tasks {
		id := strings.ToLower(t.id)
		if other := byID[id]; other != nil && id != "" && !other.finished && !t.finished {
			return nil, fmt.Errorf("%s and %s both have the ID '%s'", path.Base(other.name), path.Base(t.name), t.id)
		} else if other == nil || other.finished {
			byID[id] = t
		}
		byKey[t.key()] = append(byKey[t.key()], t)
	}
	find := func(t *taskFile, f Field, id string) *Step {
		other := byID[strings.ToLower(id)]
		if same := byKey[idKey(id)]; other == nil && len(same) == 1 && same[0] != t {
			other = same[0]
		}
		if other == nil {
			t.step.Outside[f] = append(t.step.Outside[f], id)
		}
		if other == nil || other.finished {
			return nil
		}
		return other.step
	}
	for _, t := range tasks {
		span := Span{File: t.name, From: 1, To: t.lines, Text: t.step.Title, Use: Finished}
		if t.finished {
			p.Finished++
			p.Spans = append(p.Spans, span)
			continue
		}
		span.Use, span.Step = InBead, t.step
		p.Spans = append(p.Spans, span)
		t.step.Outside = map[Field][]string{}
		if t.parent != "" {
			t.step.Parent = find(t, Parent, t.parent)
		}
		for _, id := range bead.CleanLabels(t.needs) {
			other := find(t, DependsOn, id)
			t.waitFor(other, other != nil && other != t.step.Parent)
		}
		if t.step.Status.Custom() {
			p.Warnings = append(p.Warnings, fmt.Sprintf("'%s' has the status '%s', and so is neither ready nor closed", t.step.Title, t.step.Status))
		}
		p.Steps = append(p.Steps, t.step)
	}
	if len(p.Steps) > MaxSteps {
		return nil, errTooMany
	}
	return p, nil
}
