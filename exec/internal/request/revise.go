package request

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/policy"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// revisionBrief tells an implementer what a round is.
const revisionBrief = "The change is on a branch that waits to be merged, and has had the feedback below. " +
	"The worktree holds all of it, with whatever people have added: keep their work. " +
	"What you change now becomes one more commit, so write the commit message for that alone. " +
	"It is posted as the reply, together with your notes for the reviewer. If nothing should change, say why."

// partialEpic keeps an implementer from doing, and a reviewer from demanding, the rest of an epic.
const partialEpic = "Some of this epic's beads have yet to be worked, so its criteria need not be met now. " +
	"The change has only to settle the other findings, and must leave the rest of the epic undone."

// standing returns the counts and the tier that a proposal's owner had when it last pushed.
func standing(p *proposal) (progress refs.Progress) {
	for _, round := range p.Rounds {
		if round.Bead == p.owner.ID {
			progress = refs.Progress{Attempts: round.Failures, SpentUSD: round.SpentUSD, Power: round.Power}
		}
	}
	return progress
}

// sendBack makes feedback the next attempt of a proposal's owner. It counts as a review that failed.
// The error matches refs.ErrDecided if somebody else was quicker.
func (f *Follower) sendBack(ctx context.Context, view *queue.View, p *proposal, fb feedback) (refs.Result, refs.Progress, error) {
	settings, detail := f.settings.Current(), "sent back for "+strings.Join(fb.causes, ", ")
	before := standing(p)
	result, err := f.event(view, p, detail)
	if err != nil {
		return result, before, err
	}
	revision := &refs.Revision{Merge: fb.merge}
	for _, finding := range fb.findings {
		finding.Summary, finding.Location = settings.Masker.Mask(finding.Summary), settings.Masker.Mask(finding.Location)
		revision.Feedback = append(revision.Feedback, finding)
	}
	if left, err := view.Remaining(p.owner.ID); err == nil && len(left) > 0 {
		revision.Feedback = append(revision.Feedback, refs.Finding{Severity: "low", Summary: partialEpic})
	}
	result.Review = &refs.Review{Verdict: refs.RequestChanges, Summary: detail, Findings: revision.Feedback, By: cmp.Or(fb.by, "the host")}
	outcome := policy.Outcome{Result: result, Setback: revisionBrief}
	if !fb.merge || len(fb.causes) > 1 { // a conflict calls for no stronger model
		outcome.Power = p.Last().Power
	}
	progress, next := policy.Next(before, outcome, settings.Rules(), time.Now()), *p.Proposal
	progress.Findings = nil // they outlast the next review in the revision
	next.Heard, next.Revision = slices.Concat(p.Heard, fb.keys), revision
	if err := f.apply(ctx, p.owner.ID, refs.SendBack(p.owner.ID, *p.Proposal, next, progress)); err != nil {
		return result, progress, err
	}
	return result, progress, f.store.Record(ctx, settings, "", result, "")
}

// block leaves to a person a bead whose request was closed. If they unblock it, it is revised from its branch, in a new request.
func (f *Follower) block(ctx context.Context, view *queue.View, p *proposal, s seen) error {
	settings, reason := f.settings.Current(), "its pull request was closed: "+p.URL
	if said := lastWords(s.comments); said != "" {
		reason += "; " + settings.Masker.Mask(said)
	}
	result, err := f.event(view, p, reason)
	if err != nil {
		return err
	}
	revision := *cmp.Or(p.Revision, &refs.Revision{})
	revision.Feedback = append(slices.Clip(revision.Feedback), refs.Finding{Severity: "high", Summary: reason})
	next := *p.Proposal
	next.Number, next.URL, next.Draft, next.AutoMerge, next.Told, next.Revision = 0, "", false, "", len(p.Rounds), &revision
	progress := standing(p)
	progress.Parked, progress.Setback = reason, revisionBrief
	if err := f.apply(ctx, p.owner.ID, refs.SendBack(p.owner.ID, *p.Proposal, next, progress)); err != nil {
		return err
	}
	f.notices.Event(string(p.owner.ID) + " is blocked, because " + reason)
	return f.store.Record(ctx, settings, "", result, "")
}

func (f *Follower) event(view *queue.View, p *proposal, detail string) (refs.Result, error) {
	b, err := view.Load(p.owner.ID)
	if err != nil {
		return refs.Result{}, err
	}
	result, err := f.store.Event(b, refs.ReviewFailed, detail)
	result.Resumed, result.ResultRev, result.PullRequest = p.Last().Attempt, p.Last().Commit, p.URL
	return result, err
}

// Reject sends back the branch that a bead waits on, as feedback on the host would. The result is nil if it waits on none.
func (f *Follower) Reject(ctx context.Context, view *queue.View, item *queue.Item, findings []refs.Finding) (*refs.Result, refs.Progress, error) {
	owner := item
	if landed := item.Claim.Landed; landed != nil && landed.Epic != "" && item.State == queue.Review {
		var err error
		if owner, err = view.Item(landed.Epic); err != nil {
			return nil, refs.Progress{}, err
		}
		findings = slices.Clone(findings)
		for i := range findings {
			findings[i].Summary = "On " + string(item.ID) + ": " + findings[i].Summary
		}
	}
	p, err := f.find(view, owner)
	if err != nil || p == nil || p.Revision != nil || owner.Claim.Live {
		return nil, refs.Progress{}, err
	}
	who, err := f.project.Repo.Identity()
	if err != nil {
		return nil, refs.Progress{}, err
	}
	fb := feedback{keys: []string{"reject-" + string(p.Last().Attempt)}, findings: findings, causes: []string{"requested changes"}, by: who.Name}
	result, progress, err := f.sendBack(ctx, view, p, fb)
	return &result, progress, err
}
