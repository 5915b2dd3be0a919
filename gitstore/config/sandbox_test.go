package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSandboxSettings(t *testing.T) {
	for text, want := range map[string]Sandbox{
		"version: 1":           {},
		"sandbox: {mode: off}": {Mode: SandboxOff},
		"sandbox: {mode: Require, network: NONE}": {Mode: SandboxRequire, Network: Network{Restricted: true}},
		"sandbox: {network: open, read: ~/x}":     {Read: List{"~/x"}},
		"sandbox: {network: Example.com}":         {Network: Network{true, []string{"example.com"}}},
		"sandbox: {env: [$A, NPM_*]}":             {Env: List{"A", "NPM_*"}},
		`sandbox: {network: ["*.a.test", "localhost:80", "[::1]:80"]}`: {
			Network: Network{true, []string{"*.a.test", "localhost:80", "[::1]:80"}},
		},
	} {
		c := defaults()
		require.NoError(t, c.merge(File, []byte(text)), text)
		assert.Equal(t, want, c.Sandbox, text)
		assert.Empty(t, c.Warnings, text)
	}
}

func TestSandboxMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"sandbox: auto":                          "'sandbox' must be a set",
		"sandbox: {mode: true}":                  "one of off, auto, require",
		"sandbox: {network: nome}":               "open, none or a list",
		"sandbox: {network: {a: b}}":             "open, none or a list",
		"sandbox: {network: [open]}":             "is not a host",
		"sandbox: {network: ['https://a.test']}": "is not a host",
		"sandbox: {network: ['a.test:99999']}":   "is not a host",
		"sandbox: {network: ['a.test, b.test']}": "is not a host",
		"sandbox: {env: [KEY=value]}":            "item 1 of 'sandbox.env'",
		"sandbox: {write: ['']}":                 "must list paths",
	} {
		c := defaults()
		assert.ErrorContains(t, c.merge(File, []byte(text)), want, text)
	}
}

func TestAStarterHasItsGatesHoweverItCameByItsTiers(t *testing.T) {
	found := []Tier{{Power: 3, Harness: "claude"}}
	for name, c := range map[string]struct{ personal, found []Tier }{
		"found on PATH": {nil, found}, "in ~/.ddx.yml": {found, found}, "none yet": {},
	} {
		cfg := defaults()
		starter := Proposal{Checks: Commands{{Run: "make test"}}}.Starter(&Config{Tiers: c.personal}, "app", c.found)
		require.NoError(t, cfg.merge(File, starter))
		assert.True(t, cfg.Sandbox.On(), name)
		assert.True(t, cfg.Preflight, name)
		assert.Len(t, cfg.Checks, 1, name)
	}
}
