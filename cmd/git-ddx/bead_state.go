package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// changesBeads completes a command that changes the beads it is given, and then says where they stand.
func (c *cli) changesBeads(cmd *cobra.Command, change func(context.Context, app.Tracker, []bead.ID) error) *cobra.Command {
	asJSON := jsonFlag(cmd)
	cmd.Args = needsAtLeast("BEAD")
	cmd.RunE = c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
		ids, err := t.Resolve(args...)
		if err != nil {
			return err
		}
		if err := change(ctx, t, ids); err != nil {
			return err
		}
		return c.reportBeads(t, ids, *asJSON)
	})
	return cmd
}

func newBeadCloseCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "close BEAD...",
		Short: "Close beads by hand",
		Long:  "Close beads by hand, and release your claims on them. A commit with the line 'Closes: ID' does the same.",
	}
	reason := cmd.Flags().StringP("reason", "r", "", "why it is closed")
	return c.changesBeads(cmd, func(ctx context.Context, t app.Tracker, ids []bead.ID) error {
		return t.Close(ctx, *reason, ids...)
	})
}

func newBeadReopenCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reopen BEAD...",
		Short: "Open beads afresh",
		Long: `Open beads afresh, whatever closed, blocked or parked them. The loop starts again
from its lowest tier, and stops waiting for a result that is on another branch or
in another clone. Given the whole ID of a deleted bead, restore it.`,
		Args: needsAtLeast("BEAD"),
	}
	reason, asJSON := cmd.Flags().StringP("reason", "r", "", "what is still wrong; kept as a comment"), jsonFlag(cmd)
	cmd.RunE = c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
		ids, err := t.ResolveWithDeleted(args...)
		if err != nil {
			return err
		}
		if err := t.Reopen(ctx, *reason, ids...); err != nil {
			return err
		}
		return c.reportBeads(t, ids, *asJSON)
	})
	return cmd
}

func newBeadBlockCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{Use: "block BEAD... --reason TEXT", Short: "Set beads aside until they are unblocked"}
	reason := cmd.Flags().StringP("reason", "r", "", "what it waits for")
	return c.changesBeads(cmd, func(ctx context.Context, t app.Tracker, ids []bead.ID) error {
		return t.Block(ctx, *reason, ids...)
	})
}

func newBeadUnblockCmd(c *cli) *cobra.Command {
	return c.changesBeads(&cobra.Command{
		Use:   "unblock BEAD...",
		Short: "Lift a block set by hand or by the loop",
		Long: `Lift a block set by hand or by the loop. A bead that the loop parked or declined gets
a full count of attempts again, and keeps its tier, its findings and its last result.`,
	}, func(ctx context.Context, t app.Tracker, ids []bead.ID) error { return t.Unblock(ctx, ids...) })
}

func newBeadAcceptCmd(c *cli) *cobra.Command {
	return c.changesBeads(&cobra.Command{
		Use:   "accept BEAD...",
		Short: "Let the loop work beads that agents have proposed",
		Long:  "Let the loop work beads that agents have proposed. To turn one down, run 'git ddx bead delete'.",
	}, func(ctx context.Context, t app.Tracker, ids []bead.ID) error { return t.Accept(ctx, ids...) })
}

func newBeadDeleteCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete BEAD...",
		Short: "Delete beads",
		Long: `Delete beads. Their files stay, marked as deleted, so that no merge or import brings
them back; 'git ddx bead reopen' does.`,
		Args: needsAtLeast("BEAD"),
	}
	reason := cmd.Flags().StringP("reason", "r", "", "why it is deleted")
	cmd.RunE = c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
		ids, err := t.Resolve(args...)
		if err != nil {
			return err
		}
		if err := t.Delete(ctx, *reason, ids...); err != nil {
			return err
		}
		for _, id := range ids {
			c.notef("deleted %s", id)
		}
		return nil
	})
	return cmd
}

func newBeadCooldownCmd(c *cli) *cobra.Command {
	clearCmd := &cobra.Command{
		Use:   "clear [BEAD...]",
		Short: "Let the loop try beads again at once; without a bead, all of them",
	}
	asJSON := jsonFlag(clearCmd)
	clearCmd.RunE = c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
		ids, err := t.Resolve(args...)
		if len(args) == 0 {
			ids, err = t.CoolingDown()
		}
		if err != nil {
			return err
		}
		if len(ids) == 0 {
			c.notef("no bead is cooling down")
		}
		if err := t.ClearCooldown(ctx, ids...); err != nil {
			return err
		}
		return c.reportBeads(t, ids, *asJSON)
	})
	cmd := &cobra.Command{Use: "cooldown", Short: "End the wait that follows a failed attempt"}
	cmd.AddCommand(clearCmd)
	return cmd
}
