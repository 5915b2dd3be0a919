package report

import (
	"math"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
)

// Ladder is the tiers that all clones' evidence favours.
type Ladder struct {
	route.Ladder
	// Routing says whether it is followed.
	Routing config.Routing `json:"routing"`
}

// ladderOf returns nil if there is no choice of tiers.
func ladderOf(p run.Project) (*Ladder, error) {
	cfg, err := config.Load(p.Repo.Root, p.ConfigFile)
	if err != nil {
		return nil, err
	}
	if len(cfg.Tiers) == 0 {
		cfg.Tiers = harness.DefaultTiers()
	}
	if len(cfg.Tiers) < 2 {
		return nil, nil
	}
	library, err := personas.Open(p.Repo.Root, p.LibraryPath)
	if err != nil {
		return nil, err
	}
	persona, err := library.ForRole(config.Implementer, cfg.PersonaBindings)
	if err != nil {
		return nil, err
	}
	experience, err := p.Ledger.Experience()
	preferred := route.Weigh(experience, cfg.Tiers).Preferred(route.Rungs(cfg.Tiers, persona.Power))
	return &Ladder{preferred, cfg.Routing}, err
}

// Interval is the least and the greatest rate that fit some results, with 95% confidence.
type Interval [2]float64

// IntervalOf is Wilson's, which holds for a few runs too. It is nil for none.
func IntervalOf(passed, runs int) *Interval {
	const z = 1.96
	if runs == 0 {
		return nil
	}
	n := float64(runs)
	rate := float64(passed) / n
	centre, spread := rate+z*z/(2*n), z*math.Sqrt(rate*(1-rate)/n+z*z/(4*n*n))
	return &Interval{max((centre-spread)/(1+z*z/n), 0), min((centre+spread)/(1+z*z/n), 1)}
}
