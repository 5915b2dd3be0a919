package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Proposal is the 'setup' and 'checks' that suit a project. Either may be empty.
type Proposal struct {
	Setup, Checks Commands
}

// Beyond returns the part of the proposal that a config leaves open. One with checks of its own needs none of it.
func (p Proposal) Beyond(c *Config) Proposal {
	if len(c.Checks) > 0 {
		return Proposal{}
	}
	if len(c.Setup) > 0 {
		p.Setup = nil
	}
	return p
}

// Lines returns the proposal's keys as YAML. Only one that has a map takes several lines.
func (p Proposal) Lines() (lines []string) {
	if len(p.Setup) == 1 && p.Setup[0].Dir == "" {
		lines = append(lines, "setup: "+scalar(p.Setup[0].Run))
	} else if len(p.Setup) > 0 {
		lines = append(lines, "setup:"+p.Setup.asYAML())
	}
	if len(p.Checks) > 0 {
		lines = append(lines, "checks:"+p.Checks.asYAML())
	}
	return lines
}

func (cs Commands) asYAML() string {
	var items []string
	for _, c := range cs {
		if c.Dir == "" {
			items = append(items, strconv.Quote(c.Run))
			continue
		}
		item := fmt.Sprintf("{run: %s, dir: %s", scalar(c.Run), scalar(c.Dir))
		var paths []string
		for _, pattern := range c.Paths {
			paths = append(paths, scalar(pattern))
		}
		if c.Scoped() {
			item += ", paths: [" + strings.Join(paths, ", ") + "]"
		}
		items = append(items, item+"}")
	}
	if slices.ContainsFunc(cs, func(c Command) bool { return c.Dir != "" }) {
		return "\n  - " + strings.Join(items, "\n  - ")
	}
	return " [" + strings.Join(items, ", ") + "]"
}

// Starter returns the config file with which a project begins. Without tiers it explains how to add
// them. It sets nothing that would hide a setting in beneath, which holds those of the .ddx.yml files.
func (p Proposal) Starter(beneath *Config, idPrefix string, tiers []Tier) []byte {
	var b strings.Builder
	fmt.Fprintf(&b, "# Settings for git ddx. Every key is optional, and 'git ddx doctor' checks them.\nversion: %d\n", Version)
	if beneath.IDPrefix == "" {
		fmt.Fprintf(&b, "id_prefix: %s\n", scalar(idPrefix))
	}
	b.WriteString(`
# Each role's persona asks for a power from 1 to 10, and gets the lowest tier at or above it.
# A rejected attempt goes one tier up. See 'git ddx persona bindings'.
`)
	switch {
	case len(beneath.Tiers) > 0:
		b.WriteString("# The tiers come from .ddx.yml. A 'tiers:' list here would replace them.\n")
		tiers = nil
	case len(tiers) == 0:
		b.WriteString(`# No agent was found on PATH. Once one is installed it is used; to choose its models, list them:
# tiers:
#   - {power: 3, harness: claude, model: haiku}
#   - {power: 6, harness: claude, model: sonnet}
#   - {power: 9, harness: claude, model: opus}
# Any command that reads a prompt on stdin and edits files can be a tier's harness:
# harnesses:
#   mine: {command: ./my-agent.sh}
`)
	default:
		b.WriteString("tiers:\n")
	}
	for _, tier := range tiers {
		fmt.Fprintf(&b, "  - {power: %d", tier.Power)
		for _, field := range [][2]string{{"harness", tier.Harness}, {"provider", tier.Provider}, {"model", tier.Model}, {"effort", tier.Effort}} {
			if field[1] != "" {
				fmt.Fprintf(&b, ", %s: %s", field[0], scalar(field[1]))
			}
		}
		b.WriteString("}\n")
	}
	b.WriteString(p.Beyond(beneath).section())
	b.WriteString(`
# review: agent   # agent, human, both or none
# land: auto      # auto pushes to the upstream, local never pushes, branch pushes a branch per bead

# Agents and checks run in a sandbox, where they can write only to their own worktree.
# sandbox: {network: open}   # open, none, or a list of hosts such as ["*.example.com"]
`)
	return []byte(b.String())
}

// section returns the part of a new config that is about checks.
func (p Proposal) section() string {
	text := "\n# Nothing lands unless every check passes. 'setup' prepares a worktree for them.\n" +
		"# 'git ddx check' tries both as an attempt would, with no agent.\n"
	for _, line := range p.Lines() {
		text += line + "\n"
	}
	if len(p.Checks) == 0 {
		text += "# checks: [\"make test\"]\n"
	}
	return text + "# Try them, and your commit hooks, before the first agent is paid.\npreflight: true\n"
}

// scalar spells a string on one line, so that YAML reads it back the same even between braces.
func scalar(text string) string {
	item := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	out, _ := yaml.Marshal(&yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: []*yaml.Node{item}})
	return string(out[1 : len(out)-len("]\n")])
}
