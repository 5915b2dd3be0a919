package queue

import (
	"context"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// Create adds beads to the working tree, all or none. Their IDs and dependencies must be whole.
func (q *Queue) Create(ctx context.Context, drafts ...bead.Draft) error {
	who, _ := q.repo.Identity() // a bead can be written down before git knows by whom
	return q.dir.Edit(ctx, func(batch *bead.Batch) error {
		now := time.Now()
		for i, draft := range drafts {
			// Beads of one priority are worked oldest first, which here is the order given.
			if err := batch.Create(draft.Row(who.Name, now.Add(time.Duration(i)*time.Microsecond))); err != nil {
				return err
			}
		}
		return nil
	})
}
