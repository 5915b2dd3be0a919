package exec

import (
	"cmp"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/policy"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/refs"
)

// settings are a project's config and personas as they were when read. An attempt keeps the
// settings that it started with, while a polling worker reads them again.
type settings struct {
	*config.Config
	library  *personas.Library
	reviewer personas.Persona
	router   *route.Router
	// noAgent says why no agent could run. It matters only once there is work for one.
	noAgent error
}

func loadSettings(p Project, o Options, limits *route.Limits) (*settings, error) {
	cfg, err := config.Load(p.Repo.Root, p.ConfigFile)
	if err != nil {
		return nil, err
	}
	if o.NoReview {
		cfg.Review = config.ReviewNone
	}
	s := &settings{Config: cfg}
	if s.library, err = personas.Open(p.Repo.Root, p.LibraryPath); err != nil {
		return nil, err
	}
	if _, err := s.library.ForRole(config.Implementer, cfg.PersonaBindings); err != nil {
		return nil, err
	}
	var reviewPower config.Power
	if cfg.Review == config.ReviewAgent {
		if s.reviewer, err = s.library.ForRole(config.Reviewer, cfg.PersonaBindings); err != nil {
			return nil, err
		}
		reviewPower = s.reviewPower(0)
	}
	flags := route.Flags{Harness: o.Harness, Provider: o.Provider, Model: o.Model, Effort: o.Effort, MinPower: o.MinPower, MaxPower: o.MaxPower}
	if s.router, s.noAgent = route.New(cfg, flags, reviewPower, limits); flags != (route.Flags{}) {
		return s, s.noAgent
	}
	return s, nil
}

// reviewPower is above the implementer's, and at least what the reviewer's persona asks for.
func (s *settings) reviewPower(implementer config.Power) config.Power {
	return max(s.reviewer.Power, implementer+1)
}

func (s *settings) rules() policy.Rules {
	return policy.Rules{MaxAttempts: s.MaxAttempts, Cooldown: time.Duration(s.Cooldown)}
}

// cast is who implements a bead next.
type cast struct {
	role    config.Role
	persona personas.Persona
	seat    route.Seat
}

// cast chooses the persona and the tier for a bead. If there is no tier, the persona is still set.
func (s *settings) cast(b *bead.Bead, progress refs.Progress) (c cast, err error) {
	c.role = cmp.Or(config.Role(b.Text(bead.KeyRole)), config.Implementer)
	if c.persona, err = s.library.ForRole(c.role, s.PersonaBindings); err != nil {
		return c, &unworkableError{err}
	}
	if s.noAgent != nil {
		return c, s.noAgent
	}
	c.seat, err = s.router.Implementer(max(c.persona.Power, progress.Power))
	return c, err
}
