package run

import (
	"cmp"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/internal/secret"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Settings are a project's config and personas at one moment, and all that is derived from them.
// An attempt keeps the settings that it started with, while a polling worker reads them again.
type Settings struct {
	Config   *config.Config
	Library  *personas.Library
	Reviewer personas.Persona
	Router   *route.Router
	// NoAgent says why no agent could run. It matters only once there is work for one.
	NoAgent error
	Masker  *secret.Masker

	// keyVariables name the variables that these or any earlier settings have said hold a key.
	keyVariables []string
	// files are the config files that the checkout had.
	files config.Files
}

// Bare returns the settings that are enough to call a tier which the caller has chosen.
func Bare(cfg *config.Config) Settings {
	return Settings{Config: cfg, Masker: newMasker(cfg, harness.KeyVariables(cfg))}
}

// ReviewPower is above the implementer's, and at least what the reviewer's persona asks for.
func (s *Settings) ReviewPower(implementer config.Power) config.Power {
	return max(s.Reviewer.Power, implementer+1)
}

// Rules are the settings that decide what follows an attempt.
func (s *Settings) Rules() life.Rules {
	return life.Rules{MaxAttempts: s.Config.MaxAttempts, Cooldown: time.Duration(s.Config.Cooldown), BudgetUSD: float64(s.Config.Budget.PerBead)}
}

// Timeout limits each run of an agent, 'setup', a check or the commit hooks.
func (s *Settings) Timeout() time.Duration { return time.Duration(s.Config.Timeout) }

// Metered reports whether a tier's use may cost money. Some logins turn out not to only when they run.
func (s *Settings) Metered(tier config.Tier) bool {
	return cmp.Or(s.Config.Providers[tier.Provider].Billing, s.Config.Harnesses[tier.Harness].Billing, config.Metered) == config.Metered
}

// Warnings are what the user should know about the settings.
func (s *Settings) Warnings() []string {
	if s.NoAgent == nil && s.Router.Notice != "" {
		return append(slices.Clone(s.Config.Warnings), s.Router.Notice)
	}
	return s.Config.Warnings
}

// Source reads a run's settings, and holds those in force.
type Source struct {
	project Project
	options Options
	limits  *route.Limits

	mu      sync.Mutex
	current ruled
	// blobs are the config files that commits have had.
	blobs map[gitstore.OID][]byte
}

// NewSource returns a Source with no settings in force yet. limits outlast any one reading.
func NewSource(p Project, o Options, limits *route.Limits) *Source {
	return &Source{project: p, options: o, limits: limits, blobs: map[gitstore.OID][]byte{}}
}

// Read returns the settings that the files below root give.
func (src *Source) Read(root string) (*Settings, error) {
	files, err := config.ReadFiles(root, src.project.ConfigFile)
	if err != nil {
		return nil, err
	}
	cfg, err := files.Parse()
	if err != nil {
		return nil, err
	}
	library, err := personas.Open(root, src.project.LibraryPath)
	if err != nil {
		return nil, err
	}
	s, err := src.derive(cfg, library, src.keyVariables(cfg))
	if s != nil {
		s.files = files
	}
	return s, err
}

// derive returns the settings that follow from a config and the run's options.
func (src *Source) derive(
	cfg *config.Config, library *personas.Library, keyVariables []string,
) (_ *Settings, err error) {
	o := src.options
	if o.NoReview {
		cfg.Review = config.ReviewNone
	}
	if o.Unconfined {
		cfg.Sandbox.Mode = config.SandboxOff
	}
	s := &Settings{Config: cfg, Library: library, keyVariables: keyVariables}
	s.Masker = newMasker(cfg, s.keyVariables)
	if _, err := s.Library.ForRole(config.Implementer, cfg.PersonaBindings); err != nil {
		return nil, err
	}
	var reviewPower config.Power
	if cfg.Review.ByAgent() {
		if s.Reviewer, err = s.Library.ForRole(config.Reviewer, cfg.PersonaBindings); err != nil {
			return nil, err
		}
		reviewPower = s.ReviewPower(0)
	}
	flags := route.Flags{Harness: o.Harness, Provider: o.Provider, Model: o.Model, Effort: o.Effort, MinPower: o.MinPower, MaxPower: o.MaxPower}
	s.Router, s.NoAgent = route.New(cfg, flags, reviewPower, src.limits)
	if flags != (route.Flags{}) { // a mistake on the command line is reported at once
		return s, s.NoAgent
	}
	return s, nil
}

// keyVariables keeps those of earlier settings, because a key stays in the environment after its
// provider has left the config.
func (src *Source) keyVariables(cfg *config.Config) []string {
	names := harness.KeyVariables(cfg)
	if earlier := src.Current(); earlier != nil {
		names = slices.Concat(names, earlier.keyVariables)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func newMasker(cfg *config.Config, keyVariables []string) *secret.Masker {
	environ := os.Environ()
	for _, tier := range cfg.Tiers {
		for name, value := range tier.Env {
			environ = append(environ, name+"="+value)
		}
	}
	return secret.New(environ, keyVariables...)
}
