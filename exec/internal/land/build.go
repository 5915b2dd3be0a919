package land

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// maxReserved is how many of a conflicting change's files are reserved for it.
const maxReserved = 200

// Change is one bead's result on its way to the base.
type Change struct {
	Bead    *bead.Bead
	Attempt life.AttemptID
	// Snapshot is the implementer's result. It is empty for a bead that is already satisfied.
	Snapshot gitstore.OID
	// Confirms is set if that is because the beads that it was split into have landed.
	Confirms bool
	// Model is the one that wrote the snapshot.
	Model string
	Lease *refs.Lease
	// Checks has the settings, the workspace and the logs with which the change is built and checked.
	Checks *gate.Runner
}

func (c Change) withTrailers(text string) string {
	return change.WithModel(change.WithTrailers(text, c.Bead.ID, c.Attempt), c.Model)
}

// Candidate is the very commit that would land, and its parent.
type Candidate struct {
	Commit, Onto gitstore.OID
}

// Judge takes a candidate for the change through the gate.
func (c Change) Judge(ctx context.Context, candidate Candidate) (gate.Judgement, error) {
	return c.Checks.Judge(ctx, gate.Subject{Commit: candidate.Commit, Base: candidate.Onto})
}

// Build makes a change into a candidate on tip.Onto: with the bead's closing line, the user's hooks
// and their signature.
func (b *Base) Build(ctx context.Context, c Change, tip Tip) (Candidate, error) {
	text, reason, err := b.describe(c)
	if err != nil {
		return Candidate{}, err
	}
	if err := b.restage(ctx, c, tip); err != nil {
		return Candidate{}, err
	}
	if err := b.stageClosing(ctx, c, tip, reason); err != nil {
		return Candidate{}, err
	}
	messages := []string{c.withTrailers(text)}
	// A commit-msg hook may want a form of subject that the agent's commits have, and the bead's title lacks.
	if other := change.FromFirstCommit(text); other != "" {
		messages = append(messages, c.withTrailers(other))
	}
	revises := tip.Target != nil && tip.Target.Revises
	if revises {
		messages = asRevision(messages, c.Bead)
	}
	for i, text := range messages {
		if !revises {
			text = b.withIssue(text, c.Bead)
		}
		messages[i] = b.SignedOff(text)
	}
	commit, err := c.Checks.Commit(ctx, tip.Onto, messages...)
	return Candidate{commit, tip.Onto}, err
}

// describe returns the commit's message, without trailers, and the bead's closing reason.
func (b *Base) describe(c Change) (text, reason string, err error) {
	if c.Snapshot == "" {
		title := c.Checks.Settings.Masker.Mask(c.Bead.Title)
		if c.Confirms {
			return change.ComposeMessage(c.Bead.ID, title, change.Account{Body: "Its parts have landed: this commit only closes the bead."}, nil), "its parts have landed", nil
		}
		return change.ComposeMessage(c.Bead.ID, title, change.Account{Body: "Already satisfied: this commit only closes the bead."}, nil), "already satisfied", nil
	}
	snapshot, err := b.repo.ReadCommit(c.Snapshot)
	return change.WithoutTrailers(snapshot.Message, c.Bead.ID), "landed", err
}

// restage applies the change to a commit, in a workspace that is otherwise clean.
func (b *Base) restage(ctx context.Context, c Change, tip Tip) (err error) {
	onto, applied := tip.Onto, c.Snapshot
	if tip.Target != nil {
		if applied, err = b.codeOfSnapshot(c.Snapshot); err != nil {
			return err
		}
	}
	var conflict *gitstore.ConflictError
	if err = c.Checks.Workspace.Restage(ctx, onto, applied); errors.As(err, &conflict) {
		f := run.BeadFailure(refs.LandConflict, "", "it does not apply to %s: %s", b.Branch, clip.LastLine(conflict.Error()))
		changes, err := change.ChangesIn(b.repo, c.Snapshot)
		others := slices.DeleteFunc(codePaths(changes), func(path string) bool { return slices.Contains(conflict.Paths, path) })
		f.Collides = append(conflict.Paths, others...)
		f.Collides = f.Collides[:min(len(f.Collides), maxReserved)]
		return cmp.Or(err, error(f))
	}
	return err
}

func (b *Base) stageClosing(ctx context.Context, c Change, tip Tip, reason string) (err error) {
	ws := c.Checks.Workspace
	var view *queue.View
	var carried []string
	if tip.Target != nil {
		carried, err = b.carryBeads(ctx, c, tip)
	} else {
		view, err = b.queue.ViewAt(tip.Commit)
		err = cmp.Or(err, b.carryPending(ws.Root, c.Bead.ID))
	}
	if err != nil {
		return err
	}
	if tip.Target != nil && tip.Target.Revises { // the branch has its closing line
		return ws.Stage(ctx, carried)
	}
	closing := bead.Closing(time.Now(), reason, string(c.Attempt))
	paths, err := writeClosings(ws.Root, view, map[bead.ID]bead.Change{c.Bead.ID: closing})
	if errors.Is(err, bead.ErrNotFound) || errors.As(err, new(*bead.DamagedError)) {
		return run.BeadFailure(refs.ValidationFailed, "", "%v", err)
	} else if err != nil {
		return err
	}
	return ws.Stage(ctx, append(paths, carried...))
}
