package app

import (
	"context"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
)

// Comment adds a comment to a bead.
func (t Tracker) Comment(ctx context.Context, id bead.ID, text string) error {
	return t.warnUnshared(t.Project.Queue.Comment(ctx, id, text))
}

// Tell comments on a bead and, if an attempt is running, has that start again with the text, from its work so far.
// It reports whether one was.
func (t Tracker) Tell(ctx context.Context, id bead.ID, text string) (running bool, err error) {
	if strings.TrimSpace(text) == "" {
		return false, Usagef("the text is empty")
	}
	running, err = t.Project.Queue.Tell(ctx, id, strings.TrimSpace(text))
	return running, t.warnUnshared(err)
}

// Attach adds files to a bead's attachments, and removes those with some names.
func (t Tracker) Attach(ctx context.Context, id bead.ID, add []refs.Attachment, remove []string) error {
	return t.warnUnshared(t.Project.Ledger.Attach(ctx, id, add, remove))
}
