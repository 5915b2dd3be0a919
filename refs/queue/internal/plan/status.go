package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// status is what a document says about whether some work is to be done now.
type status struct {
	// value is closed or deferred, or "" for work that is to be done.
	value bead.Status
	// said is the line that says so.
	said line
}

var phraseEnd = pattern(`[(,;.:|–—]|\s-\s|\s\d{4}-|\s(?:on|to|until|by|in|for) (?:[^hHrR]|$)`)

// statusIn reads a value such as "✅ Done (May)". A draft is to be done: whoever makes beads of it has approved it.
func statusIn(text string) bead.Status {
	phrase := strings.TrimSpace(notWord().ReplaceAllString(strings.ToLower(phraseEnd().Split(text, 2)[0]), " "))
	switch foreign := bead.ForeignStatus(strings.ReplaceAll(phrase, " ", "")); {
	case foreign.Finished() || slices.Contains([]string{"ready for done", "superseded", "abandoned", "released"},
		phrase):
		return bead.Closed
	case foreign == bead.Deferred && phrase != "draft" ||
		slices.Contains([]string{"blocked", "postponed", "parked"}, phrase):
		return bead.Deferred
	case phrase == "" && saysFinished(text):
		return bead.Closed
	}
	return ""
}

var (
	finishedTitle = pattern(`^(?:(?:recently|already) )?(?:done|completed|finished|shipped|implemented|fixed|` +
		`resolved|closed|released|` +
		`archived?|obsolete|cancell?ed|rejected|dropped|won ?t (?:do|fix|have)|not doing)(?: (?:tasks|items|work|` +
		`features|bugs|issues|recently))?$`)
	deferredTitle = pattern(`^(?:deferred|postponed|on hold|paused|parked|blocked|icebox|parking lot|(?:for |` +
		`maybe )?later|someday(?: maybe)?|maybe|future)` +
		`(?: (?:tasks|items|features|ideas))?$`)
	// remarkPattern matches the remark in "Search (deferred)", "Search - DONE" and "Search ✅ Complete".
	remarkPattern = pattern(`[(\[]([^()\[\]]+)[)\]]\W*$|\s[-–—]\s\W*([A-Z ]+)\W*$|` +
		`[✅✔☑✓⏸]\W*(\pL+)\W*(?:\(.*\))?$|^\W*([A-Z ]+)[:\]]`)
)

// remarkedStatus returns the status that is added to a title.
func remarkedStatus(title string) bead.Status {
	if parts := remarkPattern().FindStringSubmatch(title); parts != nil {
		return statusIn(cmp.Or(parts[1:]...))
	}
	return ""
}

// titleStatus returns the status that a heading's words give to all that is below it.
func titleStatus(title string) bead.Status {
	plain, unlabelled := plainTitle(title), labelOf(title).word == ""
	switch {
	case strings.HasPrefix(title, "~~") || unlabelled && finishedTitle().MatchString(plain):
		return bead.Closed
	case unlabelled && deferredTitle().MatchString(plain):
		return bead.Deferred
	}
	return remarkedStatus(title)
}

// statedStatus returns the value of a line or heading such as "**Status:** Done".
func statedStatus(text string) (value string, stated bool) {
	name, value := pair(strings.TrimLeft(text, "> "))
	return value, plainTitle(name) == "status"
}

// readStatuses gives each section the status that its heading, its one line "Status:" or its part "Status" names.
func (d *document) readStatuses(sections []*section) {
	for i, text := range strings.Split(d.frontMatter, "\n") {
		if value, stated := statedStatus(text); stated {
			sections[0].status = status{statusIn(value), line{number: i + 1, text: text}}
		}
	}
	for _, s := range sections {
		lines := slices.DeleteFunc(slices.Clone(s.intro), func(l line) bool {
			_, stated := statedStatus(l.text)
			return !stated || l.kind != plainLine || l.depth > 1 || l.depth == 1 && !l.item
		})
		value, namesStatus := statedStatus(s.heading.title)
		first := slices.IndexFunc(s.intro, func(l line) bool { return l.kind == plainLine && !l.blank() })
		switch own := titleStatus(s.heading.title); {
		case namesStatus && value != "":
			s.parent.status = status{statusIn(value), s.heading}
		case plainTitle(s.heading.title) == "status" && first >= 0 && len(lines) == 0:
			s.parent.status = status{statusIn(unbulleted(s.intro[first].text)), s.intro[first]}
		case own != "" && !slices.ContainsFunc(s.intro, saysHowToTell):
			s.status = status{own, s.heading}
		case len(lines) == 1:
			value, _ := statedStatus(lines[0].text)
			s.status = status{statusIn(value), lines[0]}
		}
	}
}

