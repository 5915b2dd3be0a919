package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/worker"
)

func newGCCmd(c *cli) *cobra.Command {
	var dryRun, asJSON bool
	cmd := &cobra.Command{
		Use:     "gc",
		GroupID: groupProject,
		Short:   "Move closed beads' records into the archive",
		Long: `Move the claims and attempts of closed beads into refs/ddx/archive, here and on the
remote. The archive keeps each attempt's result. Its logs and any result that did
not land stay in this clone for 'retention' (30d).
Nothing of an open bead's is touched. 'git ddx work' does this when refs pile up.

It also trims the pool to one worktree, and removes the pools of checkouts that are gone.`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := c.execProject(cmd.Context())
			if err != nil {
				return err
			}
			collected, err := exec.GC(cmd.Context(), p, dryRun, c.notices())
			if err != nil {
				return err
			}
			if asJSON {
				return c.out.JSON(collected)
			}
			c.printCollected(collected)
			return nil
		},
	}
	cmd.Flags().BoolVarP(&dryRun, "dry-run", "n", false, "say what would go, and change nothing")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (c *cli) printCollected(collected worker.Collected) {
	archive, remove := "Archived", "Removed"
	if collected.DryRun {
		archive, remove = "Would archive", "Would remove"
	}
	var removed []string
	for _, kind := range []struct {
		count int
		noun  string
	}{{collected.LocalRefs, "local ref"}, {collected.RemoteRefs, "remote ref"}, {collected.Iterations, "old result"}, {collected.Logs, "old log folder"}, {collected.Worktrees, "worktree"}} {
		if kind.count > 0 {
			removed = append(removed, ui.Count(kind.count, kind.noun))
		}
	}
	if collected.Beads > 0 {
		c.out.Printf("%s %s of %s.\n", archive, ui.Count(collected.Attempts, "attempt"), ui.Count(collected.Beads, "closed bead"))
	}
	if len(removed) > 0 {
		c.out.Printf("%s %s.\n", remove, strings.Join(removed, ", "))
	} else if collected.Beads == 0 {
		c.out.Printf("Nothing to collect.\n")
	}
}
