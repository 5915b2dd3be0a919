package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Answer replies to the question that an agent asked about a bead. The reply goes on the claim, so
// that any clone can go on at once, and on the bead as a comment. seen is the question that
// the person was shown, if any, and no other is answered. The error may match refs.ErrUnshared.
func (q *Queue) Answer(ctx context.Context, id bead.ID, seen, text string) error {
	if err := q.fetch(ctx); err != nil {
		return err
	}
	claim, err := q.ledger.Claim(id)
	if err != nil {
		return err
	}
	if open := claim.Context.Question; seen != "" && open != "" && open != seen {
		return hint.With(fmt.Errorf("'%s' has a newer question than the one that you saw: %s", id, open),
			"answer that one")
	}
	answer := life.Answer{Question: claim.Context.Question, Text: text, By: q.author()}
	unshared := q.ledger.Send(ctx, id, life.Answered{Answer: answer})
	if errors.Is(unshared, life.ErrAnswered) {
		return hint.With(fmt.Errorf("'%s' has no open question", id), "run 'git ddx bead comment %s TEXT' to tell its next attempt something", id)
	}
	if unshared != nil && !errors.Is(unshared, refs.ErrUnshared) {
		return unshared
	}
	if err := q.Comment(ctx, id, answer.Comment()); err != nil {
		return err
	}
	return unshared
}
