package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

func newBeadDepCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "dep", Short: "Add, remove and draw dependencies"}
	cmd.AddCommand(newBeadDepAddCmd(a), newBeadDepRemoveCmd(a), newBeadDepTreeCmd(a))
	return cmd
}

func newBeadDepAddCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add BEAD DEPENDENCY...",
		Short: "Make a bead wait for others",
		Args:  needsAtLeast("BEAD", "DEPENDENCY"),
	}
	typed := cmd.Flags().StringP("type", "t", string(bead.Blocks), "blocks, parent-child, waits-for, or a link that holds nothing, such as related")
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.tracked(func(ctx context.Context, t tracker, args []string) error {
		item, err := t.view.Find(args[0])
		if err != nil {
			return err
		}
		on, err := t.resolve(args[1:]...)
		if err != nil {
			return err
		}
		relation := bead.ParseRelation(*typed)
		if relation == "" {
			return usagef("--type is empty")
		}
		if err := t.queue.Link(ctx, item.ID, relation, on...); err != nil {
			return err
		}
		if !relation.Holds() {
			a.notef("a link of type '%s' holds nothing up", relation)
		}
		return a.reportBead(t, item.ID, *asJSON)
	})
	return cmd
}

func newBeadDepRemoveCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove BEAD DEPENDENCY",
		Aliases: []string{"rm"},
		Short:   "Stop a bead from depending on another",
		Args:    needs("BEAD", "DEPENDENCY"),
	}
	typed, asJSON := cmd.Flags().StringP("type", "t", "", "remove only the edge of this type"), jsonFlag(cmd)
	cmd.RunE = a.tracked(func(ctx context.Context, t tracker, args []string) error {
		item, err := t.view.Find(args[0])
		if err != nil {
			return err
		}
		if err := t.queue.Unlink(ctx, item.ID, bead.ParseRelation(*typed), args[1]); err != nil {
			return err
		}
		return a.reportBead(t, item.ID, *asJSON)
	})
	return cmd
}
