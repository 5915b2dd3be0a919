package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
)

func newBeadExportCmd(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write every bead as one JSONL file that bd accepts",
		Long:  "Write every bead as one JSONL file that bd accepts, to stdout unless a file is named.\nImporting it gives the same beads again.",
		Args:  needsAtMost(1),
		RunE: c.tracked(func(_ context.Context, t app.Tracker, args []string) error {
			export, err := t.View.Export()
			if err != nil {
				return err
			}
			if len(args) == 0 || args[0] == "-" {
				c.out.JSONLines(export.File)
			} else if err := os.WriteFile(args[0], export.File, 0o666); err != nil {
				return err
			} else {
				c.notef("exported %s to %s", ui.Count(export.Beads, "bead"), args[0])
			}
			if ids := export.Replaced; len(ids) > 0 {
				c.notef("replaced a type, status or other value that bd refuses in %s, such as %s; 'ddx_original' keeps it", ui.Count(len(ids), "bead"), ids[0])
			}
			if ids := export.Orphans; len(ids) > 0 {
				c.Warn(fmt.Sprintf("bd may refuse the file: the parent named by a dotted ID is missing for %s, such as %s", ui.Count(len(ids), "bead"), ids[0]))
			}
			return nil
		}),
	}
}
