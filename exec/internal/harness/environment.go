package harness

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// environment tells an agent's process what it is working on.
func environment(tier config.Tier, req Request) []string {
	env := []string{
		"DDX_ROLE=" + string(req.Role),
		"DDX_BEAD_ID=" + req.BeadID,
		"DDX_ATTEMPT_ID=" + req.AttemptID,
		"DDX_MODEL=" + tier.Model,
		"DDX_EFFORT=" + tier.Effort,
		"DDX_POWER=" + strconv.Itoa(int(tier.Power)),
	}
	env = append(env, req.Env...)
	for name, value := range tier.Env {
		env = append(env, name+"="+value)
	}
	return env
}

// getenv returns a variable as a tier's agent will see it.
func getenv(tier config.Tier, name string) string {
	if value, ok := tier.Env[name]; ok {
		return value
	}
	return os.Getenv(name)
}

// withReferences replaces each value of a tier's environment that is "$NAME" or "${NAME}" with that
// variable, so that a tier can use a second account's key without the key being in a file.
func withReferences(tier config.Tier) (config.Tier, error) {
	tier.Env = maps.Clone(tier.Env)
	for name, value := range tier.Env {
		source := referenced(value)
		if source == "" {
			continue
		}
		tier.Env[name] = os.Getenv(source)
		if tier.Env[name] == "" {
			return tier, hint.With(fmt.Errorf("a tier takes %s from $%s, which is not set", name, source), "export %s, or change the tier in %s", source, config.File)
		}
	}
	return tier, nil
}

func referenced(value string) string {
	if match := regexp.MustCompile(`^\$(?:(\w+)|\{(\w+)\})$`).FindStringSubmatch(value); match != nil {
		return match[1] + match[2]
	}
	return ""
}

// account tells apart tiers whose environments give them different logins or servers.
func account(name string, tier config.Tier) string {
	choosesLogin := regexp.MustCompile(`(KEY|TOKEN|HOME|_DIR|_URL|_PROFILE|_PROJECT)$|_USE_`)
	var sum uint64
	for variable, value := range tier.Env {
		if choosesLogin.MatchString(variable) {
			sum ^= xxhash.Sum64String(variable + "=" + value)
		}
	}
	if sum == 0 {
		return name
	}
	return fmt.Sprintf("%s#%04x", name, sum>>48)
}
