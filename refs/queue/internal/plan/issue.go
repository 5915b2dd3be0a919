package plan

import "slices"

// Issue is what the text of a forge's issue says.
type Issue struct {
	// Description is the whole text, and Acceptance the criteria in it.
	Description, Acceptance string
	// Needs has the words with which it names its dependencies.
	Needs []string
}

var issueNeeds = pattern(`(?i)^\W*(?:this )?(?:issue )?(?:is )?(?:depends on|blocked by|requires)\W*?((?:(?:[\s,]|and\b)*#\d+)+)`)

// ReadIssue finds the criteria and dependencies in an issue's text. Anybody may have written it, so it never sets a command.
func ReadIssue(text string) Issue {
	d, err := parseDocument(File{Text: text})
	if err != nil {
		return Issue{Description: text}
	}
	t := &task{step: newStep("")}
	t.readBody(d.lines)
	needs := slices.DeleteFunc(t.needs, noNeeds().MatchString)
	for _, l := range d.lines {
		if match := issueNeeds().FindStringSubmatch(l.text); l.kind == plainLine && match != nil {
			needs = append(needs, match[1])
		}
	}
	return Issue{text, t.step.Text(Acceptance), needs}
}
