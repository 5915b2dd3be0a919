package queue

import (
	"context"
	"errors"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// Create adds beads to the working tree, all or none. Their IDs and dependencies must be whole.
// It refuses dependencies that would deadlock.
func (q *Queue) Create(ctx context.Context, drafts ...bead.Draft) error {
	return q.create(ctx, drafts, nil)
}

// CheckCreate returns the error that [Queue.Create] would, and creates nothing.
func (q *Queue) CheckCreate(ctx context.Context, drafts ...bead.Draft) error {
	if err := q.create(ctx, drafts, errDryRun); !errors.Is(err, errDryRun) {
		return err
	}
	return nil
}

// create writes the drafts if they are sound and outcome is nil.
func (q *Queue) create(ctx context.Context, drafts []bead.Draft, outcome error) error {
	return q.dir.Edit(ctx, func(batch *bead.Batch) error {
		now := time.Now()
		checker := newEdgeChecker(batch)
		for i, draft := range drafts {
			// Beads of one priority are worked oldest first, which here is the order given.
			if err := batch.Create(draft.Row(q.author(), now.Add(time.Duration(i)*time.Microsecond))); err != nil {
				return err
			}
			checker.titles[draft.ID] = draft.Title
		}
		for _, draft := range drafts {
			if err := checker.check(draft.ID, checker.head(draft.ID).Edges); err != nil {
				return err
			}
		}
		return outcome
	})
}

// author is empty if git has no identity: a bead can be written down before git knows by whom.
func (q *Queue) author() string {
	who, _ := q.repo.Identity()
	return who.Name
}
