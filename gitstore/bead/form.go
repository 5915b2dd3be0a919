package bead

import (
	"fmt"
	"slices"
	"strings"
)

// formLines are the fields that a form gives a line each, and formTexts those that it gives a section.
var (
	formLines = []Key{KeyTitle, KeyStatus, KeyPriority, KeyType, KeyLabels, KeyParent, KeyAssignee, KeyRole, KeyDeferUntil}
	formTexts = []Key{KeyDescription, KeyAcceptance, KeyVerify, KeyDesign, KeyNotes}
)

// Form is a bead as text for a person to edit.
type Form struct {
	Text string
	// rule frames the name of a section. No text of the bead contains it.
	rule string
}

// Form returns the bead as text, with the status that history gives it.
func (b *Bead) Form(status Status) Form {
	f := Form{rule: "==="}
	for slices.ContainsFunc(formTexts, func(key Key) bool { return strings.Contains(b.Text(key), f.rule) }) {
		f.rule += f.rule
	}
	var text strings.Builder
	fmt.Fprintf(&text, "# Editing %s. Only what you change is saved; an empty file saves nothing.\n", b.ID)
	values := map[Key]string{KeyStatus: string(status), KeyLabels: strings.Join(b.Labels, ", "), KeyParent: string(b.Parent())}
	for _, key := range formLines {
		value, special := values[key]
		if !special && !blank(b.Fields[key]) {
			value = b.Fields.Plain(key)
		}
		text.WriteString(strings.Join(append([]string{string(key) + ":"}, strings.Fields(value)...), " ") + "\n")
	}
	for _, key := range formTexts {
		fmt.Fprintf(&text, "\n%s %s %[1]s\n%[3]s\n", f.rule, key, strings.ReplaceAll(b.Text(key), "\r\n", "\n"))
	}
	f.Text = text.String()
	return f
}

// Changes returns the fields that differ in an edited form, as typed. A field that was taken out
// of the form has not changed.
func (f Form) Changes(edited string) (map[Key]string, error) {
	before, err := f.parse(f.Text)
	if err != nil {
		return nil, err
	}
	after, err := f.parse(edited)
	for key, value := range after {
		if before[key] == value {
			delete(after, key)
		}
	}
	return after, err
}

func (f Form) parse(text string) (map[Key]string, error) {
	lines := map[Key][]string{}
	var section Key
	for i, line := range strings.Split(text, "\n") {
		trimmed := strings.TrimSpace(line)
		name, value, _ := strings.Cut(trimmed, ":")
		key := Key(strings.ToLower(strings.TrimSpace(name)))
		heading := Key(strings.Trim(trimmed, "= "))
		switch {
		case strings.HasPrefix(line, f.rule+" ") && slices.Contains(formTexts, heading):
			section, key, value = heading, heading, ""
		case section != "":
			lines[section] = append(lines[section], line)
			continue
		case trimmed == "" || trimmed[0] == '#':
			continue
		case !slices.Contains(formLines, key):
			return nil, &lineError{i + 1, fmt.Errorf("'%.40s' is not one of the fields above the first section", trimmed)}
		}
		if lines[key] != nil {
			return nil, &lineError{i + 1, fmt.Errorf("'%s' is given twice", key)}
		}
		lines[key] = []string{strings.TrimSpace(value)}
	}
	values := map[Key]string{}
	for key, parts := range lines {
		values[key] = paragraphs(parts)
	}
	return values, nil
}

// paragraphs joins lines without the blank ones around them.
func paragraphs(lines []string) string {
	return strings.TrimLeft(strings.TrimRight(strings.Join(lines, "\n"), " \t\n"), "\n")
}
