package personas

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Envelope is what an agent is told about a bead. Every part has a size limit, and a prompt says
// where it was cut. A prompt begins with fixed text, since some agents run a leading "/word".
type Envelope struct {
	Persona Persona
	Bead    *bead.Bead
	Parent  *bead.Bead
	// Source is the bead whose agent filed this one, unless it is an ancestor.
	Source *bead.Bead
	// Above are the ancestors of the parent or, without one, of the source, the nearest first.
	Above []*bead.Bead
	Done  []*bead.Bead // its closed dependencies
	Parts []*bead.Bead // the closed beads that it was split into
	Filed []*bead.Bead // the other beads that earlier attempts filed
	// Upstream are all the beads that it builds on or is part of, for what people answered there.
	Upstream    []*bead.Bead
	Attachments []refs.Attachment
	Patterns    []Pattern
	Lessons     Lessons
	Checks      []string
	// Flaky names the checks that passed only when they were run again.
	Flaky []string
	// Answers are what people have replied to the questions of earlier attempts.
	Answers []life.Answer
	// MayEditDDx lifts the rule against changing git-ddx's own files.
	MayEditDDx bool
	// Stronger is set if there is a tier above the implementer's.
	Stronger bool
	// Revert is the message of the commit that undid the bead's last landing, or "".
	Revert string
	// Submitted is only for the reviewer.
	Submitted Submitted
}

// Retry is what earlier attempts leave for the next implementer.
type Retry struct {
	Findings []life.Finding
	Setback  string
	// Account is what the last implementer said, and CutShort what stopped it if it did not finish.
	Account, CutShort string
	// Applied is set if the last result is in the worktree, and Blocked if a reviewer found its approach wrong.
	Applied, Blocked bool
	// Rewritten is set if the bead asked for something else when that result was made.
	Rewritten bool
	// Diff is the last result, if it no longer applies.
	Diff string
	// Conflict is set if the last result is in the worktree with conflicts marked.
	Conflict *Conflict
	// Setup is how far the worktree has been set up.
	Setup Setup
}

// Setup is what the project's 'setup' has not done in an implementer's worktree.
type Setup struct {
	// Failure is the output of the command that failed, and Left are those that have not succeeded.
	Failure string
	Left    []string
}

// Conflict is a result that other work has got in the way of.
type Conflict struct {
	Files []string
	// Landed names the commits that have changed those files since, newest first.
	Landed []string
	// Diff is the result as it was.
	Diff string
}

// Direct returns the prompt of a call that has a persona and no bead.
func Direct(persona Persona, request string, guides ...Guide) string {
	var p prompt
	p.add("You have a request from the user, below.")
	p.section("Who you are", persona.Body, maxField)
	p.guides("The project's instructions to implementers", "Those who act on your answer are held to these.", guides)
	p.section("The request", request, len(request))
	return p.String()
}

// Implement returns the implementer's prompt.
func (e Envelope) Implement(retry Retry) string {
	var p prompt
	p.add("You are working on one task, called a bead, in a git worktree of your own: the current directory. Nobody is watching, and nobody reads a question in your answer.")
	e.describe(&p)
	if checks := e.commands(); checks != "" {
		p.section("Checks", "Your change lands only if each of these succeeds in a fresh clone, without the "+
			"files that git ignores. "+
			"Run them yourself first.\n\n"+checks, maxField)
	}
	e.Lessons.advise(&p)
	retry.describe(&p)
	p.section("Rules", "- "+strings.Join(e.rules(), "\n- "), maxField)
	p.add("# Your answer\n\nEnd with these two parts, each under its heading on a line of its own.\n\n" +
		"- `Commit message:` a subject line in the project's style, an empty line, and a few plain sentences on what the whole change does and why. " +
		"It goes into the project's history, so say nothing there of attempts, findings or the review. If you committed, your commit's message is used in its place.\n" +
		"- `Notes for the reviewer:` what you assumed, what you could not verify, and your evidence against any finding that you think is mistaken. These do not land.")
	return p.String()
}

// Replay returns the prompt of an implementer that does a bead again in a comparison, where it can neither ask nor
// split.
func (e Envelope) Replay() string {
	var p prompt
	p.add("You are working on one task, called a bead, in a git worktree of your own: the current directory. " +
		"Nobody is watching.")
	e.describe(&p)
	p.section("Checks", e.commands(), maxField)
	p.add("# Rules\n\n- Read and change files in the current directory only. You need not commit.\n" +
		"- Do the whole task now. Nobody can answer a question, so assume the likeliest reading.\n" +
		"- Your change is judged by tests that you cannot see, which check what the bead asks for.")
	return p.String()
}

