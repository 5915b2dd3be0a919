package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func newBeadCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "bead",
		GroupID: groupWork,
		Short:   "Write down, find and change beads",
		Long: `Write down, find and change beads.

These commands read and write .ddx/beads in the working tree, and commit nothing.
A unique prefix or suffix of an ID is enough to name a bead.`,
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Write:", []*cobra.Command{newBeadCreateCmd(a), newBeadUpdateCmd(a), newBeadEditCmd(a), newBeadCommentCmd(a), newBeadDepCmd(a)}},
		{"Read:", []*cobra.Command{newBeadShowCmd(a), newBeadListCmd(a), newBeadReadyCmd(a), newBeadBlockedCmd(a), newBeadSearchCmd(a), newBeadStatusCmd(a)}},
		{"Change state:", []*cobra.Command{
			newBeadClaimCmd(a), newBeadUnclaimCmd(a), newBeadCloseCmd(a), newBeadReopenCmd(a),
			newBeadBlockCmd(a), newBeadUnblockCmd(a), newBeadCooldownCmd(a), newBeadDeleteCmd(a),
		}},
		{"Move between trackers:", []*cobra.Command{newBeadImportCmd(a), newBeadExportCmd(a)}},
	} {
		cmd.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, sub := range group.commands {
			sub.GroupID = group.title
			cmd.AddCommand(sub)
		}
	}
	return cmd
}

// tracker is a project with its queue as the working tree had it when the command began.
type tracker struct {
	project
	view *queue.View
}

// tracked makes a command's RunE from a function of the open tracker.
func (a *app) tracked(run func(ctx context.Context, t tracker, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		delayFirstCollection()
		p, err := a.project(cmd.Context())
		if err != nil {
			return err
		}
		view, err := p.queue.View()
		if err != nil {
			return err
		}
		return run(cmd.Context(), tracker{p, view}, args)
	}
}

// delayFirstCollection lets the heap reach 32 MB, and not 4, before garbage is first collected. A
// list of 10,000 beads then ends without collecting any, which saves a sixth of its time.
func delayFirstCollection() {
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// resolve returns the beads that the user means, each once.
func (t tracker) resolve(typed ...string) ([]bead.ID, error) {
	var ids []bead.ID
	for _, word := range typed {
		item, err := t.view.Find(word)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, item.ID) {
			ids = append(ids, item.ID)
		}
	}
	return ids, nil
}

// warnUnshared turns a claim that the remote has yet to hear of into a warning.
func (a *app) warnUnshared(err error) error {
	if errors.Is(err, refs.ErrUnshared) {
		a.warn("the change to the claim is " + err.Error())
		return nil
	}
	return err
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
