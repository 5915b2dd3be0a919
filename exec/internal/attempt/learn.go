package attempt

import (
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// How many lessons an implementer is told, and how many a reviewer is given to choose its words from.
const maxLessons, maxKnownLessons = 8, 20

// hard reports whether the bead is known to be harder than most.
func (p Plan) hard() bool { return p.Claim.Retry.Attempts > 0 || p.Bead.MinPower() > 0 }

// choosePower returns the least power for the implementer, and why.
func (p Plan) choosePower() (config.Power, string) {
	tiers, record := p.Settings.Router.Tiers(), p.Claim.Record
	least := max(p.Persona.Power, record.Retry.Power, p.Bead.MinPower())
	rungs, bound := route.Rungs(tiers, least), ""
	switch {
	case rungs[0].Power == tiers[0].Power:
	case least == record.Retry.Power:
		bound = "a lower tier has failed; "
	case least == p.Persona.Power:
		bound = fmt.Sprintf("its persona asks for power %d; ", least)
	default:
		bound = fmt.Sprintf("the bead asks for power %d; ", least)
	}
	switch kept := record.Kept; {
	case len(rungs) == 1:
		return least, bound + "no other tier is left"
	case p.Settings.Config.Routing == config.RoutingLadder:
		return least, bound + "the lowest tier that is left, as 'routing: ladder' says"
	case kept != nil && kept.Power >= least: // it conflicted, or was cut short
		return kept.Power, "it carries on with its own work"
	}
	seed := xxhash.Sum64String(fmt.Sprint(p.Bead.ID, " ", record.Retry.Attempts))
	power, why := route.Weigh(p.experience, tiers).Choose(rungs, p.hard(), seed)
	return power, bound + why
}

// lessons returns what the implementer and the reviewer are told of other beads' faults.
func (p Plan) lessons() (told personas.Lessons) {
	for _, lesson := range p.experience.Lessons(time.Now()) {
		text := p.Settings.Masker.Mask(lesson.Text)
		if lesson.Learnt() && len(told.Learnt) < maxLessons {
			told.Learnt = append(told.Learnt, text)
		}
		if len(told.Known) < maxKnownLessons {
			told.Known = append(told.Known, text)
		}
	}
	return told
}

// ran returns what others can learn from the attempt so far.
func (a *Attempt) ran(result refs.Result) life.Ran {
	run := life.Run{Attempt: a.id, Hard: a.plan.hard()}
	runs := a.plan.Claim.Experience.Runs
	if i := slices.IndexFunc(runs, func(r life.Run) bool { return r.Attempt == result.Resumed }); i >= 0 {
		run = runs[i]
	} else if a.plan.Implementer.Agent != nil {
		run.Tier = life.TierOf(a.plan.Implementer.Tier)
	}
	run.CostUSD += result.CostUSD
	run.UnbilledUSD += result.UnbilledUSD
	run.CostUnknown = run.CostUnknown || result.CostUnknown
	ran := life.Ran{Token: a.id, Run: run}
	if result.Review != nil {
		ran.Findings = result.Review.Findings
	}
	return ran
}
