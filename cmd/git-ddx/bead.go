package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
)

func newBeadCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "bead",
		GroupID: groupWork,
		Short:   "Write down, find and change beads",
		Long: `Write down, find and change beads.

These commands read and write .ddx/beads in the working tree, and commit nothing.
A comment, block, unblock or acceptance of a bead that the remote has is pushed instead.
A unique prefix or suffix of an ID is enough to name a bead.`,
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Write:", []*cobra.Command{newBeadCreateCmd(c), newBeadUpdateCmd(c), newBeadEditCmd(c), newBeadCommentCmd(c), newBeadAttachCmd(c), newBeadDepCmd(c)}},
		{"Read:", []*cobra.Command{newBeadShowCmd(c), newBeadListCmd(c), newBeadReadyCmd(c), newBeadBlockedCmd(c), newBeadSearchCmd(c), newBeadStatusCmd(c)}},
		{"Change state:", []*cobra.Command{
			newBeadClaimCmd(c), newBeadUnclaimCmd(c), newBeadCloseCmd(c), newBeadReopenCmd(c),
			newBeadBlockCmd(c), newBeadUnblockCmd(c), newBeadAcceptCmd(c), newBeadCooldownCmd(c), newBeadDeleteCmd(c),
		}},
		{"Move between trackers:", []*cobra.Command{newBeadImportCmd(c), newBeadExportCmd(c)}},
	} {
		cmd.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, sub := range group.commands {
			sub.GroupID = group.title
			cmd.AddCommand(sub)
		}
	}
	return cmd
}

// tracked makes a command's RunE from a function of the open tracker.
func (c *cli) tracked(run func(ctx context.Context, t app.Tracker, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		delayFirstCollection()
		p, err := c.project(cmd.Context())
		if err != nil {
			return err
		}
		t, err := p.Tracker()
		if err != nil {
			return err
		}
		return run(cmd.Context(), t, args)
	}
}

// delayFirstCollection lets the heap reach 32 MB, and not 4, before garbage is first collected. A
// list of 10,000 beads then ends without collecting any, which saves a sixth of its time.
func delayFirstCollection() {
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

// needsAtLeast accepts the named arguments and any more, and names the first one that is missing.
func needsAtLeast(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("missing %s", names[len(args)])
		}
		return nil
	}
}

// needsAtMost accepts up to n arguments.
func needsAtMost(n int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > n {
			return fmt.Errorf("unexpected argument '%s'", args[n])
		}
		return nil
	}
}
