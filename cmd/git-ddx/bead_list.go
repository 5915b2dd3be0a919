package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// listFlags are the filters that every list of beads takes.
type listFlags struct {
	states, statuses, types, priorities, labels []string
	parent, assignee                            string
	limit                                       uint
}

func (f *listFlags) filter(t tracker) (queue.Filter, error) {
	filter := queue.Filter{Labels: bead.CleanLabels(f.labels), Assignee: f.assignee}
	for _, text := range f.states {
		state, err := queue.ParseState(text)
		if err != nil {
			return filter, usageError{err}
		}
		filter.States = append(filter.States, state)
	}
	for _, text := range f.priorities {
		priority, err := bead.ParsePriority(text)
		if err != nil {
			return filter, usageError{err}
		}
		filter.Priorities = append(filter.Priorities, priority)
	}
	for _, text := range f.statuses {
		filter.Statuses = append(filter.Statuses, bead.ParseStatus(text))
	}
	for _, text := range f.types {
		filter.Types = append(filter.Types, bead.Type(strings.ToLower(strings.TrimSpace(text))))
	}
	var err error
	filter.Parent, err = t.resolveOptional(f.parent)
	return filter, err
}

// listsBeads completes a command that prints the beads which find returns, filtered. If there are
// none it says so in the words given.
func (a *app) listsBeads(cmd *cobra.Command, none string, find func(*queue.View, []string) ([]*queue.Item, error)) *cobra.Command {
	var f listFlags
	flags := cmd.Flags()
	flags.StringSliceVar(&f.states, "state", nil, "only beads in one of these `states`")
	flags.StringSliceVarP(&f.statuses, "status", "s", nil, "only beads with one of these stored `statuses`, such as open")
	flags.StringSliceVarP(&f.labels, "label", "l", nil, "only beads with all of these `labels`")
	flags.StringSliceVarP(&f.types, "type", "t", nil, "only beads of one of these `types`")
	flags.StringSliceVarP(&f.priorities, "priority", "p", nil, "only beads of one of these `priorities`")
	flags.StringVar(&f.parent, "parent", "", "only the children of this `bead`")
	flags.StringVarP(&f.assignee, "assignee", "a", "", "only beads assigned to, or held by, this `person`")
	flags.UintVarP(&f.limit, "limit", "n", 0, "print at most `n` beads (default all)")
	asJSON := jsonFlag(cmd)
	cmd.Annotations = paged()
	cmd.RunE = a.tracked(func(_ context.Context, t tracker, args []string) error {
		filter, err := f.filter(t)
		if err != nil {
			return err
		}
		found, err := find(t.view, args)
		if err != nil {
			return err
		}
		items := t.view.Select(found, filter)
		if !*asJSON {
			items = closedLast(items)
		}
		if f.limit > 0 {
			items = items[:min(uint(len(items)), f.limit)]
		}
		if err := a.printBeads(t.view, items, *asJSON); err != nil {
			return err
		}
		switch {
		case *asJSON || len(items) > 0:
		case len(found) > 0:
			a.notef("the filters leave none of %s", ui.Count(len(found), "bead"))
		default:
			a.notef("%s", a.spell(none))
			a.hintImport(t.repo)
		}
		return a.warnFaults(t.view)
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

func newBeadListCmd(a *app) *cobra.Command {
	return a.listsBeads(&cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List every bead", Args: needs(),
		Example: "  git ddx bead list --state ready,in-progress --label cli",
	}, `no beads yet; write one down with 'git ddx bead create TITLE'`,
		func(v *queue.View, _ []string) ([]*queue.Item, error) { return v.Items() })
}

func newBeadReadyCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "ready", Short: "List the beads that nothing holds, most urgent first", Args: needs()}
	execution := cmd.Flags().Bool("execution", false, "only what the loop would take now: no epics, parents of open beads or cooldowns")
	return a.listsBeads(cmd, "no bead is ready; 'git ddx bead status' shows why", func(v *queue.View, _ []string) ([]*queue.Item, error) {
		if *execution {
			return v.Workable()
		}
		items, err := v.Unfinished()
		return slices.DeleteFunc(items, func(item *queue.Item) bool { return item.State != queue.Ready }), err
	})
}

func newBeadBlockedCmd(a *app) *cobra.Command {
	return a.listsBeads(&cobra.Command{
		Use: "blocked", Short: "List the beads that are held up, and by what", Args: needs(),
	}, "no bead is held up", func(v *queue.View, _ []string) ([]*queue.Item, error) {
		items, err := v.Unfinished()
		return slices.DeleteFunc(items, func(item *queue.Item) bool { return !item.Stuck() }), err
	})
}

func newBeadSearchCmd(a *app) *cobra.Command {
	return a.listsBeads(&cobra.Command{
		Use: "search WORD...", Short: "List the beads whose text or comments contain every word", Args: needsAtLeast("WORD"),
	}, "no bead matches", func(v *queue.View, words []string) ([]*queue.Item, error) {
		items, err := v.Items()
		if err != nil {
			return nil, err
		}
		return v.Search(items, words)
	})
}
