package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/setup"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

func newInitCmd(a *app) *cobra.Command {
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
			repo, err := a.repository(cmd.Context())
			if err != nil {
				return err
			}
			done, err := setup.Init(cmd.Context(), repo, a.configFile)
			if len(done.Wrote) > 0 {
				a.notef("Wrote %s.", strings.Join(done.Wrote, ", "))
			}
			if err != nil {
				return err
			}
			if len(done.Library.Written) > 0 {
				a.notef("Installed the default personas and the ddx skill.")
			} else if len(done.Wrote) == 0 {
				a.notef("This repository is already set up.")
			}
			a.reportLeftOut(done.Library)
			if !noHooks {
				a.installHooks(cmd.Context(), repo)
			}
			cfg, err := a.config(repo)
			if err != nil {
				return err
			}
			a.reportTiers(setup.Tiers(cfg))
			a.hintCommit(done.Library.Written)
			if len(cfg.Checks) == 0 {
				a.hintf("set 'checks' in %s to your tests, so that nothing lands without passing them", config.File)
			}
			if !a.hintImport(repo) {
				a.hintf(`next, run 'git ddx bead create "TITLE" --acceptance "HOW TO TELL"', then 'git ddx work'`)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&noHooks, "no-hooks", false, "do not install the git hooks")
	return cmd
}

// installHooks warns of a failure and goes on, since beads work without hooks.
func (a *app) installHooks(ctx context.Context, repo *gitstore.Repo) {
	findings, err := completeHooks(ctx, repo, false)
	if err != nil {
		a.warn(err.Error())
	}
	for _, f := range findings {
		switch f.Status {
		case setup.Fixed:
			a.notef("Hooks: %s.", f.Message)
		case setup.Warning:
			a.warn("hooks: " + f.Message)
			a.hintf("%s", f.Hint)
		}
	}
}

func (a *app) reportTiers(tiers []config.Tier) {
	if len(tiers) == 0 {
		a.warn("there is no agent to work beads yet, either on PATH or in " + config.File)
		a.hintf("install an agent such as Claude Code, Codex, Gemini CLI or OpenCode, then run 'git ddx doctor'")
		return
	}
	names := make([]string, len(tiers))
	for i, tier := range tiers {
		names[i] = ui.Line(setup.Describe(tier))
	}
	a.notef("Tiers: %s.", strings.Join(names, ", "))
}
