package exec

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/policy"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Submission is a result that waits for a person's review.
type Submission struct {
	BeadID     bead.ID `json:"bead_id"`
	Title      string  `json:"title"`
	Acceptance string  `json:"acceptance_criteria"`
	refs.Kept
	// Here is set if this clone has the result. If not, its own clone has yet to sync.
	Here bool `json:"here"`
	// Message and Diff are set by [Inspect].
	Message string `json:"message,omitempty"`
	Diff    string `json:"diff,omitempty"`

	bead *bead.Bead
}

// submission returns a bead's waiting result, or nil. One that is approved but could not land can
// still be looked at and sent back.
func submission(p Project, view *queue.View, item *queue.Item, evenApproved bool) (*Submission, error) {
	kept := item.Claim.Kept
	if item.State != queue.Review || item.Claim.Live || kept == nil || kept.Stage != refs.Human && (kept.Stage != refs.Approved || !evenApproved) {
		return nil, nil
	}
	b, err := view.Load(item.ID)
	if err != nil {
		return nil, err
	}
	return &Submission{BeadID: b.ID, Title: b.Title, Acceptance: b.Text(bead.KeyAcceptance), Kept: *kept, Here: p.Ledger.Has(kept.Commit), bead: b}, nil
}

// Submissions lists the results that wait for a person, in the queue's order.
func Submissions(p Project) ([]Submission, error) {
	view, err := p.Queue.View()
	if err != nil {
		return nil, err
	}
	items, err := view.Unfinished()
	found := []Submission{}
	for _, item := range items {
		if s, err := submission(p, view, item, false); err != nil {
			return nil, err
		} else if s != nil {
			found = append(found, *s)
		}
	}
	return found, err
}

func findSubmission(p Project, typed string, needResult bool) (*Submission, error) {
	view, err := p.Queue.View()
	if err != nil {
		return nil, err
	}
	item, err := view.Find(typed)
	if err != nil {
		return nil, err
	}
	switch s, err := submission(p, view, item, true); {
	case err != nil:
		return nil, err
	case s == nil:
		return nil, hint.With(fmt.Errorf("'%s' has no result that waits for review: it is %s", item.ID, item.State), "run 'git ddx review list'")
	case needResult && !s.Here:
		return nil, hint.With(fmt.Errorf("the result for '%s' is in another clone", item.ID), "run 'git ddx sync' there, and then here")
	default:
		return s, nil
	}
}

// Inspect returns a bead's submission with its message and diff.
func Inspect(ctx context.Context, p Project, typed string) (Submission, error) {
	s, err := findSubmission(p, typed, true)
	if err != nil {
		return Submission{}, err
	}
	commit, err := p.Repo.ReadCommit(s.Commit)
	if err != nil {
		return Submission{}, err
	}
	s.Message = withoutTrailers(commit.Message, s.BeadID)
	s.Diff, err = p.Repo.Diff(ctx, s.Commit+"^", s.Commit)
	return *s, err
}

// decide changes the claim of a submission, provided that it is still the one that the person saw.
func (s *Submission) decide(ctx context.Context, w *worker, change func(*refs.Claim)) error {
	_, err := w.Ledger.Update(ctx, s.BeadID, func(c *refs.Claim) error {
		if c.Live || c.Kept == nil || *c.Kept != s.Kept {
			return hint.With(fmt.Errorf("somebody else has just decided on '%s'", s.BeadID), "run 'git ddx bead show %s'", s.BeadID)
		}
		change(c)
		return nil
	})
	if errors.Is(err, refs.ErrUnshared) {
		w.notice("your decision is " + err.Error())
		return nil
	}
	return err
}

// Approve lands a submission, by the same path as any other result: on today's base, after the checks.
func Approve(ctx context.Context, p Project, typed string, observer Observer) (Outcome, error) {
	w, err := newWorker(ctx, p, Options{}, observer)
	if err != nil {
		return Outcome{}, err
	}
	s, err := findSubmission(p, typed, true)
	if err != nil {
		return Outcome{}, err
	}
	if s.Brief != brief(s.bead) {
		return Outcome{}, hint.With(fmt.Errorf("'%s' has been rewritten since this result was made", s.BeadID),
			"run 'git ddx review reject %s --reason ...' to have it reworked", s.BeadID)
	}
	who, err := p.Repo.Identity()
	if err != nil {
		return Outcome{}, err
	}
	if err := s.decide(ctx, w, func(c *refs.Claim) { c.Kept.Stage, c.Kept.ApprovedBy = refs.Approved, who.Name }); err != nil {
		return Outcome{}, err
	}
	if err := w.start(ctx); err != nil {
		return Outcome{}, err
	}
	defer w.stop()
	return w.try(ctx, s.BeadID, false)
}

// Reject sends a submission back. The reason reaches the next attempt, which starts from this result.
func Reject(ctx context.Context, p Project, typed, reason string, observer Observer) (refs.Result, error) {
	w, err := newWorker(ctx, p, Options{}, observer)
	if err != nil {
		return refs.Result{}, err
	}
	s, err := findSubmission(p, typed, false)
	if err != nil {
		return refs.Result{}, err
	}
	reason = w.masker.Mask(reason)
	result, err := p.event(s.bead, refs.ReviewFailed, "not approved: "+reason)
	if err != nil {
		return refs.Result{}, err
	}
	result.Resumed, result.ResultRev, result.PreserveRef = s.Attempt, s.Commit, refs.IterationRef(s.BeadID, s.Attempt)
	result.Harness, result.Model, result.Power = s.Harness, s.Model, s.Power
	result.Review = &refs.Review{Verdict: refs.RequestChanges, Summary: reason, Findings: []refs.Finding{{Severity: "high", Summary: reason}}, By: result.By}
	settings := w.settings.Load()
	var next refs.Progress
	err = s.decide(ctx, w, func(c *refs.Claim) {
		outcome := policy.Outcome{Result: result, Finished: &s.Kept, Setback: result.By + " reviewed it and asked for changes."}
		next = policy.Next(c.Progress, outcome, settings.rules(), time.Now())
		c.Progress = next
	})
	if err != nil {
		return refs.Result{}, err
	}
	observer.Finished(result, next)
	return result, w.record(ctx, settings, "", result, "")
}
