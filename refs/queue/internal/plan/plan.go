// Package plan splits a Markdown plan into the beads that it describes.
package plan

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// Field is something that a plan can say about a bead.
type Field string

// The fields.
const (
	Description Field = "description"
	Acceptance  Field = "acceptance"
	Design      Field = "design"
	Notes       Field = "notes"
	Verify      Field = "verify"
	ID          Field = "id"
	Priority    Field = "priority"
	Type        Field = "type"
	Labels      Field = "labels"
	Assignee    Field = "assignee"
	Role        Field = "role"
	Parent      Field = "parent"
	DependsOn   Field = "depends on"
)

func fieldNamed(name string) Field {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("*_-:", r) })
	switch f := Field(strings.Join(words, " ")); f {
	case Description, Acceptance, Design, Notes, Verify, ID, Priority, Type, Labels, Assignee, Role, Parent, DependsOn:
		return f
	case "acceptance criteria":
		return Acceptance
	case "label":
		return Labels
	case "dependencies", "depends", "blocked by":
		return DependsOn
	}
	return ""
}

func (f Field) prose() bool { return f == Description || f == Acceptance || f == Design || f == Notes }

// Value is one line of a field.
type Value struct {
	Line int
	Text string
}

// Step is one bead of a plan.
type Step struct {
	Line  int
	Title string
	// Epic is set for a first-level heading, which the steps below it are part of.
	Epic   bool
	Fields map[Field][]Value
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

type parser struct {
	steps   []*Step
	section Field
	// opened is set while a field of one line waits for its value on the lines below.
	opened Field
	fence  string
	line   int
}

// Parse reads a plan whose lines end in "\n".
func Parse(text string) ([]*Step, error) {
	lines := strings.Split(text, "\n")
	p := parser{line: frontMatter(lines)}
	fenced := 0
	for _, line := range lines[p.line:] {
		p.line++
		if p.fence == "" {
			fenced = p.line
		}
		if err := p.read(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", p.line, err)
		}
	}
	if p.fence != "" {
		return nil, fmt.Errorf("line %d: the code fence is never closed", fenced)
	}
	for _, step := range p.steps {
		if !step.Epic {
			return p.steps, nil
		}
	}
	return nil, errors.New("no line starts a bead with '## TITLE'")
}

// frontMatter counts the lines of a document's own metadata, which is about no bead. A heading
// shows that the first line was only a rule.
func frontMatter(lines []string) int {
	if strings.TrimSpace(lines[0]) != "---" {
		return 0
	}
	for i, line := range lines[1:] {
		if level, _ := heading(line); level > 0 {
			break
		} else if strings.TrimSpace(line) == "---" {
			return i + 2
		}
	}
	return 0
}

func (p *parser) read(line string) error {
	trimmed := strings.TrimSpace(line)
	level, title := heading(line)
	switch {
	case len(p.steps) == 0 && (level == 0 || level > 2):
		if trimmed != "" {
			return errors.New("text before the first heading belongs to no bead")
		}
	case p.fence != "" || strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~"):
		p.code(line, trimmed)
	case level == 1 || level == 2:
		return p.start(title, level == 1)
	case level > 2 && fieldNamed(title) != "":
		p.open(fieldNamed(title), "")
	case level == 3 && p.section != Description || level > 2 && p.opened != "":
		p.open(Description, line)
	default:
		p.text(line, trimmed)
	}
	return nil
}

func heading(line string) (level int, title string) {
	title = strings.TrimLeft(line, " ")
	indent := len(line) - len(title)
	title = strings.TrimLeft(title, "#")
	level = len(line) - indent - len(title)
	if indent > 3 || title != "" && strings.IndexFunc(title, unicode.IsSpace) != 0 {
		return 0, ""
	}
	title = strings.TrimSpace(title)
	if bare := strings.TrimRight(title, "#"); strings.HasSuffix(bare, " ") {
		title = strings.TrimSpace(bare)
	}
	return level, title
}

func (p *parser) start(title string, epic bool) error {
	switch {
	case title == "":
		return errors.New("a bead needs a title")
	case len(p.steps) == MaxSteps:
		return fmt.Errorf("more than the limit of %d beads in a plan", MaxSteps)
	}
	p.steps = append(p.steps, &Step{p.line, title, epic, map[Field][]Value{}})
	p.section, p.opened = Description, ""
	return nil
}

func (p *parser) add(f Field, text string) {
	step := p.steps[len(p.steps)-1]
	step.Fields[f] = append(step.Fields[f], Value{p.line, text})
}

// open starts a field. Prose runs on; any other field has its value here or on the lines below.
func (p *parser) open(f Field, value string) {
	p.opened = ""
	if f.prose() {
		p.section = f
	} else if value == "" {
		p.opened = f
	}
	if value != "" {
		p.add(f, value)
	}
}

func (p *parser) code(line, trimmed string) {
	isFence := p.fence == "" || strings.HasPrefix(trimmed, p.fence) && strings.Trim(trimmed, p.fence[:1]) == ""
	if p.opened == "" {
		p.add(p.section, line)
	} else if !isFence {
		p.add(p.opened, line)
	}
	if isFence && p.fence != "" {
		p.fence, p.opened = "", ""
	} else if isFence {
		rest := strings.TrimLeft(trimmed, trimmed[:1])
		if marks := trimmed[:len(trimmed)-len(rest)]; marks[0] == '~' || !strings.Contains(rest, "`") { // else it is a code span
			p.fence = marks
		}
	}
}

func (p *parser) text(line, trimmed string) {
	item := unbulleted(strings.TrimRight(line, " \t"))
	name, value, isPair := strings.Cut(item, ":")
	// A list within the criteria or notes is their text, whatever its items begin with.
	listed := item != strings.TrimRight(line, " \t") && p.section != Description && fieldNamed(name) != DependsOn
	switch f := fieldNamed(name); {
	case isPair && f != "" && name[0] != ' ' && name[0] != '\t' && !listed:
		if strings.Count(name, "**") == 1 {
			value = strings.TrimPrefix(value, "**")
		}
		p.open(f, strings.TrimSpace(value))
	case p.opened == "":
		p.add(p.section, line)
	case trimmed != "":
		p.add(p.opened, unbulleted(trimmed))
	case len(p.steps[len(p.steps)-1].Fields[p.opened]) > 0:
		p.opened = ""
	}
}

func unbulleted(line string) string {
	for _, bullet := range []string{"- ", "* ", "+ "} {
		if item, ok := strings.CutPrefix(line, bullet); ok {
			return strings.TrimSpace(item)
		}
	}
	return line
}
