package setup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
)

// Binding is who performs a role, and on which tier a first attempt runs.
type Binding struct {
	Role    config.Role `json:"role"`
	Persona string      `json:"persona"`
	// Bound is set if the config chose the persona, and not its name or its list of roles.
	Bound bool `json:"bound"`
	// Power, Harness and Model are the tier's. They are empty if there are no tiers.
	Power   config.Power `json:"power,omitempty"`
	Harness string       `json:"harness,omitempty"`
	Model   string       `json:"model,omitempty"`
	// Err says why no persona can perform the role.
	Err error `json:"-"`
}

// Tiers returns the project's tiers or, if it lists none, those that fit an agent on PATH.
func Tiers(cfg *config.Config) []config.Tier {
	if len(cfg.Tiers) == 0 {
		return harness.DefaultTiers()
	}
	return cfg.Tiers
}

// Bindings returns every role that the config or a persona names, in order of name.
func Bindings(cfg *config.Config, library *personas.Library) []Binding {
	roles := slices.AppendSeq([]config.Role{config.Implementer, config.Reviewer}, maps.Keys(cfg.PersonaBindings))
	usable, _ := library.Personas()
	for _, p := range usable {
		roles = append(roles, p.Roles...)
	}
	slices.Sort(roles)
	var bindings []Binding
	tiers := Tiers(cfg)
	for _, role := range slices.Compact(roles) {
		b := Binding{Role: role, Persona: cfg.PersonaBindings[role], Bound: cfg.PersonaBindings[role] != ""}
		var p personas.Persona
		p, b.Err = library.ForRole(role, cfg.PersonaBindings)
		if b.Err == nil {
			tier := route.Planned(tiers, p.Power)
			b.Persona, b.Power, b.Harness, b.Model = p.Name, tier.Power, tier.Harness, tier.Model
		}
		bindings = append(bindings, b)
	}
	return bindings
}

// Bind makes the named persona perform a role from now on, and returns that persona.
func Bind(ctx context.Context, repo *gitstore.Repo, library *personas.Library, role config.Role, name string) (personas.Persona, error) {
	p, err := library.Named(name)
	if err != nil {
		return p, err
	}
	if err := personas.CheckName(string(role)); err != nil {
		return p, err
	}
	unlock, err := repo.LockFiles(ctx)
	if err != nil {
		return p, err
	}
	defer unlock()
	return p, config.Bind(repo.Root, role, name)
}

// Describe names a tier for people, as in "claude haiku (power 3)".
func Describe(tier config.Tier) string {
	return fmt.Sprintf("%s (power %d)", strings.TrimSpace(tier.Harness+" "+tier.Model), tier.Power)
}
