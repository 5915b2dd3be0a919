// Package route chooses the tier that performs a role.
package route

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// soleTierPower is the power of a tier that flags alone describe.
const soleTierPower config.Power = 5

// Flags override and bound the implementer's tiers. Zero values change nothing.
type Flags struct {
	Harness, Provider, Model, Effort string
	MinPower, MaxPower               config.Power
}

// Tier is a tier that is ready to run.
type Tier struct {
	config.Tier
	Agent harness.Agent
}

// Router holds the tiers of one run, weakest first.
type Router struct {
	implementers, reviewers []Tier
	limits                  *Limits
	// overridden is set if flags have given every implementer one harness or model.
	overridden bool
	// Notice is something about the choice of tiers that the user should know, or "".
	Notice string
}

// New checks that every tier which could be chosen is able to run. reviewPower is the least power
// that a reviewer will be asked for, or 0 if there is no review.
func New(cfg *config.Config, flags Flags, reviewPower config.Power, limits *Limits) (*Router, error) {
	tiers := cfg.Tiers
	if flags.Provider != "" && flags.Harness == "" {
		flags.Harness = "agent" // the one harness that has providers
	}
	if len(tiers) == 0 {
		tiers = slices.DeleteFunc(harness.DefaultTiers(), func(t config.Tier) bool { return flags.Harness != "" && t.Harness != flags.Harness })
	}
	implementers, err := bound(override(tiers, flags), flags)
	if err != nil {
		return nil, err
	}
	if len(tiers) == 0 {
		tiers = implementers
	}
	r := &Router{limits: limits, overridden: flags.Harness != "" || flags.Model != ""}
	if r.implementers, err = open(cfg, implementers); err != nil || reviewPower == 0 {
		return r, err
	}
	reviewers := atLeast(tiers, reviewPower)
	r.reviewers, err = open(cfg, reviewers)
	// --harness is how somebody who lacks the project's usual agent works on it.
	if known := harness.Names(cfg); err != nil && flags.Harness != "" &&
		!slices.ContainsFunc(reviewers, func(t config.Tier) bool { return !slices.Contains(known, t.Harness) }) {
		r.reviewers, r.Notice = r.implementers, fmt.Sprintf("'%s' reviews too, because the configured reviewer cannot: %v", flags.Harness, err)
		return r, nil
	}
	return r, err
}

func override(tiers []config.Tier, flags Flags) []config.Tier {
	chosen := slices.Clone(tiers)
	if flags.Harness != "" {
		chosen = slices.DeleteFunc(chosen, func(t config.Tier) bool { return t.Harness != flags.Harness })
	}
	if flags.Harness != "" && len(chosen) == 0 { // another harness's models and arguments mean nothing to this one
		for _, t := range tiers {
			chosen = append(chosen, config.Tier{Power: t.Power, Harness: flags.Harness})
		}
		if len(tiers) == 0 {
			chosen = []config.Tier{{Power: cmp.Or(flags.MaxPower, flags.MinPower, soleTierPower), Harness: flags.Harness}}
		}
	}
	for i, t := range chosen {
		chosen[i].Provider, chosen[i].Model, chosen[i].Effort = cmp.Or(flags.Provider, t.Provider), cmp.Or(flags.Model, t.Model), cmp.Or(flags.Effort, t.Effort)
	}
	return chosen
}

func bound(tiers []config.Tier, flags Flags) ([]config.Tier, error) {
	if len(tiers) == 0 {
		return nil, hint.With(errors.New("no coding agent is installed or configured"),
			"install Claude Code, Codex, Gemini CLI or OpenCode; or add 'tiers' to %s; or, with only an API key, pass --harness agent --model MODEL", config.File)
	}
	if flags.MaxPower == 0 {
		return atLeast(tiers, flags.MinPower), nil
	}
	var within []config.Tier
	var powers []string
	for _, t := range tiers {
		powers = append(powers, fmt.Sprint(t.Power))
		if t.Power >= flags.MinPower && t.Power <= flags.MaxPower {
			within = append(within, t)
		}
	}
	if len(within) == 0 {
		return nil, hint.With(fmt.Errorf("no tier has a power from %d to %d", max(flags.MinPower, config.MinPower), flags.MaxPower),
			"the tiers in %s have the powers %s", config.File, strings.Join(powers, ", "))
	}
	return within, nil
}

// atLeast returns the tiers at or above a power or, if there are none, the strongest.
func atLeast(tiers []config.Tier, power config.Power) []config.Tier {
	power = min(power, tiers[len(tiers)-1].Power)
	return tiers[slices.IndexFunc(tiers, func(t config.Tier) bool { return t.Power >= power }):]
}

func open(cfg *config.Config, tiers []config.Tier) ([]Tier, error) {
	ready := make([]Tier, len(tiers))
	for i, tier := range tiers {
		agent, err := harness.Open(cfg, tier)
		if err != nil {
			return nil, err
		}
		ready[i] = Tier{tier, agent}
	}
	return ready, nil
}

// Implementer returns the lowest tier at or above a power, else the highest. It passes over
// accounts that are at a limit, and returns a *Limit if that leaves none.
func (r *Router) Implementer(power config.Power) (Tier, error) {
	return r.choose(r.implementers, power)
}

// Tiers lists those that may implement, weakest first.
func (r *Router) Tiers() (tiers []config.Tier) {
	for _, tier := range r.implementers {
		tiers = append(tiers, tier.Tier)
	}
	return tiers
}

// Distinct lists those that may implement, less the repeats that flags make of them.
func (r *Router) Distinct() (tiers []Tier) {
	for _, tier := range r.implementers {
		repeats := func(other Tier) bool {
			other.Power = tier.Power
			return r.overridden && reflect.DeepEqual(other.Tier, tier.Tier)
		}
		if !slices.ContainsFunc(tiers, repeats) {
			tiers = append(tiers, tier)
		}
	}
	return tiers
}

// Above reports whether an implementer of some power could be followed by a stronger one.
func (r *Router) Above(power config.Power) bool {
	return r.implementers[len(r.implementers)-1].Power > power
}

// Reviewer is [Router.Implementer] for reviews, which flags neither override nor bound.
func (r *Router) Reviewer(power config.Power) (Tier, error) { return r.choose(r.reviewers, power) }

func (r *Router) choose(ready []Tier, power config.Power) (Tier, error) {
	power = min(power, ready[len(ready)-1].Power)
	var soonest *Limit
	for _, tier := range ready {
		if tier.Power < power {
			continue
		}
		limit := r.limits.on(tier.Agent.Account())
		if limit == nil {
			return tier, nil
		}
		if soonest == nil || limit.Until.Before(soonest.Until) {
			soonest = limit
		}
	}
	return Tier{}, soonest
}

// Limit is an account that cannot be used for now.
type Limit struct {
	Fault   refs.Fault
	Message string
	Until   time.Time
}

func (l *Limit) Error() string { return l.Message }

// Limits remembers the accounts that are at a limit. The zero value is ready to use.
type Limits struct {
	// Lasting keeps each limit for good, as suits a run that stops and does not wait.
	Lasting bool

	mu       sync.Mutex
	accounts map[string]*Limit
}

// Add records a limit on an account.
func (l *Limits) Add(account string, limit *Limit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accounts == nil {
		l.accounts = map[string]*Limit{}
	}
	l.accounts[account] = limit
}

func (l *Limits) on(account string) *Limit {
	l.mu.Lock()
	defer l.mu.Unlock()
	if limit := l.accounts[account]; limit != nil && (l.Lasting || time.Now().Before(limit.Until)) {
		return limit
	}
	return nil
}
