package queue

import (
	"cmp"
	"context"
	"errors"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Tell comments on a bead, and redirects the attempt that is running, if one is. The error may match refs.ErrUnshared.
func (q *Queue) Tell(ctx context.Context, id bead.ID, text string) (running bool, err error) {
	if err := q.fetch(ctx); err != nil {
		return false, err
	}
	// The comment comes first, so that the next attempt and its reviewer find it.
	unshared := q.Comment(ctx, id, text)
	if unshared != nil && !errors.Is(unshared, refs.ErrUnshared) {
		return false, unshared
	}
	claim, err := q.ledger.Claim(id)
	if err != nil || !claim.Running() {
		return false, cmp.Or(err, unshared)
	}
	return true, cmp.Or(q.ledger.Send(ctx, id, life.Redirected{By: q.author(), Text: text}), unshared)
}
