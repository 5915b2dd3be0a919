package attempt

import (
	"context"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Prompt returns what a plan's implementer would be told.
func (r *Runner) Prompt(ctx context.Context, plan Plan, view *queue.View) (string, error) {
	earlier, err := retryOf(ctx, r.Project, plan.Bead, plan.Claim.Record)
	envelope, _ := envelopeFor(r.Project.Repo, plan, view)
	return envelope.Implement(earlier), err
}

// envelopeFor gathers what an implementer is told about a bead. It also returns the bead's landings that were reverted.
func envelopeFor(repo *gitstore.Repo, plan Plan, view *queue.View) (_ personas.Envelope, reverted []gitstore.OID) {
	b, s := plan.Bead, plan.Settings
	e := personas.Envelope{
		Persona: plan.Persona, Bead: b, Answers: plan.Claim.Context.Answers, Checks: s.Config.Checks.Lines(), MayEditDDx: slices.Contains(b.Labels, change.EditsDDx),
		Attachments: plan.Attachments,
		Patterns:    s.Library.Patterns(b.Labels, mentionedPaths(b)), Lessons: plan.lessons(),
	}
	if s.NoAgent == nil && plan.Implementer.Agent != nil {
		e.Stronger = s.Router.Above(plan.Implementer.Power)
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
	e.Upstream = upstreamOf(b, view)
	e.Above = ancestorsOf(e.Parent, view)
	if e.Source = sourceOf(b, e.Above, view); e.Parent == nil {
		e.Above = ancestorsOf(e.Source, view)
	}
	for _, id := range plan.Claim.Context.Filed {
		switch filed, err := view.Load(id); {
		case err != nil || slices.ContainsFunc(e.Done, func(done *bead.Bead) bool { return done.ID == id }):
		case filed.Parent() == b.ID && filed.Status == bead.Closed:
			e.Parts = append(e.Parts, filed)
		default:
			e.Filed = append(e.Filed, filed)
		}
	}
	for _, closing := range slices.SortedFunc(slices.Values(view.Closings(b.ID)), func(x, y queue.Closing) int { return x.Time.Compare(y.Time) }) {
		if closing.Reverted {
			revert, _ := repo.ReadCommit(view.RevertOf(closing)) // it is in the history that the view was made from
			e.Revert, reverted = revert.Message, append(reverted, closing.Commit)
		}
	}
	return e, reverted
}

// maxUpstream is how many beads are searched for answers.
const maxUpstream = 200

// upstreamOf returns the beads that one waits for or is part of, directly or not, the nearest first.
func upstreamOf(b *bead.Bead, view *queue.View) []*bead.Bead {
	found, seen := []*bead.Bead{b}, map[bead.ID]bool{b.ID: true}
	for i := 0; i < len(found) && len(found) <= maxUpstream; i++ {
		for _, edge := range found[i].Edges {
			if seen[edge.On] || !edge.Relation.Holds() {
				continue
			}
			seen[edge.On] = true
			if other, err := view.Load(edge.On); err == nil && other.Status != bead.Deleted {
				found = append(found, other)
			}
		}
	}
	return found[1:]
}

// maxAncestors ends a chain of parents that is a cycle, or too long to be of use.
const maxAncestors = 8

func ancestorsOf(b *bead.Bead, view *queue.View) (above []*bead.Bead) {
	for b != nil && b.Parent() != "" && len(above) < maxAncestors {
		parent, err := view.Load(b.Parent())
		if err != nil || parent.Status == bead.Deleted {
			break
		}
		above, b = append(above, parent), parent
	}
	return above
}

// sourceOf returns the bead whose agent filed b, or nil if there is none or it is among b's ancestors.
func sourceOf(b *bead.Bead, above []*bead.Bead, view *queue.View) *bead.Bead {
	id := bead.ID(b.Text(bead.KeyFiledFrom))
	if id == "" || id == b.Parent() || slices.ContainsFunc(above, func(ancestor *bead.Bead) bool { return ancestor.ID == id }) {
		return nil
	}
	source, err := view.Load(id)
	if err != nil || source.Status == bead.Deleted {
		return nil
	}
	return source
}

// mentionedPaths returns the words of a bead that look like paths.
func mentionedPaths(b *bead.Bead) (paths []string) {
	text := strings.Join([]string{b.Title, b.Text(bead.KeyDescription), b.Text(bead.KeyAcceptance), b.Text(bead.KeyDesign)}, " ")
	for word := range strings.FieldsSeq(text) {
		word, _, _ = strings.Cut(strings.TrimLeft(word, "`'\"([<"), ":") // a line number may follow
		word = strings.TrimRight(word, "`'\")]>.,;!?")
		if strings.ContainsAny(word, "/.") {
			paths = append(paths, strings.TrimPrefix(word, "./"))
		}
	}
	return paths
}

// retryOf returns what earlier attempts leave for the next implementer. Applied means that the
// caller is to apply the kept result.
func retryOf(ctx context.Context, p run.Project, b *bead.Bead, record life.Record) (retry personas.Retry, err error) {
	retry = personas.Retry{Findings: record.OpenFindings(), Setback: record.Retry.Setback, Account: record.Context.Account}
	kept := record.Kept
	if kept == nil || !p.Ledger.Has(kept.Commit) {
		return retry, nil
	}
	retry.Applied, retry.CutShort = kept.Stage != life.Conflicted || len(record.Retry.Collides) > 0, kept.CutShort
	retry.Blocked, retry.Rewritten = kept.Blocked, kept.Fingerprint != "" && kept.Fingerprint != queue.FingerprintOf(b)
	if !retry.Applied {
		retry.Diff, err = p.Repo.Diff(ctx, kept.Commit+"^", kept.Commit)
	}
	return retry, err
}

// describeConflict says how a kept result and the base that it was merged into came to conflict.
func describeConflict(ctx context.Context, repo *gitstore.Repo, kept, base gitstore.OID, files []string) (*personas.Conflict, error) {
	result, err := repo.ReadCommit(kept)
	if err != nil {
		return nil, err
	}
	landed, err := repo.Commits(base, result.Parents[0])
	if err != nil {
		return nil, err
	}
	conflict := &personas.Conflict{Files: files}
	for _, commit := range slices.Backward(landed) {
		changes, err := repo.ChangesIn(commit)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(changes, func(c gitstore.Change) bool { return slices.Contains(files, c.Path) }) {
			conflict.Landed = append(conflict.Landed, commit.ID.Short()+" "+commit.Subject())
		}
	}
	conflict.Diff, err = repo.Diff(ctx, result.Parents[0], kept)
	return conflict, err
}
