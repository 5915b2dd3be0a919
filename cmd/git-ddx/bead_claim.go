package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
)

func offlineClaimFlag(c *cli, cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.settings.Offline, "offline", false, "do not ask the remote; another clone may then claim the bead too")
}

func newBeadClaimCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "claim BEAD",
		Short: "Reserve a bead for yourself, for three days",
		Long: `Reserve a bead for yourself, for three days. With a remote, the claim counts once the
remote has accepted it. A bead that is held cannot be claimed again, even under the same name.`,
		Args: needs("BEAD"),
	}
	offlineClaimFlag(c, cmd)
	asJSON := jsonFlag(cmd)
	cmd.RunE = c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
		item, err := t.View.Find(args[0])
		if err != nil {
			return err
		}
		if err := t.Claim(ctx, item.ID); err != nil {
			return err
		}
		return c.reportBead(t, item.ID, *asJSON)
	})
	return cmd
}

func newBeadUnclaimCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unclaim BEAD",
		Short: "Release a bead",
		Long:  "Release a bead. One that was imported or marked as in_progress becomes open again.",
		Args:  needs("BEAD"),
	}
	force := cmd.Flags().BoolP("force", "f", false, "release somebody else's claim, or a worker's, whose attempt then cannot land")
	cmd.Flags().BoolVar(&c.settings.Offline, "offline", false, "do not tell the remote until the next sync")
	asJSON := jsonFlag(cmd)
	cmd.RunE = c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
		item, err := t.View.Find(args[0])
		if err != nil {
			return err
		}
		if err := t.Unclaim(ctx, item.ID, *force); err != nil {
			return err
		}
		return c.reportBead(t, item.ID, *asJSON)
	})
	return cmd
}
