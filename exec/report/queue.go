package report

import (
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Queued is an approved result in the merge queue.
type Queued struct {
	Entry
	// Position is 1 for the next to land.
	Position int          `json:"position"`
	Since    time.Time    `json:"since"`
	Holder   *life.Holder `json:"holder"`
}

// mergeQueue lists the results that wait for a branch's upstream, and then those that land in this clone alone.
func mergeQueue(p run.Project, branch string, running []Running) ([]Queued, error) {
	queued := []Queued{}
	if !slices.ContainsFunc(running, func(r Running) bool { return r.Holder != nil && r.Holder.Queued != nil }) {
		return queued, nil
	}
	upstream, err := p.Repo.Upstream(branch)
	if err != nil {
		return nil, err
	}
	for _, target := range slices.Compact([]*gitstore.Upstream{upstream, nil}) {
		q, err := p.Ledger.MergeQueue(branch, target)
		if err != nil {
			return nil, err
		}
		for i, held := range q.Entries {
			entry := Entry{BeadID: held.Bead}
			if at := slices.IndexFunc(running, func(r Running) bool { return r.BeadID == held.Bead }); at >= 0 {
				entry.Title = running[at].Title
			}
			queued = append(queued, Queued{entry, i + 1, held.Holder().Queued.Since, held.Holder()})
		}
	}
	return queued, nil
}
