package app

import (
	"context"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// Answer replies to the question that the tracker shows for a bead, which is then ready again.
func (t Tracker) Answer(ctx context.Context, id bead.ID, text string) error {
	if strings.TrimSpace(text) == "" {
		return Usagef("the answer is empty")
	}
	item, err := t.View.Item(id)
	if err != nil {
		return err
	}
	return t.warnUnshared(t.Project.Queue.Answer(ctx, id, item.Claim.Context.Question, strings.TrimSpace(text)))
}

// Accept lets the loop work beads that agents have proposed.
func (t Tracker) Accept(ctx context.Context, ids ...bead.ID) error {
	return t.warnUnshared(t.Project.Queue.Accept(ctx, ids...))
}
