package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/setup"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

func newInitCmd(c *cli) *cobra.Command {
	var noHooks bool
	cmd := &cobra.Command{
		Use:     "init",
		GroupID: groupProject,
		Short:   "Set this repository up for git-ddx",
		Long: `Write a config whose tiers fit an agent found on PATH, and install the default
personas, the git hooks, and a skill that teaches interactive agents to use beads.

It works offline, commits nothing and keeps what is there, so it is safe to run again.`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			repo, err := c.repository(cmd.Context())
			if err != nil {
				return err
			}
			done, err := setup.Init(cmd.Context(), repo, c.settings.ConfigFile)
			if len(done.Wrote) > 0 {
				c.notef("Wrote %s.", strings.Join(done.Wrote, ", "))
			}
			if err != nil {
				return err
			}
			if len(done.Library.Written) > 0 {
				c.notef("Installed the default personas and the ddx skill.")
			} else if len(done.Wrote) == 0 {
				c.notef("This repository is already set up.")
			}
			c.noteRoot(repo)
			c.reportLeftOut(done.Library)
			if !noHooks {
				c.reportHooks(app.CompleteHooks(cmd.Context(), repo, false))
			}
			cfg, err := c.config(repo)
			if err != nil {
				return err
			}
			c.reportTiers(setup.Tiers(cfg))
			c.hintCommit(done.Library.Written)
			if len(cfg.Checks) == 0 {
				c.hintf("set 'checks' in %s to your tests, so that nothing lands without passing them", config.File)
			}
			if !c.hintImport(repo) {
				c.hintf(`next, run 'git ddx bead create "TITLE" --acceptance "HOW TO TELL"', then 'git ddx work'`)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&noHooks, "no-hooks", false, "do not install the git hooks")
	return cmd
}

// reportHooks gives only a warning for a failure, since beads work without hooks.
func (c *cli) reportHooks(findings []setup.Finding, err error) {
	if err != nil {
		c.Warn(err.Error())
	}
	for _, f := range findings {
		switch f.Status {
		case setup.Fixed:
			c.notef("Hooks: %s.", f.Message)
		case setup.Warning:
			c.Warn("hooks: " + f.Message)
			c.hintf("%s", f.Hint)
		}
	}
}

func (c *cli) reportTiers(tiers []config.Tier) {
	if len(tiers) == 0 {
		c.Warn("there is no agent to work beads yet, either on PATH or in " + config.File)
		c.hintf("install an agent such as Claude Code, Codex, Gemini CLI or OpenCode, then run 'git ddx doctor'")
		c.hintf("with only an API key or a local model, run 'git ddx work --harness agent --model MODEL'")
		return
	}
	names := make([]string, len(tiers))
	for i, tier := range tiers {
		names[i] = ui.Line(setup.Describe(tier))
	}
	c.notef("Tiers: %s.", strings.Join(names, ", "))
}
