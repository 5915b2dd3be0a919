package app

import (
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// quickLookup is how many beads can be searched for links to one in a few milliseconds. An index
// would be no quicker, because every file must be checked for edits made by hand.
const quickLookup = 2000

// Detail returns the bead that the user names, with its attempts, as 'bead show --json' prints it.
func (t Tracker) Detail(typed string) (bead.Fields, error) {
	item, err := t.View.Find(typed)
	if err != nil {
		return nil, err
	}
	return t.View.Detail(item, t.Attempts(item.ID))
}

// Attempts returns a bead's attempts, and warns of those that cannot be read.
func (t Tracker) Attempts(id bead.ID) []refs.Result {
	results, err := t.Project.Ledger.Results(id)
	if err != nil {
		t.Project.notifier.Warn(err.Error())
	}
	return results
}

// Links returns a bead's links, and reports whether they include those that point to it. In a
// large tracker those are looked up only for an epic, or if wantInward is set.
func (t Tracker) Links(item *queue.Item, wantInward bool) (links []queue.Link, hasInward bool, err error) {
	links, err = t.View.Links(item)
	if err != nil {
		return nil, false, err
	}
	if !wantInward && item.Type != bead.Epic && t.Project.Queue.Exceeds(quickLookup) {
		return links, false, nil
	}
	inward, err := t.View.LinksTo(item.ID)
	if err != nil {
		return nil, false, err
	}
	return append(links, inward...), true, nil
}
