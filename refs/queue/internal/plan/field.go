package plan

import (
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
	Source      Field = "source"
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

// sourceValue matches "docs/spec.md#Section". Any other text after "Source:" is only text.
var sourceValue = pattern(`(?i)^[^:#]+\.(?:md|markdown|mdx|txt|rst|adoc)(?:#.+)?$`)

// pair splits a line such as "- **Name:** value". The name is "" if the line is indented or has no colon.
func pair(text string) (name, value string) {
	name, value, isPair := strings.Cut(unbulleted(strings.TrimRight(text, " \t")), ":")
	if !isPair || name == "" || name[0] == ' ' || name[0] == '\t' {
		return "", ""
	}
	if strings.Count(name, "**") == 1 {
		value = strings.TrimPrefix(value, "**")
	}
	return name, strings.TrimSpace(value)
}

// fieldOf returns the field that a line of our own format sets, or "".
func fieldOf(text string) (Field, string) {
	name, value := pair(text)
	if strings.EqualFold(strings.Trim(name, "*_ "), string(Source)) && sourceValue().MatchString(Unquoted(value)) {
		return Source, value
	}
	return fieldNamed(name), value
}

// Unquoted drops the backquotes around a value that is one code span.
func Unquoted(text string) string {
	if text = strings.TrimSpace(text); strings.Count(text, "`") == 2 && text[0] == '`' && text[len(text)-1] == '`' {
		return text[1 : len(text)-1]
	}
	return text
}

func unbulleted(line string) string {
	for _, bullet := range []string{"- ", "* ", "+ "} {
		if item, ok := strings.CutPrefix(line, bullet); ok {
			return strings.TrimSpace(item)
		}
	}
	return line
}