// inheritedStatus returns the status of the nearest section that has one, from this one up to the whole document.
func (s *section) inheritedStatus() status {
	for ; s != nil; s = s.parent {
		if s.status.value != "" {
			return s.status
		}
	}
	return status{}
}

func (s *section) finished() bool { return s.inheritedStatus().value == bead.Closed }

// inherit gives a task the status and the priority of a section, unless it has its own.
func (t *task) inherit(s *section) {
	t.finished = t.finished || s.finished()
	if s.inheritedStatus().value == bead.Deferred {
		t.step.Status = bead.Deferred
	}
	s.within(func(s *section) bool { return t.rank(s.heading.title) })
}

// rank gives a task the priority that the title of its list names, if it names one.
func (t *task) rank(title string) bool {
	priority, named := priorityNamed(title)
	if named {
		t.ranked = true
		t.setField(Priority, 0, fmt.Sprint(int(priority)))
	}
	return named
}

var (
	numberedPriority = pattern(`^(?:p|priority |prio )(\d)\b`)
	wordedPriority   = pattern(`^(?:\d+ )?(?:(?:very )?(\w+) prio(?:rity)?\b|priority (\w+)|(\w+)(?: (?:tasks|` +
		`items|bugs|issues|fixes|features))?$)`)
	wishPriority = pattern(`^(?:\d+ )?(must|should|could|nice to) haves?\b`)
)

// priorityNamed reads a title such as "High priority", "P1: Soon" or "Nice to have".
func priorityNamed(title string) (bead.Priority, bool) {
	title, _, _ = strings.Cut(title, "(")
	words := strings.TrimSpace(notWord().ReplaceAllString(strings.ToLower(title), " "))
	if parts := numberedPriority().FindStringSubmatch(words); parts != nil {
		return bead.Priority(min(parts[1][0]-'0', 4)), true
	}
	if parts := wishPriority().FindStringSubmatch(words); parts != nil {
		return map[string]bead.Priority{"must": 1, "should": 2, "could": 3, "nice to": 3}[parts[1]], true
	}
	parts := wordedPriority().FindStringSubmatch(words)
	if parts == nil || strings.Trim(cmp.Or(parts[1:]...), "0123456789") == "" {
		return 0, false
	}
	word := cmp.Or(parts[1:]...)
	if parts[3] == "" {
		word = cmp.Or(map[string]string{
			"top": "high", "higher": "high", "mid": "medium", "med": "medium",
			"lower": "low",
		}[word], word)
	}
	return bead.ForeignPriority(word)
}

// statusWarnings names each status that keeps open tasks from agents, since its line is easily overlooked.
func statusWarnings(d *document, p *Plan) []string {
	var warnings []string
	for _, s := range d.sections() {
		said := strings.TrimSpace(s.status.said.text)
		switch {
		case s.status.value == bead.Closed && s.heading.level < 2 && slices.ContainsFunc(s.lines, isOpenBox):
			warnings = append(warnings, fmt.Sprintf("line %d: '%.60s' says that the work is finished, so its "+
				"open boxes make no bead", s.status.said.number, said))
		case s.status.value == bead.Deferred && slices.ContainsFunc(p.Steps, func(step *Step) bool {
			return step.Status == bead.Deferred
		}):
			warnings = append(warnings, fmt.Sprintf("line %d: '%.60s' puts its work off, so those beads are "+
				"deferred until you reopen them", s.status.said.number, said))
		}
	}
	return warnings
}
