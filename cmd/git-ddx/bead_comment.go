package main

import (
	"context"

	"github.com/spf13/cobra"
)

func newBeadCommentCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "comment BEAD [TEXT]",
		Short: "Add a comment to a bead",
		Args:  cobra.MatchAll(needsAtLeast("BEAD"), needsAtMost(2)),
	}
	file, asJSON := cmd.Flags().StringP("file", "F", "", "read the comment from `file`, or - for stdin"), jsonFlag(cmd)
	cmd.RunE = a.tracked(func(ctx context.Context, t tracker, args []string) error {
		item, err := t.view.Find(args[0])
		if err != nil {
			return err
		}
		var text string
		switch {
		case (len(args) == 2) == (*file != ""):
			return usagef("give the comment as TEXT or with --file")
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
		if err := t.queue.Comment(ctx, item.ID, text); err != nil {
			return err
		}
		if *asJSON {
			return a.reportBead(t, item.ID, true)
		}
		a.notef("commented on %s", item.ID)
		return nil
	})
	return cmd
}
