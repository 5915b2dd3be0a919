package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func ready(_ context.Context, r *request, in paging) (beadList, error) {
	items, err := r.Ready()
	if err != nil {
		return beadList{}, err
	}
	return r.listOf(items, in)
}

type listInput struct {
	Search string `json:"search,omitempty" jsonschema:"words that must all be in the bead"`
	State  string `json:"state,omitempty" jsonschema:"created (waiting), ready, in-progress, review, closed, blocked or declined"`
	Label  string `json:"label,omitempty"`
	Parent string `json:"parent,omitempty"`
	paging
}

func list(_ context.Context, r *request, in listInput) (beadList, error) {
	filter, err := r.Filter(app.Query{States: strings.Fields(in.State), Labels: []string{in.Label}, Parent: in.Parent})
	if err != nil {
		return beadList{}, err
	}
	items, err := r.View.Items()
	if err != nil {
		return beadList{}, err
	}
	items = r.View.Select(items, filter)
	if len(filter.States) == 0 {
		items = slices.DeleteFunc(items, func(item *queue.Item) bool { return item.State == queue.Closed })
	}
	if words := strings.Fields(in.Search); len(words) > 0 {
		if items, err = r.View.Search(items, words); err != nil {
			return beadList{}, err
		}
	}
	return r.listOf(items, in.paging)
}

type beadInput struct {
	ID string `json:"id" jsonschema:"a bead's ID, or a unique prefix or suffix of it"`
}

// shownEvents is how many of a bead's latest attempts show returns.
const shownEvents = 3

func show(_ context.Context, r *request, in beadInput) (bead.Fields, error) {
	detail, err := r.Detail(in.ID)
	if err != nil {
		return nil, err
	}
	var events []json.RawMessage
	if err := json.Unmarshal(detail[bead.KeyEvents], &events); err != nil || len(events) <= shownEvents {
		return detail, err
	}
	r.Warn(fmt.Sprintf("only the last %d of %d events are shown", shownEvents, len(events)))
	detail[bead.KeyEvents], err = json.Marshal(events[len(events)-shownEvents:])
	return detail, err
}

// projectStatus is [report.Status] with counts in place of the lists that other tools give. The
// cursor moves through its three lists together.
type projectStatus struct {
	Branch   string           `json:"branch"`
	NeedsYou []report.Need    `json:"needs_you"`
	Running  []report.Running `json:"running"`
	Ready    int              `json:"ready"`
	Waiting  int              `json:"waiting"`
	Recent   report.Recent    `json:"recent"`
	Next     string           `json:"next_cursor,omitempty"`
}

func status(ctx context.Context, r *request, in paging) (projectStatus, error) {
	s, err := report.StatusOf(ctx, r.Project.Exec(), time.Now().AddDate(0, 0, -1), r.Warn)
	if err != nil {
		return projectStatus{}, err
	}
	out := projectStatus{Branch: s.Branch, Ready: len(s.Ready), Waiting: len(s.Waiting), Recent: s.Recent}
	var moreNeeds, moreRunning, moreLanded string
	if out.NeedsYou, moreNeeds, err = pageOf(s.NeedsYou, in); err != nil {
		return projectStatus{}, err
	}
	// The paging is now known to be valid.
	out.Running, moreRunning, _ = pageOf(s.Running, in)
	out.Recent.Landed, moreLanded, _ = pageOf(s.Recent.Landed, in)
	out.Next = cmp.Or(moreNeeds, moreRunning, moreLanded)
	return out, nil
}
