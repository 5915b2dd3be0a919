package mcpserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/tidwall/sjson"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// withWarnings encodes a result, which is an object, with any warnings under the key "warnings".
func withWarnings[T any](result T, warnings []string) (json.RawMessage, error) {
	object, err := json.Marshal(result)
	if err != nil || len(warnings) == 0 {
		return object, err
	}
	return sjson.SetBytes(object, "warnings", warnings)
}

// paging asks for a part of a list.
type paging struct {
	Limit  int    `json:"limit,omitempty" jsonschema:"default 20, at most 100"`
	Cursor string `json:"cursor,omitempty" jsonschema:"the last result's next_cursor"`
}

const (
	defaultLimit = 20
	maxLimit     = 100
)

// pageOf returns a part of a list, and the cursor of the next part, or "" if there is none.
func pageOf[T any](all []T, p paging) (page []T, next string, err error) {
	start, err := strconv.Atoi(cmp.Or(p.Cursor, "0"))
	if err != nil || start < 0 {
		return nil, "", hint.With(fmt.Errorf("'%.40s' is not a cursor", p.Cursor), "pass the next_cursor of the last result, or none")
	}
	if p.Limit < 0 {
		return nil, "", fmt.Errorf("the limit must be from 1 to %d", maxLimit)
	}
	start = min(start, len(all))
	end := min(start+min(cmp.Or(p.Limit, defaultLimit), maxLimit), len(all))
	if end < len(all) {
		next = strconv.Itoa(end)
	}
	return all[start:end], next, nil
}

// summary is a bead as lists and changes report it, under the keys that the commands use.
type summary struct {
	ID        bead.ID       `json:"id"`
	Title     string        `json:"title"`
	State     queue.State   `json:"state"`
	Why       string        `json:"state_reason,omitempty"`
	Priority  bead.Priority `json:"priority"`
	Type      bead.Type     `json:"issue_type"`
	Labels    []string      `json:"labels,omitempty"`
	Parent    bead.ID       `json:"parent,omitempty"`
	BlockedBy []bead.ID     `json:"blocked_by,omitempty"`
}

func summarise(item *queue.Item) summary {
	return summary{item.ID, item.Title, item.State, item.Why, item.Priority, item.Type, item.Labels, item.Parent(), item.HeldBy}
}

// current returns a bead as a change has left it.
func (r *request) current(id bead.ID) (summary, error) {
	t, err := r.Project.Tracker()
	if err != nil {
		return summary{}, err
	}
	item, err := t.View.Item(id)
	if err != nil {
		return summary{}, err
	}
	return summarise(item), nil
}

type beadList struct {
	Beads []summary `json:"beads"`
	Total int       `json:"total"`
	Next  string    `json:"next_cursor,omitempty"`
}

// listOf returns a page of beads, and warns of the files that no list can show.
func (r *request) listOf(items []*queue.Item, p paging) (beadList, error) {
	page, next, err := pageOf(items, p)
	if err != nil {
		return beadList{}, err
	}
	list := beadList{Beads: make([]summary, len(page)), Total: len(items), Next: next}
	for i, item := range page {
		list.Beads[i] = summarise(item)
	}
	damaged, err := r.View.Damaged()
	if len(damaged) > 0 {
		r.Warn(fmt.Sprintf("damaged files are left out (%d), such as %v", len(damaged), damaged[0]))
	}
	return list, err
}