func (e Envelope) rules() []string {
	id := string(e.Bead.ID)
	rules := []string{
		"Change files in the current directory only. Do not push, switch branches or close the bead: that is done for you after review.",
		"You need not commit. Leave nothing in `git stash`: only the files as you leave them are kept.",
		"If a wrong guess would waste the work, and neither the bead nor the project settles it, run `git ddx ask \"QUESTION\"` and stop. " +
			"Put all your questions in it, with the options that you see. Your work so far is kept, but the answer may take hours. " +
			"So where a wrong guess is cheap to mend, assume the likeliest reading and say so.",
		"If the task is already done, change nothing and say where. If it cannot be done as written, ask.",
		"Change an existing test only where the bead changes what it tests. " +
			"If a test contradicts the bead, or you cannot make it pass, " +
			"stop and say so with `git ddx ask`. " +
			"That is a good result, and better than a test that is skipped, loosened or special-cased.",
	}
	if e.Stronger {
		rules = append(rules, "If you are stuck, keep the part that works, and say exactly what is missing and what you tried. A stronger model is given your work and your whole answer.")
	}
	if !e.MayEditDDx {
		rules = append(rules, "Do not edit anything under .ddx/ by hand.")
	}
	return append(rules,
		"If the task is too large for one change, split it: run `git ddx bead create TITLE --parent "+id+" --description TEXT --acceptance TEXT` for each part, and stop. "+
			"Add `--depends-on ID` to a part that needs another. The parts are worked first, by agents that see this bead's description but none of your edits. "+
			"Those do not land, so leave none of the work out of the parts.",
		"If something else must be done first, file it in the same way but without `--parent`, run `git ddx bead dep add "+id+" ITS-ID`, and stop. Your edits wait for it.",
		"If you find other work that is needed, file it with `git ddx bead create TITLE --description TEXT --acceptance TEXT`, and leave it undone.",
		"`git ddx bead comment "+id+" TEXT` leaves a note for people and for later attempts.",
	)
}

func (e Envelope) describe(p *prompt) {
	b := e.Bead
	p.section("Who you are", e.Persona.Body, maxField)
	p.section("The bead: "+string(b.ID), b.Title, maxNote)
	p.section("Description", b.Text(bead.KeyDescription), maxField)
	p.section("Acceptance criteria", cmp.Or(strings.TrimSpace(b.Text(bead.KeyAcceptance)), "None are given: the title and the description are the criteria."), maxField)
	p.section("Design", b.Text(bead.KeyDesign), maxField)
	p.section("Notes", b.Text(bead.KeyNotes), maxNote)
	p.section("Where the bead came from: "+b.Text(bead.KeySource), b.Text(bead.KeySourceText), maxField)
	p.section("Labels", strings.Join(b.Labels, ", "), maxNote)

	e.describeRemarks(p)
	if e.Parent != nil {
		describeRelative(p, "It is part of "+string(e.Parent.ID), e.Parent, sharedCriteria)
	}
	if e.Source != nil && e.Parent == nil {
		e.describeSource(p)
	}
	for _, ancestor := range e.Above {
		describeRelative(p, "That is part of "+string(ancestor.ID), ancestor, sharedCriteria)
	}
	if e.Source != nil && e.Parent != nil {
		e.describeSource(p)
	}
	p.section("It builds on these beads, which are done", listBeads(e.Done), maxNote)
	p.section("It was split into these beads, which are done", listBeads(e.Parts), maxNote)
	p.section("Earlier attempts filed these beads, so do not file them again", listBeads(e.Filed), maxNote)

	var patterns []string
	for _, pattern := range e.Patterns {
		patterns = append(patterns, "## "+pattern.Name+"\n\n"+strings.TrimSpace(pattern.Body))
	}
	p.section("The project's patterns", strings.Join(patterns, "\n\n"), maxField)
}

const sharedCriteria = "Its criteria, which this bead need not meet alone: "

func (e Envelope) describeSource(p *prompt) {
	describeRelative(p, "An agent filed it while working on "+string(e.Source.ID), e.Source, "Its criteria, which are not this bead's: ")
}

