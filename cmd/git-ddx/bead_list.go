package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// listsBeads completes a command that prints the beads which find returns, filtered. If there are
// none it says so in the words given.
func (c *cli) listsBeads(cmd *cobra.Command, none string, find func(app.Tracker, []string) ([]*queue.Item, error)) *cobra.Command {
	var query app.Query
	flags := cmd.Flags()
	flags.StringSliceVar(&query.States, "state", nil, "only beads in one of these `states`")
	flags.StringSliceVarP(&query.Statuses, "status", "s", nil, "only beads with one of these stored `statuses`, such as open")
	flags.StringSliceVarP(&query.Labels, "label", "l", nil, "only beads with all of these `labels`")
	flags.StringSliceVarP(&query.Types, "type", "t", nil, "only beads of one of these `types`")
	flags.StringSliceVarP(&query.Priorities, "priority", "p", nil, "only beads of one of these `priorities`")
	flags.StringVar(&query.Parent, "parent", "", "only the children of this `bead`")
	flags.StringVarP(&query.Assignee, "assignee", "a", "", "only beads assigned to, or held by, this `person`")
	limit := flags.UintP("limit", "n", 0, "print at most `n` beads (default all)")
	asJSON := jsonFlag(cmd)
	cmd.Annotations = paged()
	cmd.RunE = c.tracked(func(_ context.Context, t app.Tracker, args []string) error {
		filter, err := t.Filter(query)
		if err != nil {
			return err
		}
		found, err := find(t, args)
		if err != nil {
			return err
		}
		items := t.View.Select(found, filter)
		if !*asJSON {
			items = closedLast(items)
		}
		if *limit > 0 {
			items = items[:min(uint(len(items)), *limit)]
		}
		if err := c.printBeads(t.View, items, *asJSON); err != nil {
			return err
		}
		switch {
		case *asJSON || len(items) > 0:
		case len(found) > 0:
			c.notef("the filters leave none of %s", ui.Count(len(found), "bead"))
		default:
			c.notef("%s", c.spell(none))
			c.hintImport(t.Project.Repo)
		}
		return c.warnFaults(t.View)
	})
	return cmd
}

func closedLast(items []*queue.Item) []*queue.Item {
	var unfinished, closed []*queue.Item
	for _, item := range items {
		if item.State == queue.Closed {
			closed = append(closed, item)
		} else {
			unfinished = append(unfinished, item)
		}
	}
	return append(unfinished, closed...)
}

func newBeadListCmd(c *cli) *cobra.Command {
	return c.listsBeads(&cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List every bead", Args: needs(),
		Example: "  git ddx bead list --state ready,in-progress --label cli",
	}, `no beads yet; write one down with 'git ddx bead create TITLE'`,
		func(t app.Tracker, _ []string) ([]*queue.Item, error) { return t.View.Items() })
}

func newBeadReadyCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{Use: "ready", Short: "List the beads that nothing holds, most urgent first", Args: needs()}
	execution := cmd.Flags().Bool("execution", false, "exactly what 'work' would take now: no epics, parents of open beads, cooldowns or others' beads")
	return c.listsBeads(cmd, "no bead is ready; 'git ddx bead status' shows why", func(t app.Tracker, _ []string) ([]*queue.Item, error) {
		if *execution {
			return t.View.Workable()
		}
		return t.Ready()
	})
}

func newBeadBlockedCmd(c *cli) *cobra.Command {
	return c.listsBeads(&cobra.Command{
		Use: "blocked", Short: "List the beads that are held up, and by what", Args: needs(),
	}, "no bead is held up", func(t app.Tracker, _ []string) ([]*queue.Item, error) {
		return t.Blocked()
	})
}

func newBeadSearchCmd(c *cli) *cobra.Command {
	return c.listsBeads(&cobra.Command{
		Use: "search WORD...", Short: "List the beads whose text or comments contain every word", Args: needsAtLeast("WORD"),
	}, "no bead matches", func(t app.Tracker, words []string) ([]*queue.Item, error) {
		return t.Search(words)
	})
}
