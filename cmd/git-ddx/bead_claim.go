package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

func offlineClaimFlag(a *app, cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.offline, "offline", false, "do not ask the remote; another clone may then claim the bead too")
}

func newBeadClaimCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "claim BEAD",
		Short: "Reserve a bead for yourself, for three days",
		Long: `Reserve a bead for yourself, for three days. With a remote, the claim counts once the
remote has accepted it. A bead that is held cannot be claimed again, even under the same name.`,
		Args: needs("BEAD"),
	}
	offlineClaimFlag(a, cmd)
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.tracked(func(ctx context.Context, t tracker, args []string) error {
		item, err := t.view.Find(args[0])
		if err != nil {
			return err
		}
		if err := a.claimBead(ctx, t, item.ID); err != nil {
			return err
		}
		return a.reportBead(t, item.ID, *asJSON)
	})
	return cmd
}

func (a *app) claimBead(ctx context.Context, t tracker, id bead.ID) error {
	claim, err := t.queue.Claim(ctx, id)
	if err == nil && claim.Holder.Offline {
		a.warn("'" + t.ledger.Remote() + "' does not know of this claim, so another clone may take the bead too")
		a.hintf("run 'git ddx sync' when you are back online")
	}
	return err
}

func newBeadUnclaimCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unclaim BEAD",
		Short: "Release a bead",
		Long:  "Release a bead. One that was imported or marked as in_progress becomes open again.",
		Args:  needs("BEAD"),
	}
	force := cmd.Flags().BoolP("force", "f", false, "release somebody else's claim, or a worker's, whose attempt then cannot land")
	cmd.Flags().BoolVar(&a.offline, "offline", false, "do not tell the remote until the next sync")
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.tracked(func(ctx context.Context, t tracker, args []string) error {
		item, err := t.view.Find(args[0])
		if err != nil {
			return err
		}
		if err := a.warnUnshared(t.queue.Unclaim(ctx, item.ID, *force)); err != nil {
			return err
		}
		return a.reportBead(t, item.ID, *asJSON)
	})
	return cmd
}
