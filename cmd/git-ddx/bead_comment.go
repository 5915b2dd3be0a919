package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
)

func newBeadCommentCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "comment BEAD [TEXT]",
		Short: "Add a comment to a bead",
		Args:  cobra.MatchAll(needsAtLeast("BEAD"), needsAtMost(2)),
	}
	file, asJSON := cmd.Flags().StringP("file", "F", "", "read the comment from `file`, or - for stdin"), jsonFlag(cmd)
	cmd.RunE = c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
		item, err := t.View.Find(args[0])
		if err != nil {
			return err
		}
		var text string
		switch {
		case (len(args) == 2) == (*file != ""):
			return app.Usagef("give the comment as TEXT or with --file")
		case *file != "":
			text, err = readInputText(*file)
		case args[1] == "-":
			text, err = readInputText("-")
		default:
			text = args[1]
		}
		if err != nil {
			return err
		}
		if err := t.Comment(ctx, item.ID, text); err != nil {
			return err
		}
		if *asJSON {
			return c.reportBead(t, item.ID, true)
		}
		c.notef("commented on %s", item.ID)
		return nil
	})
	return cmd
}
