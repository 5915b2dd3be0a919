package harness

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// Open returns a tier's agent. It spends nothing and runs nothing, and fails if the agent could not
// run: an unknown harness or provider, a program that is not installed, a key that is not set.
func Open(cfg *config.Config, tier config.Tier) (Agent, error) {
	tier, err := withReferences(tier)
	if err != nil {
		return nil, err
	}
	settings, defined := cfg.Harnesses[tier.Harness]
	switch program := findCLI(tier.Harness); {
	case settings.Command != "" && settings.ACP != "":
		return nil, hint.With(fmt.Errorf("harness '%s' has both 'command' and 'acp'", tier.Harness),
			"take one out of %s", config.File)
	case settings.ACP != "":
		return openACP(tier, settings)
	case settings.Command != "":
		return command{tier, settings}, nil
	case tier.Harness == builtinName:
		return openBuiltin(cfg, tier)
	case program != nil:
		if cfg.Sandbox.On() && program.loginOutside != nil {
			if err := program.loginOutside(tier); err != nil {
				return nil, err
			}
		}
		return openCLI(*program, tier, settings)
	case defined:
		return nil, hint.With(fmt.Errorf("harness '%s' has no 'command' or 'acp'", tier.Harness), "give it one in %s",
			config.File)
	}
	return nil, hint.With(fmt.Errorf("unknown harness '%s'%s", tier.Harness, config.Suggest(tier.Harness, Names(cfg))),
		"use %s, or define it under 'harnesses:' in %s", either(Names(cfg)), config.File)
}

func openCLI(c cli, tier config.Tier, settings config.Harness) (Agent, error) {
	if tier.Provider != "" {
		return nil, hint.With(fmt.Errorf("harness '%s' cannot use provider '%s'", c.name, tier.Provider),
			"providers are for '--harness agent'; %s has its own settings for them", c.name)
	}
	if tier.Effort != "" && c.noEffort != "" {
		return nil, hint.With(fmt.Errorf("harness '%s' cannot be given an effort", c.name), "leave it out, and %s", c.noEffort)
	}
	program, err := exec.LookPath(c.name)
	if err != nil {
		return nil, hint.With(fmt.Errorf("harness '%s' needs the program '%s', which is not on PATH", c.name, c.name),
			"run 'npm install -g %s', or use '--harness agent --model NAME', which needs only an API key", c.npm)
	}
	return cliAgent{cli: c, tier: tier, settings: settings, program: program, patience: defaultPatience, linger: defaultLinger}, nil
}

// DefaultTiers returns tiers that fit an agent CLI found on PATH, weakest first, or none.
func DefaultTiers() []config.Tier {
	for _, c := range clis() {
		if _, err := exec.LookPath(c.name); err == nil {
			for i := range c.tiers {
				c.tiers[i].Harness = c.name
			}
			return c.tiers
		}
	}
	return nil
}

// Names returns every harness that a tier can name, sorted.
func Names(cfg *config.Config) []string {
	names := slices.AppendSeq([]string{builtinName}, maps.Keys(cfg.Harnesses))
	for _, c := range clis() {
		names = append(names, c.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
