package plan

import (
	"fmt"
	"slices"
)

// phasesOf returns the outermost sections with titles such as "Phase 2", where they are the plan itself: at the
// second level, or below a title that announces work. Elsewhere they describe a roll-out, or criteria.
func phasesOf(sections []*section) []*section {
	isPhase := func(s *section) bool { return s.heading.level > 1 && labelOf(s.heading.title).namesPhase() }
	return slices.DeleteFunc(slices.Clone(sections), func(s *section) bool {
		return !isPhase(s) || s.parent.within(isPhase) || s.parent.heading.level > 1 && !holdsWork(s.parent.heading.title)
	})
}

// phasesAreTasks reports whether a document that lists no tasks has phases to take their place, and is not in our own format.
func phasesAreTasks(phases, sections []*section) bool {
	if len(phases) < 2 {
		return false
	}
	seconds := secondLevel(sections)
	return phases[0].heading.level > 2 || explains(sections) || len(phases) == len(seconds) && !slices.ContainsFunc(seconds, setsField)
}

// orderPhases makes the beads of our own format run in turn, if each is a phase and none names its dependencies.
func orderPhases(p *Plan) {
	open := slices.DeleteFunc(slices.Clone(p.Steps), func(s *Step) bool {
		return s.Epic || s.Finished || s.Status != ""
	})
	if len(open) < 2 || slices.ContainsFunc(p.Steps, func(s *Step) bool { return len(s.Fields[DependsOn]) > 0 }) {
		return
	}
	switch {
	case !slices.ContainsFunc(open, func(s *Step) bool { return !labelOf(s.Title).namesPhase() }):
		for i, step := range open[1:] {
			step.After = []*Step{open[i]}
		}
	case !slices.ContainsFunc(open, func(s *Step) bool { return labelOf(s.Title).word != "step" }):
		p.Warnings = append(p.Warnings, "no step has a line 'Depends on:', so they may run in any order, or at once")
	}
}

// checkPhases warns of the unfinished phases that list no task, and so make no bead. If most are like that, the
// tasks that were found are not the plan.
func checkPhases(d *document, p *Plan, tasks []*task) (*Plan, error) {
	phases := phasesOf(d.sections())
	bare := slices.DeleteFunc(slices.Clone(phases), func(s *section) bool {
		return saysFinished(s.heading.title) || s.finished() || allTicked(s.lines) ||
			slices.ContainsFunc(tasks, func(t *task) bool {
				return s.heading.number <= t.line && t.line <= s.heading.number+len(s.lines)
			})
	})
	if len(bare) == 0 || len(bare) == len(phases) { // they only comment on tasks that are listed elsewhere
		return p, nil
	}
	problem := fmt.Sprintf("'%.60s' lists no tasks as the other phases do (%d of %d phases list none)",
		bare[0].heading.title, len(bare), len(phases))
	if 2*len(bare) > len(phases) {
		return nil, unknownShape(d, fmt.Errorf("line %d: %s, so most of the work would be left out",
			bare[0].heading.number, problem))
	}
	p.Warnings = append(p.Warnings, d.leftOut(bare[0].heading, problem+", and so makes no bead"))
	return p, nil
}
