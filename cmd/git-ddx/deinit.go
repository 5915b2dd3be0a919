package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/setup"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/hooks"
)

func newDeinitCmd(c *cli) *cobra.Command {
	var what setup.Removal
	cmd := &cobra.Command{
		Use:     "deinit",
		GroupID: groupProject,
		Short:   "Remove git-ddx's hooks, worktrees and settings from this clone",
		Long: `Remove git-ddx's hooks, worktrees, caches and ddx.* git settings from this clone.
Tracked files and the remote are not touched, and 'git ddx doctor' sets the clone up
again. Claims, evidence, pending beads and unlanded results stay unless you pass --refs.`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			repo, err := c.repository(cmd.Context())
			if err != nil {
				return err
			}
			what.UserFile = c.settings.ConfigFile
			done, err := setup.Deinit(cmd.Context(), repo, what)
			if err != nil {
				return err
			}
			reports, err := hooks.Uninstall(cmd.Context(), repo)
			if err != nil {
				return err
			}
			unhooked := 0
			for _, r := range reports {
				if r.Changed {
					unhooked++
				} else if r.State == hooks.Installed {
					c.Warn(r.Path + " calls git-ddx in a line that was added by hand, which stays")
				}
			}
			removed := []string{ui.Count(unhooked, "hook"), ui.Count(len(done.Worktrees), "worktree"), ui.Count(len(done.Settings), "setting")}
			if what.Refs {
				removed = append(removed, ui.Count(done.Refs, "ref"))
			}
			c.notef("Removed %s, and the caches.", strings.Join(removed, ", "))
			if !what.Refs && done.Refs > 0 {
				c.hintf("'git ddx deinit --refs' also deletes the %s of claims, evidence and unlanded results", ui.Count(done.Refs, "ref"))
			}
			if config.Initialised(repo.Root) == nil {
				c.hintf("to leave git-ddx for good, run 'git ddx uninstall' for each plugin, then delete .ddx/ and commit")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&what.Refs, "refs", false, "also delete this clone's refs/ddx/*, including what was never pushed")
	cmd.Flags().BoolVar(&what.Force, "force", false, "remove worktrees even if they hold the unsaved work of an attempt that died")
	return cmd
}
