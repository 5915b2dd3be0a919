package exec

import (
	"context"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/validate"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// envelopeFor gathers what an implementer is told about a bead.
func envelopeFor(s *settings, view *queue.View, b *bead.Bead, persona personas.Persona) personas.Envelope {
	e := personas.Envelope{
		Persona: persona, Bead: b, Checks: s.Checks, MayEditDDx: slices.Contains(b.Labels, validate.EditsDDx),
		Patterns: s.library.Patterns(b.Labels, mentionedPaths(b)),
	}
	for _, edge := range b.Edges {
		other, err := view.Load(edge.On)
		switch {
		case err != nil || other.Status == bead.Deleted: // holds nothing, so says nothing
		case edge.Relation == bead.ParentChild:
			e.Parent = other
		case edge.Relation.Holds():
			e.Done = append(e.Done, other)
		}
	}
	return e
}

// mentionedPaths returns the words of a bead that look like paths.
func mentionedPaths(b *bead.Bead) (paths []string) {
	text := strings.Join([]string{b.Title, b.Text(bead.KeyDescription), b.Text(bead.KeyAcceptance), b.Text(bead.KeyDesign)}, " ")
	for word := range strings.FieldsSeq(text) {
		word, _, _ = strings.Cut(strings.TrimLeft(word, "`'\"([<"), ":") // a line number may follow
		if word = strings.TrimRight(word, "`'\")]>.,;!?"); strings.ContainsAny(word, "/.") {
			paths = append(paths, strings.TrimPrefix(word, "./"))
		}
	}
	return paths
}

// retryOf returns what earlier attempts leave for the next implementer. Applied means that the
// caller is to apply the kept result.
func retryOf(ctx context.Context, p Project, progress refs.Progress) (retry personas.Retry, err error) {
	retry = personas.Retry{Findings: progress.Findings, Setback: progress.Setback}
	kept := progress.Kept
	if kept == nil || !p.Ledger.Has(kept.Commit) {
		return retry, nil
	}
	if retry.Applied = kept.Stage != refs.Conflicted; !retry.Applied {
		retry.Diff, err = p.Repo.Diff(ctx, kept.Commit+"^", kept.Commit)
	}
	return retry, err
}
