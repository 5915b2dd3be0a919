package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// changesBeads completes a command that changes the beads it is given, and then says where they stand.
func (a *app) changesBeads(cmd *cobra.Command, change func(context.Context, tracker, []bead.ID) error) *cobra.Command {
	asJSON := jsonFlag(cmd)
	cmd.Args = needsAtLeast("BEAD")
	cmd.RunE = a.tracked(func(ctx context.Context, t tracker, args []string) error {
		ids, err := t.resolve(args...)
		if err != nil {
			return err
		}
		if err := a.warnUnshared(change(ctx, t, ids)); err != nil {
			return err
		}
		return a.reportBeads(t, ids, *asJSON)
	})
	return cmd
}

func newBeadCloseCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "close BEAD...",
		Short: "Close beads by hand",
		Long:  "Close beads by hand, and release your claims on them. A commit with the line 'Closes: ID' does the same.",
	}
	reason := cmd.Flags().StringP("reason", "r", "", "why it is closed")
	return a.changesBeads(cmd, func(ctx context.Context, t tracker, ids []bead.ID) error {
		return t.queue.Close(ctx, *reason, ids...)
	})
}

func newBeadReopenCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reopen BEAD...",
		Short: "Open beads afresh",
		Long: `Open beads afresh, whatever closed, blocked or parked them. The loop starts again
from its lowest tier, and stops waiting for a result that is on another branch or
in another clone. Given the whole ID of a deleted bead, restore it.`,
		Args: needsAtLeast("BEAD"),
	}
	reason, asJSON := cmd.Flags().StringP("reason", "r", "", "what is still wrong; kept as a comment"), jsonFlag(cmd)
	cmd.RunE = a.tracked(func(ctx context.Context, t tracker, args []string) error {
		var ids []bead.ID
		for _, typed := range args {
			id := bead.ID(typed)
			if _, err := t.view.Load(id); err != nil { // a deleted bead loads, but is never found
				item, err := t.view.Find(typed)
				if err != nil {
					return err
				}
				id = item.ID
			}
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
		if err := a.warnUnshared(t.queue.Reopen(ctx, *reason, ids...)); err != nil {
			return err
		}
		return a.reportBeads(t, ids, *asJSON)
	})
	return cmd
}

func newBeadBlockCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "block BEAD... --reason TEXT", Short: "Set beads aside until they are unblocked"}
	reason := cmd.Flags().StringP("reason", "r", "", "what it waits for")
	return a.changesBeads(cmd, func(ctx context.Context, t tracker, ids []bead.ID) error {
		if strings.TrimSpace(*reason) == "" {
			return usageError{errors.New("missing --reason")}
		}
		return t.queue.Block(ctx, *reason, ids...)
	})
}

func newBeadUnblockCmd(a *app) *cobra.Command {
	return a.changesBeads(&cobra.Command{
		Use:   "unblock BEAD...",
		Short: "Lift a block set by hand or by the loop",
		Long: `Lift a block set by hand or by the loop. A bead that the loop parked or declined gets
a full count of attempts again, and keeps its tier, its findings and its last result.`,
	}, func(ctx context.Context, t tracker, ids []bead.ID) error { return t.queue.Unblock(ctx, ids...) })
}

func newBeadDeleteCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete BEAD...",
		Short: "Delete beads",
		Long: `Delete beads. Their files stay, marked as deleted, so that no merge or import brings
them back; 'git ddx bead reopen' does.`,
		Args: needsAtLeast("BEAD"),
	}
	reason := cmd.Flags().StringP("reason", "r", "", "why it is deleted")
	cmd.RunE = a.tracked(func(ctx context.Context, t tracker, args []string) error {
		ids, err := t.resolve(args...)
		if err != nil {
			return err
		}
		if err := a.warnUnshared(t.queue.Delete(ctx, *reason, ids...)); err != nil {
			return err
		}
		for _, id := range ids {
			a.notef("deleted %s", id)
		}
		return nil
	})
	return cmd
}

func newBeadCooldownCmd(a *app) *cobra.Command {
	clearCmd := &cobra.Command{
		Use:   "clear [BEAD...]",
		Short: "Let the loop try beads again at once; without a bead, all of them",
	}
	asJSON := jsonFlag(clearCmd)
	clearCmd.RunE = a.tracked(func(ctx context.Context, t tracker, args []string) error {
		ids, err := t.resolve(args...)
		if len(args) == 0 {
			var items []*queue.Item
			items, err = t.view.Unfinished()
			for _, item := range items {
				if item.CoolingDown() {
					ids = append(ids, item.ID)
				}
			}
		}
		if err != nil {
			return err
		}
		if len(ids) == 0 {
			a.notef("no bead is cooling down")
		}
		if err := a.warnUnshared(t.queue.ClearCooldown(ctx, ids...)); err != nil {
			return err
		}
		return a.reportBeads(t, ids, *asJSON)
	})
	cmd := &cobra.Command{Use: "cooldown", Short: "End the wait that follows a failed attempt"}
	cmd.AddCommand(clearCmd)
	return cmd
}