func describeRelative(p *prompt, heading string, b *bead.Bead, criteriaLabel string) {
	parts := []string{b.Title}
	for _, field := range []struct {
		label string
		key   bead.Key
	}{{"", bead.KeyDescription}, {"Its design: ", bead.KeyDesign}, {criteriaLabel, bead.KeyAcceptance}} {
		if text := strings.TrimSpace(b.Text(field.key)); text != "" {
			parts = append(parts, field.label+truncate(text, maxNote))
		}
	}
	p.section(heading, strings.Join(parts, "\n\n"), maxField)
}

func listBeads(beads []*bead.Bead) string {
	lines := make([]string, len(beads))
	for i, b := range beads {
		lines[i] = fmt.Sprintf("- %s: %s", b.ID, b.Title)
		if b.Status == bead.Deleted {
			lines[i] += " (deleted, and so not done)"
		}
	}
	return strings.Join(lines, "\n")
}

func (e Envelope) commands() string {
	lines := strings.TrimSpace(strings.Join(e.Checks, "\n") + "\n" + e.Bead.Text(bead.KeyVerify))
	if lines == "" {
		return ""
	}
	return fence("sh", lines)
}

func (r Retry) describe(p *prompt) {
	if r.Setup.Failure != "" {
		p.add("# The project's setup fails\n\nNo change that needs it can land until it works. " +
			"If mending it is part of this bead, mend it.\n\n" + fence("text", truncate(r.Setup.Failure, maxField)))
	}
	if len(r.Setup.Left) > 0 {
		p.section("Setup that has not been done here",
			"Run what you need of it. It is run before the checks that need it.\n\n"+
				fence("sh", strings.Join(r.Setup.Left, "\n")), maxNote)
	}
	if r.Setback != "" {
		p.add("# The last attempt did not land\n\n" + fence("text", truncate(r.Setback, maxField)))
	}
	p.section("Findings of the last review: mend each, or show in your notes that it is mistaken", listFindings(r.Findings), maxFindings)
	if r.Account != "" {
		p.add("# The last implementer's last words\n\n" + fence("text", truncate(r.Account, maxField)))
	}
	switch {
	case r.Conflict != nil:
		r.Conflict.describe(p)
	case r.Applied && r.Rewritten:
		p.add("The bead has been rewritten since the last attempt, whose work is in the worktree, uncommitted. " +
			"Read that with `git diff HEAD`, keep what the bead asks for now, and take out the rest.")
	case r.Applied && r.CutShort != "":
		p.add("The last attempt was cut short: " + truncate(r.CutShort, maxNote) + ". Its work so far is already in the worktree, uncommitted. " +
			"Look at it with `git status` and `git diff HEAD`, and carry on from there. Do not start again.")
	case r.Applied && r.Blocked:
		p.add("The reviewer found the last attempt's approach wrong, so do not build on it. Its change is in the worktree, uncommitted: " +
			"read it with `git diff HEAD`, take out whatever belongs to that approach, and find another.")
	case r.Applied:
		p.add("The last attempt's change is already in the worktree, uncommitted. Correct and complete it.")
	case r.Diff != "":
		p.add("The last attempt's change no longer applies, because other work has landed since. Make it again on today's code, and keep that other work.\n\n" +
			fence("diff", truncateDiff(r.Diff, maxField)))
	}
}

func (c Conflict) describe(p *prompt) {
	p.add("# Resolve a conflict\n\nThe last attempt's change no longer applies cleanly, because other work has landed since. " +
		"The worktree holds today's code with that change merged in, uncommitted. Do not start again. " +
		"In the files below, today's code follows `<<<<<<<` and the change follows `=======`; a file without markers is binary, or was deleted on one side. " +
		"Keep what both sides meant to do, remove every marker, and make the rest of the change fit today's code.\n\n" +
		fence("text", truncate(strings.Join(c.Files, "\n"), maxNote)))
	if len(c.Landed) > 0 {
		p.add("These commits changed those files meanwhile. Read them with `git show`.\n\n" + fence("text", truncate(strings.Join(c.Landed, "\n"), maxNote)))
	}
	p.add("This was the change before the merge.\n\n" + fence("diff", truncateDiff(c.Diff, maxField)))
}

func listFindings(findings []life.Finding) string {
	var b strings.Builder
	for i, f := range findings {
		fmt.Fprintf(&b, "%d. %s", i+1, truncate(f.Summary, maxFindings/len(findings)))
		if about := strings.Trim(f.Severity+", "+f.Location, ", "); about != "" {
			fmt.Fprintf(&b, " (%s)", about)
		}
		b.WriteString("\n")
	}
	return b.String()
}
