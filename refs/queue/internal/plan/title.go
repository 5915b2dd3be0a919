package plan

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// label is how a heading or a checklist item is numbered: "Task 2.1: Parse" has the word "task",
// the number "2.1" and the rest "Parse".
type label struct{ word, number, rest string }

var labelPattern = pattern(`(?i)^[^\pL\pN]*(?:(task|ticket|step|user story|story|phase|stage|milestone|sprint|wave|chunk|part|week|day|us|t)[ _#-]*)?` +
	`((?:[a-z]{1,2}-?)?\d+(?:[.-]\d+)*[a-z]?|[a-z](?:[:.]| [-–—]))(?:[\]*:.)]+\s*|\s+|$)(?:[-–—:]\s*)?(.*)$`)

func labelOf(title string) label {
	title = markPattern().ReplaceAllString(title, "")
	parts := labelPattern().FindStringSubmatch(title)
	if parts == nil {
		return label{rest: title}
	}
	word, number := strings.ToLower(parts[1]), numberKey(parts[2])
	if !strings.ContainsFunc(number, unicode.IsDigit) && word != "" && (len(word) <= 2 || strings.Contains(title, parts[1]+parts[2])) {
		return label{rest: title} // a word such as "To:" or "Tasks:"
	}
	return label{word, number, parts[3]}
}

var leadingZeros = pattern(`(^|\D)0+(\d)`)

// numberKey is the same for "007" and "7".
func numberKey(number string) string {
	return leadingZeros().ReplaceAllString(strings.ToLower(strings.TrimRight(number, ":. -–—")), "$1$2")
}

// namesTask reports whether the label says that it is one piece of work.
func (l label) namesTask() bool {
	return slices.Contains([]string{"task", "ticket", "step", "story", "us", "t"}, l.word)
}

// namesPhase reports whether the label says that it is a group of tasks with a place in their order.
func (l label) namesPhase() bool { return l.word != "" && !l.namesTask() }

// plainTitle is a title in lower case, without its number, its marks and any remark in brackets.
func plainTitle(title string) string {
	title, _, _ = strings.Cut(labelOf(title).rest, "(")
	return strings.TrimSpace(notWord().ReplaceAllString(strings.ReplaceAll(strings.ToLower(title), "&", "and"), " "))
}

var (
	prosePattern = pattern(`^(?:(?:project|technical|executive|design|key|open|global|functional|non functional|additional|implementation|current|related) )?` +
		`(?:overview|summary|background|context|introduction|abstract|purpose|motivation|rationale|why|what changes|impact|problem|problem statement|` +
		`goals?|non goals|goals and non goals|objectives?|scope|out of scope|requirements|user stories|constraints|assumptions|decisions|` +
		`alternatives|alternatives considered|risks|risks and mitigations?|questions|notes|references|resources|appendix|glossary|conclusion|` +
		`architecture|approach|strategy|tech stack|file structure|prerequisites|dependencies|timeline|status|state|progress|table of contents|contents|` +
		`success criteria|success metrics|acceptance criteria|definition of done|future work|description|features|installation|usage|license|contributing)$`)
	workPattern = pattern(`^(?:(?:implementation|detailed|remaining|development) )?` +
		`(?:tasks|task list|task breakdown|tasks subtasks|steps|work items|work breakdown|to ?do|backlog|tickets|stories|phases)$|^implementation(?: plan| order)?$`)
	// conditionsPattern matches the titles that say when something else is complete, whatever they begin with.
	conditionsPattern = pattern(`\b(?:(?:acceptance|success|exit|completion|done) (?:criteria|conditions)|` +
		`(?:completion|dod) checklist|definition of done)\b|` +
		`\b(?:complete|completed|done|finished|ready) (?:when|if|means)$|^success$`)
	criteriaPattern = pattern(`^(?:(?:\w+ )?(?:acceptance|success|exit|completion|done) (?:criteria|checklist)|acceptance(?: scenarios| tests)?|definition of done|done when|dod|ac|` +
		`independent test|(?:automated|manual) verification)$`)
	// reviewPattern matches the lists with which a plan checks itself or its outcome.
	reviewPattern = pattern(`^(?:(?:\w+ ){0,2}(?:validation|verification|review|quality|acceptance|completeness) checklist|self review|task completeness|` +
		`constitution check|progress tracking|execution status|gate status|content quality|requirement completeness|feature readiness|` +
		`(?:\w+ )?(?:goals|objectives|requirements|constraints|assumptions|risks|questions)|prerequisites|out of scope|non goals|future work|future enhancements|success metrics|legend)$`)
)

// isProse reports whether documents use a title to explain something, and not to ask for work.
func isProse(title string) bool {
	return labelOf(title).word == "" && prosePattern().MatchString(plainTitle(title))
}

// holdsWork reports whether a title announces tasks.
func holdsWork(title string) bool {
	return labelOf(title).namesPhase() || workPattern().MatchString(plainTitle(title))
}

func isCriteria(title string) bool { return criteriaPattern().MatchString(plainTitle(title)) }

// listsNoTasks reports whether the boxes below a title are things to confirm, and not things to do.
func listsNoTasks(title string) bool {
	return conditionsPattern().MatchString(plainTitle(title)) ||
		labelOf(title).word == "" && (isCriteria(title) || reviewPattern().MatchString(plainTitle(title)))
}

var (
	// markPattern matches the box at the start of a heading.
	markPattern     = pattern(`^\[[ xX~/-]?\]\s+`)
	finishedPattern = pattern(`^\[[xX]\]\s|^\W*[✅✔☑✓]|[✅✔☑✓]\W*$|[✅✔☑✓]\W*(?i:done|complete|completed)\b|^(?:\S+\s+){0,2}~~.+~~(?:\W*$|\s+[-–—(])|` +
		`(?i:[(\[](?:done|complete|completed|cancell?ed|skipped)[)\]]\W*$)|\s[-–—]\s+\W*(?:DONE|COMPLETE|COMPLETED)\W*$`)
)

// saysFinished reports whether a heading is ticked, struck out or marked as done.
func saysFinished(title string) bool { return finishedPattern().MatchString(title) }

// maxTitle is the longest title, in characters, that is made from a task's first sentence.
const maxTitle = 120

// shorten cuts a long title at a word.
func shorten(title string) string {
	letters := []rune(title)
	if len(letters) <= maxTitle {
		return title
	}
	short := string(letters[:maxTitle-1])
	if space := strings.LastIndex(short, " "); space > len(short)/2 {
		short = short[:space]
	}
	return strings.TrimRight(short, " ,;:(") + "…"
}

// untitled names the epic of a document that has no title.
func untitled(d *document) string {
	if d.name == "" {
		return "The plan"
	}
	return "The plan in " + path.Clean(d.name)
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}
