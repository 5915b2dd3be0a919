package request

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// partialEpic keeps an implementer from doing, and a reviewer from demanding, the rest of an epic.
const partialEpic = "Some of this epic's beads have yet to be worked, so its criteria need not be met now. " +
	"The change has only to settle the other findings, and must leave the rest of the epic undone."

// sendBack makes feedback the next attempt of a proposal's owner. It counts as a review that failed.
// The error matches life.ErrDecided if somebody else was quicker.
func (f *Follower) sendBack(ctx context.Context, view *queue.View, p *proposal, fb feedback) (refs.Result, life.Record, error) {
	settings, detail := f.settings.Current(), "sent back for "+strings.Join(fb.causes, ", ")
	result, err := f.event(view, p, detail)
	if err != nil {
		return result, life.Record{}, err
	}
	revision := life.Revision{Merge: fb.merge}
	for _, finding := range fb.findings {
		finding.Summary, finding.Location = settings.Masker.Mask(finding.Summary), settings.Masker.Mask(finding.Location)
		revision.Feedback = append(revision.Feedback, finding)
	}
	if left, err := view.Remaining(p.owner.ID); err == nil && len(left) > 0 {
		revision.Feedback = append(revision.Feedback, life.Finding{Severity: "low", Summary: partialEpic})
	}
	result.Review = &refs.Review{Verdict: refs.RequestChanges, Summary: detail, Findings: revision.Feedback, By: cmp.Or(fb.by, "the host")}
	for i := range fb.reasons {
		fb.reasons[i].Summary = settings.Masker.Mask(fb.reasons[i].Summary)
	}
	err = f.send(ctx, p.owner.ID, life.SentBack{
		Owner: p.owner.ID, Seen: *p.Request, Revision: revision, Keys: fb.keys, Detail: detail,
		OnlyConflict: fb.merge && len(fb.causes) == 1, Reasons: fb.reasons, Rules: settings.Rules(),
	})
	if err != nil {
		return result, life.Record{}, err
	}
	claim, err := f.project.Ledger.Claim(p.owner.ID)
	return result, claim.Record, errors.Join(err, f.store.Record(ctx, settings, "", result, ""))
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
	if err := f.send(ctx, p.owner.ID, life.RequestClosed{Owner: p.owner.ID, Seen: *p.Request, Why: reason}); err != nil {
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
func (f *Follower) Reject(ctx context.Context, view *queue.View, item *queue.Item, findings []life.Finding) (*refs.Result, life.Record, error) {
	owner := item
	if landed := item.Claim.Landing(); landed != nil && landed.Epic != "" && item.State == queue.Review {
		var err error
		if owner, err = view.Item(landed.Epic); err != nil {
			return nil, life.Record{}, err
		}
		findings = slices.Clone(findings)
		for i := range findings {
			findings[i].Summary = "On " + string(item.ID) + ": " + findings[i].Summary
		}
	}
	p, err := f.find(view, owner)
	if err != nil || p == nil || p.Revision != nil || owner.Claim.Live() {
		return nil, life.Record{}, err
	}
	who, err := f.project.Repo.Identity()
	if err != nil {
		return nil, life.Record{}, err
	}
	fb := feedback{keys: []string{"reject-" + string(p.Last().Attempt)}, findings: findings, causes: []string{"requested changes"}, by: who.Name}
	fb.reasons = findings
	result, next, err := f.sendBack(ctx, view, p, fb)
	return &result, next, err
}
