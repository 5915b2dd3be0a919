package web

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/refs/queue"
)

const (
	cardsInColumn = 25
	rowsOnPage    = 100
	maxChoices    = 200
)

// board is the beads in a column for each state or, if the address names a state, in one list.
type board struct {
	Query   url.Values
	Filters []filter
	// Narrowed is set if any search or filter is in force, and Matches counts the beads that pass.
	Narrowed bool
	Matches  int
	Columns  []column
	List     []*queue.Item
	Pager    pager
}

// filter is a menu that sets one parameter.
type filter struct {
	Name, Any, Chosen string
	Choices           []choice
}

type choice struct{ Value, Text string }

// choose selects a choice, and adds it if the menu lacks it.
func (f *filter) choose(chosen choice) {
	f.Chosen = chosen.Value
	if !slices.ContainsFunc(f.Choices, func(c choice) bool { return c.Value == chosen.Value }) {
		f.Choices = append(f.Choices, chosen)
	}
}

type column struct {
	State queue.State
	Cards some[*queue.Item]
	// URL lists all of them.
	URL string
}

func boardPage(v *visit) (page, error) {
	t, err := v.site.project.Tracker()
	if err != nil {
		return page{}, err
	}
	all, err := t.View.Items()
	if err != nil {
		return page{}, err
	}
	maps.DeleteFunc(v.query, func(_ string, values []string) bool { return strings.TrimSpace(values[0]) == "" })
	items, err := narrow(t, all, v.query)
	if err != nil {
		return page{}, err
	}
	b := board{Query: v.query, Filters: filtersOf(all, v.query), Narrowed: len(v.query) > 0, Matches: len(items)}
	byState := map[queue.State][]*queue.Item{}
	for _, item := range items {
		byState[item.State] = append(byState[item.State], item)
	}
	slices.SortStableFunc(byState[queue.Closed], func(a, b *queue.Item) int { return closedAt(b).Compare(closedAt(a)) })
	for _, state := range []queue.State{queue.Created, queue.Ready, queue.InProgress, queue.Review, queue.Blocked, queue.Declined, queue.Closed} {
		if v.query.Has("state") {
			b.List = append(b.List, byState[state]...)
		} else if state != queue.Declined || len(byState[state]) > 0 {
			b.Columns = append(b.Columns, column{state, firstOf(byState[state], cardsInColumn), v.with("state", string(state))})
		}
	}
	start, end, pages := v.paginate(len(b.List), rowsOnPage)
	b.List, b.Pager = b.List[start:end], pages
	return page{template: "board", Title: "Board", Section: "Board", data: b}, nil
}

// closedAt is when a bead was closed or, if an import did not say, written.
func closedAt(item *queue.Item) time.Time {
	if item.Closing != nil && item.Closing.Time.After(item.ClosedAt) {
		return item.Closing.Time
	}
	return cmp.Or(item.ClosedAt, item.CreatedAt)
}

func narrow(t app.Tracker, items []*queue.Item, query url.Values) ([]*queue.Item, error) {
	filter, err := t.Filter(app.Query{
		States: query["state"], Types: query["type"], Priorities: query["priority"], Labels: query["label"],
		Parent: query.Get("parent"), Assignee: query.Get("assignee"),
	})
	if err != nil {
		return nil, err
	}
	items = t.View.Select(items, filter)
	if words := strings.Fields(query.Get("q")); len(words) > 0 {
		return t.View.Search(items, words)
	}
	return items, nil
}

// filtersOf offers the values that beads have. A filter with nothing to choose is left out.
func filtersOf(items []*queue.Item, query url.Values) (filters []filter) {
	labels, types, assignees := map[string]string{}, map[string]string{}, map[string]string{}
	for _, item := range items {
		types[string(item.Type)], assignees[item.Assignee] = string(item.Type), item.Assignee
		for _, label := range item.Labels {
			labels[label] = label
		}
	}
	add := func(name, anyText string, choices []choice) {
		f := filter{Name: name, Any: anyText, Choices: choices}
		if chosen := query.Get(name); chosen != "" {
			f.choose(choice{chosen, clip(40, chosen)})
		}
		if len(f.Choices) > 0 {
			filters = append(filters, f)
		}
	}
	var states []choice
	for _, state := range queue.States() {
		states = append(states, choice{string(state), stateName(state)})
	}
	add("state", "Any state", states)
	add("priority", "Any priority", priorities())
	add("type", "Any type", sortedChoices(types))
	add("label", "Any label", sortedChoices(labels))
	add("parent", "Any epic", epicsAmong(items))
	add("assignee", "Anybody", sortedChoices(assignees))
	return filters
}

func priorities() []choice {
	return []choice{{"0", "P0"}, {"1", "P1"}, {"2", "P2"}, {"3", "P3"}, {"4", "P4"}}
}

func sortedChoices(texts map[string]string) (choices []choice) {
	delete(texts, "")
	for _, value := range firstOf(slices.Sorted(maps.Keys(texts)), maxChoices).Shown {
		choices = append(choices, choice{value, clip(40, texts[value])})
	}
	return choices
}

// epicsAmong returns the open beads that have children.
func epicsAmong(items []*queue.Item) []choice {
	isParent, titles := map[string]bool{}, map[string]string{}
	for _, item := range items {
		isParent[string(item.Parent())] = true
	}
	for _, item := range items {
		if item.State != queue.Closed && isParent[string(item.ID)] {
			titles[string(item.ID)] = item.Title
		}
	}
	return sortedChoices(titles)
}

// attemptList is a page of the attempts that have ended, newest first.
type attemptList struct {
	Results []judged
	Pager   pager
}

func logPage(v *visit) (page, error) {
	results, err := report.Log(v.site.project.Exec(), "", time.Time{}, v.Warn)
	if err != nil {
		return page{}, err
	}
	t, err := v.site.project.Tracker()
	if err != nil {
		return page{}, err
	}
	start, end, pages := v.paginate(len(results), rowsOnPage)
	list := attemptList{Pager: pages}
	for i := start; i < end; i++ {
		list.Results = append(list.Results, judge(t.View, report.Attempt{Result: results[i]}, results[:i]))
	}
	return page{template: "attempts", Title: "Attempts", Section: "Attempts", data: list}, nil
}
