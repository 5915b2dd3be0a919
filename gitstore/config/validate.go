package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// validate checks values, and puts the words that name a choice in lower case.
func (c *Config) validate() error {
	if err := cmp.Or(
		oneOf("review", &c.Review, ReviewAgent, ReviewHuman, ReviewNone, ReviewBoth),
		validGlobs("protect", c.Protect),
		validGlobs("cache", c.Cache),
		validGlobs("tests", c.Tests),
		oneOf("follow_ups", &c.FollowUps, FollowUpsWork, FollowUpsPropose),
		oneOf("routing", &c.Routing, RoutingLearn, RoutingLadder),
		oneOf("land", &c.Land, LandAuto, LandLocal, LandBranch),
		oneOf("recheck", &c.Recheck, RecheckAlways, RecheckOverlap),
		oneOf("group", &c.Group, GroupBead, GroupEpic),
		oneOf("share", &c.Share, ShareClaims, ShareAll),
		c.Sandbox.validate(),
	); err != nil {
		return err
	}
	switch {
	case c.MaxAttempts < 1:
		return errors.New("'max_attempts' must be at least 1")
	case c.CheckRetries < 0 || c.CheckRetries > 10:
		return errors.New("'check_retries' must be from 0 to 10")
	case c.CheckJobs < 0:
		return errors.New("'check_jobs' must be at least 1, or 0 for no limit")
	case c.Timeout == 0:
		return errors.New("'timeout' must be longer than 0")
	case time.Duration(c.Lease) < time.Second:
		return errors.New("'lease' must be at least 1s")
	case strings.TrimSpace(c.Worktrees) == "":
		return errors.New("'worktrees' must name a folder")
	}
	for i, tier := range c.Tiers {
		if tier.Power < MinPower || tier.Power > MaxPower {
			return fmt.Errorf("tier %d needs a 'power' from %d to %d", i+1, MinPower, MaxPower)
		}
		if tier.Harness == "" {
			return fmt.Errorf("tier %d needs a 'harness'", i+1)
		}
	}
	for name, harness := range c.Harnesses {
		if err := cmp.Or(validBilling(&harness.Billing), validPrices(harness.Prices)); err != nil {
			return fmt.Errorf("harness '%s': %w", name, err)
		}
		c.Harnesses[name] = harness
	}
	for name, provider := range c.Providers {
		if err := cmp.Or(validBilling(&provider.Billing), validAPI(&provider.API), validPrices(provider.Prices)); err != nil {
			return fmt.Errorf("provider '%s': %w", name, err)
		}
		c.Providers[name] = provider
	}
	return nil
}

// validBilling allows an empty value, which leaves the choice to the harness or provider.
func validBilling(billing *Billing) error {
	if *billing == "" {
		return nil
	}
	return oneOf("billing", billing, Metered, Subscription, Local)
}

func validAPI(api *API) error {
	if *api == "" {
		return nil
	}
	return oneOf("api", api, APIChat, APIResponses)
}

func validPrices(prices map[string]Price) error {
	valid := func(dollars *float64) bool { return dollars != nil && *dollars >= 0 && !math.IsInf(*dollars, 0) }
	for model, price := range prices {
		if !valid(price.Input) || !valid(price.Output) || !valid(cmp.Or(price.CachedInput, price.Input)) {
			return fmt.Errorf("the price of '%s' needs 'input' and 'output', in dollars for a million tokens and not below 0", model)
		}
	}
	return nil
}

func oneOf[T ~string](key string, value *T, allowed ...T) error {
	if lower := T(strings.ToLower(strings.TrimSpace(string(*value)))); slices.Contains(allowed, lower) {
		*value = lower
		return nil
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	return fmt.Errorf("'%s' must be one of %s, not '%s'", key, strings.Join(names, ", "), *value)
}
