package harness

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// provider is a server that the built-in agent can use.
type provider struct {
	config.Provider
	name string
	// program is what shows a local server to be installed.
	program string
}

// providers returns the known providers with the config laid over them, field by field.
func providers(cfg *config.Config) map[string]provider {
	all := map[string]provider{
		"openrouter": {Provider: config.Provider{BaseURL: "https://openrouter.ai/api/v1", APIKeyEnv: "OPENROUTER_API_KEY"}},
		"openai":     {Provider: config.Provider{BaseURL: cmp.Or(os.Getenv("OPENAI_BASE_URL"), "https://api.openai.com/v1"), APIKeyEnv: "OPENAI_API_KEY"}},
		"ollama":     {Provider: config.Provider{BaseURL: "http://localhost:11434/v1"}, program: "ollama"},
		"lmstudio":   {Provider: config.Provider{BaseURL: "http://localhost:1234/v1"}, program: "lms"},
	}
	for name, own := range cfg.Providers {
		own.BaseURL, own.APIKeyEnv = cmp.Or(own.BaseURL, all[name].BaseURL), cmp.Or(strings.TrimPrefix(own.APIKeyEnv, "$"), all[name].APIKeyEnv)
		all[name] = provider{Provider: own}
	}
	for name, p := range all {
		p.name = name
		all[name] = p
	}
	return all
}

// KeyVariables returns the names of the environment variables that hold providers' keys, sorted.
func KeyVariables(cfg *config.Config) []string {
	var names []string
	for _, p := range providers(cfg) {
		if p.APIKeyEnv != "" {
			names = append(names, p.APIKeyEnv)
		}
	}
	for _, tier := range cfg.Tiers {
		for name, value := range tier.Env {
			if source := referenced(value); source != "" && (slices.Contains(names, name) || mentions(name, "KEY", "TOKEN")) {
				names = append(names, source)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// at reports whether the provider's address is in a domain.
func (p provider) at(domain string) bool {
	address, err := url.Parse(p.BaseURL)
	return err == nil && strings.HasSuffix("."+strings.ToLower(address.Hostname()), "."+domain)
}

func (p provider) isOpenRouter() bool { return p.name == "openrouter" || p.at("openrouter.ai") }

func (p provider) isOllama() bool { return p.name == "ollama" || strings.Contains(p.BaseURL, ":11434") }

// api is Responses at OpenAI, whose reasoning models take tools by no other, and elsewhere the one that every server has.
func (p provider) api() config.API {
	if p.at("api.openai.com") {
		return cmp.Or(p.API, config.APIResponses)
	}
	return cmp.Or(p.API, config.APIChat)
}

func (p provider) key(tier config.Tier) string { return strings.TrimSpace(getenv(tier, p.APIKeyEnv)) }

// chooseProvider returns the provider that a tier names, or else the only usable one.
func chooseProvider(cfg *config.Config, tier config.Tier) (provider, error) {
	all := providers(cfg)
	names := slices.Sorted(maps.Keys(all))
	if tier.Provider != "" {
		p, ok := all[tier.Provider]
		if !ok {
			return p, hint.With(fmt.Errorf("unknown provider '%s'%s", tier.Provider, config.Suggest(tier.Provider, names)),
				"use %s, or define it under 'providers:' in %s", either(names), config.File)
		}
		return p, p.check(tier)
	}
	var usable, installed []string
	for _, name := range names {
		if p := all[name]; p.program != "" {
			if _, err := exec.LookPath(p.program); err == nil {
				installed = append(installed, name)
			}
		} else if p.APIKeyEnv == "" || p.key(tier) != "" {
			usable = append(usable, name)
		}
	}
	if len(usable) == 0 {
		usable = installed
	}
	switch len(usable) {
	case 0:
		return provider{}, hint.With(errors.New("harness 'agent' has no usable provider"),
			"export OPENROUTER_API_KEY or OPENAI_API_KEY, or name a local server with '--provider ollama' or '--provider lmstudio'")
	case 1:
		return all[usable[0]], all[usable[0]].check(tier)
	}
	return provider{}, hint.With(fmt.Errorf("harness 'agent' could use %s", either(usable)), "name one with --provider, or with 'provider:' in the tier")
}

func (p provider) check(tier config.Tier) error {
	address, err := url.Parse(p.BaseURL)
	switch {
	case err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https"):
		return hint.With(fmt.Errorf("provider '%s' needs a 'base_url' such as http://host:1234/v1", p.name), "set it in %s", config.File)
	case !regexp.MustCompile(`^\w*$`).MatchString(p.APIKeyEnv): // not quoted, since it may well be the key itself
		return hint.With(fmt.Errorf("the 'api_key_env' of provider '%s' is not the name of a variable", p.name), "keep the key in the environment, and only its variable's name in %s", config.File)
	case p.APIKeyEnv != "" && p.key(tier) == "":
		return hint.With(fmt.Errorf("provider '%s' needs a key, and %s is not set", p.name, p.APIKeyEnv), "export %s", p.APIKeyEnv)
	}
	return nil
}

// either lists names as "a, b or c".
func either(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}
