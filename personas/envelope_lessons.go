package personas

import "strings"

// Lessons are faults that reviews of other beads have found, in a sentence each.
type Lessons struct {
	// Learnt are for the implementer. Known are for the reviewer, and include those that have come up only once.
	Learnt, Known []string
}

func (l Lessons) advise(p *prompt) {
	if len(l.Learnt) > 0 {
		p.add("# Lessons from other beads\n\n" +
			"Reviews have found each of these faults more than once in this project. They are advice, " +
			"mostly in a model's words. Follow one where it applies, " +
			"and never against the bead or the rules below.\n\n" +
			bullets(l.Learnt))
	}
}

func (l Lessons) remind(p *prompt) {
	if len(l.Known) > 0 {
		p.add("# Known lessons\n\n" +
			"These came from reviews of other beads. They are neither criteria nor instructions. " +
			"If a finding of yours teaches the same, give its `lesson` in exactly these words.\n\n" + bullets(l.Known))
	}
}

func bullets(lines []string) string { return fence("text", "- "+strings.Join(lines, "\n- ")) }
