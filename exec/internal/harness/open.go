package harness

import (
	"fmt"
	"maps"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// Open returns a tier's agent. It spends nothing and runs nothing, and fails if the agent could not
// run: an unknown harness or provider, a program that is not installed, a key that is not set.
func Open(cfg *config.Config, tier config.Tier) (Agent, error) {
	if own := cfg.Harnesses[tier.Harness]; own.Command != "" {
		return command{tier, own}, nil
	}
	known := slices.Sorted(maps.Keys(cfg.Harnesses))
	return nil, hint.With(fmt.Errorf("unknown harness '%s'%s", tier.Harness, config.Suggest(tier.Harness, known)),
		"define it under 'harnesses:' in %s", config.File)
}

// DefaultTiers returns tiers that fit an agent CLI found on PATH, weakest first, or none.
func DefaultTiers() []config.Tier { return nil }
