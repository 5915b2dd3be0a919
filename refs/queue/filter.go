package queue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// ParseState reads a state in any letter case, with a hyphen or an underscore.
func ParseState(text string) (State, error) {
	state := State(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "_", "-"))
	if !slices.Contains(States(), state) {
		return "", fmt.Errorf("state '%s' is not one of created, ready, in-progress, review, closed, blocked or declined", text)
	}
	return state, nil
}

// Filter chooses beads. A bead must have every one of the labels, and one of each other list that
// is not empty.
type Filter struct {
	States     []State
	Statuses   []bead.Status
	Types      []bead.Type
	Priorities []bead.Priority
	Labels     []string
	Parent     bead.ID
	// Assignee also matches the name of the person who holds the claim.
	Assignee string
}

func allows[T comparable](list []T, value T) bool {
	return len(list) == 0 || slices.Contains(list, value)
}

// Select returns the items that pass a filter.
func (v *View) Select(items []*Item, f Filter) []*Item {
	return slices.DeleteFunc(slices.Clone(items), func(item *Item) bool {
		switch {
		case !allows(f.States, item.State), !allows(f.Types, item.Type), !allows(f.Priorities, item.Priority),
			len(f.Statuses) > 0 && !slices.Contains(f.Statuses, v.status(item.Head)),
			slices.ContainsFunc(f.Labels, func(label string) bool { return !slices.Contains(item.Labels, label) }),
			f.Parent != "" && !slices.Contains(targets(item.Head, isParent), f.Parent):
			return true
		}
		return f.Assignee != "" && !strings.EqualFold(f.Assignee, item.Assignee) &&
			(!item.Claim.Live() || !strings.EqualFold(f.Assignee, item.Claim.Holder().Name))
	})
}

// Stuck reports whether a bead waits for other beads or for a person to unblock it.
func (item *Item) Stuck() bool {
	return len(item.HeldBy) > 0 || item.State == Blocked || item.State == Declined
}
