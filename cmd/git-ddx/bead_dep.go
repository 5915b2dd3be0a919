package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

func newBeadDepCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{Use: "dep", Short: "Add, remove and draw dependencies"}
	cmd.AddCommand(newBeadDepAddCmd(c), newBeadDepRemoveCmd(c), newBeadDepTreeCmd(c))
	return cmd
}

func newBeadDepAddCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add BEAD DEPENDENCY...",
		Short: "Make a bead wait for others",
		Args:  needsAtLeast("BEAD", "DEPENDENCY"),
	}
	typed := cmd.Flags().StringP("type", "t", string(bead.Blocks), "blocks, parent-child, waits-for, or a link that holds nothing, such as related")
	asJSON := jsonFlag(cmd)
	cmd.RunE = c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
		item, err := t.View.Find(args[0])
		if err != nil {
			return err
		}
		relation, err := t.Link(ctx, item.ID, *typed, args[1:]...)
		if err != nil {
			return err
		}
		if !relation.Holds() {
			c.notef("a link of type '%s' holds nothing up", relation)
		}
		return c.reportBead(t, item.ID, *asJSON)
	})
	return cmd
}

func newBeadDepRemoveCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove BEAD DEPENDENCY",
		Aliases: []string{"rm"},
		Short:   "Stop a bead from depending on another",
		Args:    needs("BEAD", "DEPENDENCY"),
	}
	typed, asJSON := cmd.Flags().StringP("type", "t", "", "remove only the edge of this type"), jsonFlag(cmd)
	cmd.RunE = c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
		item, err := t.View.Find(args[0])
		if err != nil {
			return err
		}
		if err := t.Project.Queue.Unlink(ctx, item.ID, bead.ParseRelation(*typed), args[1]); err != nil {
			return err
		}
		return c.reportBead(t, item.ID, *asJSON)
	})
	return cmd
}
