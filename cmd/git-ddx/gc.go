package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec"
)

func newGCCmd(a *app) *cobra.Command {
	var dryRun, asJSON bool
	cmd := &cobra.Command{
		Use:     "gc",
		GroupID: groupProject,
		Short:   "Fold closed beads' records into the archive",
		Long: `Fold the claims and attempts of closed beads into refs/ddx/archive, here and on the
remote, and trim the pool to one worktree. The archive keeps each attempt's result.
Its logs and any result that did not land stay in this clone for 'retention' (30d).
Nothing of an open bead's is touched. 'git ddx work' does this when refs pile up.`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := a.execProject(cmd.Context())
			if err != nil {
				return err
			}
			collected, err := exec.GC(cmd.Context(), p, dryRun, a.notices())
			if err != nil {
				return err
			}
			if asJSON {
				return a.out.JSON(collected)
			}
			a.printCollected(collected)
			return nil
		},
	}
	cmd.Flags().BoolVarP(&dryRun, "dry-run", "n", false, "say what would go, and change nothing")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func (a *app) printCollected(c exec.Collected) {
	archive, remove := "Archived", "Removed"
	if c.DryRun {
		archive, remove = "Would archive", "Would remove"
	}
	var removed []string
	for _, kind := range []struct {
		count int
		noun  string
	}{{c.LocalRefs, "local ref"}, {c.RemoteRefs, "remote ref"}, {c.Iterations, "old result"}, {c.Logs, "old log folder"}, {c.Worktrees, "worktree"}} {
		if kind.count > 0 {
			removed = append(removed, ui.Count(kind.count, kind.noun))
		}
	}
	if c.Beads > 0 {
		a.out.Printf("%s %s of %s.\n", archive, ui.Count(c.Attempts, "attempt"), ui.Count(c.Beads, "closed bead"))
	}
	if len(removed) > 0 {
		a.out.Printf("%s %s.\n", remove, strings.Join(removed, ", "))
	} else if c.Beads == 0 {
		a.out.Printf("Nothing to collect.\n")
	}
}
