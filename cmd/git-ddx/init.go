package main

import (
	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/exec/setup"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

func newInitCmd(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "init",
		GroupID: groupProject,
		Short:   "Set this repository up for git-ddx",
		Args:    needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			repo, err := a.repository(cmd.Context())
			if err != nil {
				return err
			}
			done, err := setup.Init(cmd.Context(), repo, a.configFile)
			for _, file := range done.Wrote {
				a.out.Printf("Wrote %s\n", file)
			}
			if err != nil {
				return err
			}
			cfg, err := a.config(repo)
			if err != nil {
				return err
			}
			if len(cfg.Tiers) == 0 {
				a.warn("no agent was found on PATH, so " + config.File + " has no tiers yet")
			}
			a.hintf(`next, run 'git ddx bead create "TITLE" --acceptance "HOW TO TELL"' and 'git ddx work'`)
			return nil
		},
	}
}
