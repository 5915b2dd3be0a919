package app

import (
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Query narrows a list of beads, as the user typed it. The zero value keeps every bead.
type Query struct {
	// A bead must match one word of each of these.
	States, Statuses, Types, Priorities []string
	// A bead must have all of these.
	Labels           []string
	Parent, Assignee string
}

// Filter checks a query, and returns it as [queue.View.Select] takes it.
func (t Tracker) Filter(q Query) (queue.Filter, error) {
	filter := queue.Filter{Labels: bead.CleanLabels(q.Labels), Assignee: q.Assignee}
	for _, text := range q.States {
		state, err := queue.ParseState(text)
		if err != nil {
			return filter, UsageError{err}
		}
		filter.States = append(filter.States, state)
	}
	for _, text := range q.Priorities {
		priority, err := bead.ParsePriority(text)
		if err != nil {
			return filter, UsageError{err}
		}
		filter.Priorities = append(filter.Priorities, priority)
	}
	for _, text := range q.Statuses {
		filter.Statuses = append(filter.Statuses, bead.ParseStatus(text))
	}
	for _, text := range q.Types {
		filter.Types = append(filter.Types, bead.Type(strings.ToLower(strings.TrimSpace(text))))
	}
	var err error
	filter.Parent, err = t.ResolveOptional(q.Parent)
	return filter, err
}

// Ready returns the beads that nothing holds, most urgent first.
func (t Tracker) Ready() ([]*queue.Item, error) {
	return t.unfinished(func(item *queue.Item) bool { return item.State == queue.Ready })
}

// Blocked returns the beads that are held up.
func (t Tracker) Blocked() ([]*queue.Item, error) { return t.unfinished((*queue.Item).Stuck) }

// CoolingDown returns the beads that wait after a failed attempt.
func (t Tracker) CoolingDown() ([]bead.ID, error) {
	items, err := t.unfinished((*queue.Item).CoolingDown)
	var ids []bead.ID
	for _, item := range items {
		ids = append(ids, item.ID)
	}
	return ids, err
}

func (t Tracker) unfinished(keep func(*queue.Item) bool) ([]*queue.Item, error) {
	items, err := t.View.Unfinished()
	return slices.DeleteFunc(items, func(item *queue.Item) bool { return !keep(item) }), err
}

// Search returns the beads whose text or comments contain every word.
func (t Tracker) Search(words []string) ([]*queue.Item, error) {
	items, err := t.View.Items()
	if err != nil {
		return nil, err
	}
	return t.View.Search(items, words)
}
