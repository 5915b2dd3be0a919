package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/worker"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Submission is a result that waits for a person's review.
type Submission struct {
	BeadID     bead.ID `json:"bead_id"`
	Title      string  `json:"title"`
	Acceptance string  `json:"acceptance_criteria"`
	life.Kept
	// Here is set if this clone has the result. If not, its own clone has yet to sync.
	Here bool `json:"here"`
	// Message and Diff are set by [Inspect].
	Message string `json:"message,omitempty"`
	Diff    string `json:"diff,omitempty"`

	bead *bead.Bead
}

// submission returns a bead's waiting result, or nil. One that is approved but could not land can
// still be looked at and sent back.
func submission(p run.Project, view *queue.View, item *queue.Item, evenApproved bool) (*Submission, error) {
	kept := item.Claim.Kept
	if item.State != queue.Review || !item.Claim.Reviewable() || kept.Stage == life.Approved && !evenApproved {
		return nil, nil
	}
	b, err := view.Load(item.ID)
	if err != nil {
		return nil, err
	}
	return &Submission{BeadID: b.ID, Title: b.Title, Acceptance: b.Text(bead.KeyAcceptance), Kept: *kept, Here: p.Ledger.Has(kept.Commit), bead: b}, nil
}

// Submissions lists the results that wait for a person, in the queue's order.
func Submissions(p run.Project) ([]Submission, error) {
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

func findSubmission(p run.Project, typed string, needResult bool) (*Submission, error) {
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
	case s == nil && item.State == queue.Review && item.Claim.Landing() != nil && item.Claim.Landing().Proposed:
		return nil, hint.With(fmt.Errorf("'%s' has been approved, and %s", item.ID, item.Why),
			"merge it, or send it back with 'git ddx review reject %s --reason TEXT'", hint.Word(item.ID))
	case s == nil:
		return nil, hint.With(fmt.Errorf("'%s' has no result that waits for review: it is %s", item.ID, item.State), "run 'git ddx review list'")
	case needResult && !s.Here:
		return nil, hint.With(fmt.Errorf("the result for '%s' is in another clone", item.ID), "run 'git ddx sync' there, and then here")
	default:
		return s, nil
	}
}

// Inspect returns a bead's submission with its message and diff, and remembers that it was shown.
func Inspect(ctx context.Context, p run.Project, typed string) (Submission, error) {
	s, err := findSubmission(p, typed, true)
	if err != nil {
		return Submission{}, err
	}
	commit, err := p.Repo.ReadCommit(s.Commit)
	if err != nil {
		return Submission{}, err
	}
	s.Message = change.WithoutTrailers(commit.Message, s.BeadID)
	if s.Diff, err = p.Repo.Diff(ctx, s.Commit+"^", s.Commit); err != nil {
		return Submission{}, err
	}
	_ = NoteShown(p, s.BeadID, s.Attempt) // a clone that cannot be written approves nothing
	return *s, nil
}

// decide makes a person's decision on a submission, provided that it is still the one that they saw.
func decide(ctx context.Context, w *worker.Worker, id bead.ID, decision life.Event) error {
	switch err := w.Project.Ledger.Send(ctx, id, decision); {
	case errors.Is(err, life.ErrDecided):
		return decidedAlready(err, id)
	case errors.Is(err, refs.ErrUnshared):
		w.Notices.Event("your decision is " + err.Error())
	case err != nil:
		return err
	}
	return os.RemoveAll(shownFile(w.Project, id))
}

func decidedAlready(err error, id bead.ID) error {
	return hint.With(fmt.Errorf("%w on '%s'", err, id), "run 'git ddx bead show %s'", id)
}

// event returns the record of something that happened to a submission, which names the attempt and agent that made it.
func (s *Submission) event(w *worker.Worker, status refs.Status, detail string) (refs.Result, error) {
	result, err := w.Store.Event(s.bead, status, detail)
	result.Resumed, result.Harness, result.Model, result.Power = s.Attempt, s.Harness, s.Model, s.Power
	return result, err
}

// Approve lands a submission, by the same path as any other result: on today's base, after the checks.
func Approve(ctx context.Context, p run.Project, d Decision, observer run.Observer) (worker.Outcome, error) {
	w, err := open(ctx, p, run.Options{}, observer)
	if err != nil {
		return worker.Outcome{}, err
	}
	s, err := d.submission(w.Project, true)
	if err != nil {
		return worker.Outcome{}, err
	}
	if s.Fingerprint != queue.FingerprintOf(s.bead) {
		return worker.Outcome{}, hint.With(fmt.Errorf("'%s' has been rewritten since this result was made", s.BeadID),
			"run 'git ddx review reject %s --reason ...' to have it reworked", s.BeadID)
	}
	if !s.MadeFor(w.Base.Branch) {
		return worker.Outcome{}, hint.With(fmt.Errorf("the result for '%s' was made for '%s', and lands only there", s.BeadID, s.Branch),
			"run 'git switch %s' first, or have it made again with 'git ddx bead reopen %s'", hint.Word(s.Branch), s.BeadID)
	}
	who, err := w.Project.Repo.Identity()
	if err != nil {
		return worker.Outcome{}, err
	}
	if err := decide(ctx, w, s.BeadID, life.Accepted{Seen: s.Kept, By: who.Name}); err != nil {
		return worker.Outcome{}, err
	}
	if err := w.Start(ctx); err != nil {
		return worker.Outcome{}, err
	}
	defer w.Stop()
	return seeLanded(ctx, w, s)
}

// seeLanded lands an approved result. If a worker is quicker to take it, that waits to see what comes of it.
func seeLanded(ctx context.Context, w *worker.Worker, s *Submission) (worker.Outcome, error) {
	for looks := 1; ; looks++ {
		outcome, err := worker.LandApproved(ctx, w, s.BeadID)
		claim, claimErr := w.Project.Ledger.Claim(s.BeadID)
		switch landing := claim.Landing(); {
		case !errors.As(err, new(*attempt.UnworkableError)) || claimErr != nil:
			return outcome, err
		case claim.Running() && claim.Stage() == life.Approved:
			w.Notices.Condition(claim.Holder().String() + " is landing it, and carries on if you stop waiting")
		case landing != nil:
			result, err := s.event(w, refs.Success, "landed on "+landing.Branch+" by another worker")
			result.AttemptID, result.ResultRev = life.AttemptID(landing.Key), landing.Commit
			return worker.Outcome{Result: result}, err
		default:
			return outcome, err
		}
		if err := retry.Sleep(ctx, retry.Policy{First: time.Second, Max: 15 * time.Second}.Delay(looks)); err != nil {
			return worker.Outcome{}, err
		}
	}
}

// Reject sends a submission back. The reason reaches the next attempt, which starts from this result.
func Reject(ctx context.Context, p run.Project, d Decision, observer run.Observer) (refs.Result, error) {
	w, err := open(ctx, p, run.Options{}, observer)
	if err != nil {
		return refs.Result{}, err
	}
	if result, err := rejectBranch(ctx, w, d); err != nil || result != nil {
		return *cmp.Or(result, &refs.Result{}), err
	}
	s, err := d.submission(w.Project, false)
	if err != nil {
		return refs.Result{}, err
	}
	settings := w.Settings.Current()
	reason, findings := d.request(settings.Masker)
	result, err := s.event(w, refs.ReviewFailed, "not approved: "+reason)
	if err != nil {
		return refs.Result{}, err
	}
	result.ResultRev, result.PreserveRef = s.Commit, refs.IterationRef(s.BeadID, s.Attempt)
	result.Review = &refs.Review{Verdict: refs.RequestChanges, Summary: reason, Findings: findings, By: result.By}
	rejected := life.Rejected{Seen: s.Kept, By: result.By, Detail: result.Detail, Findings: findings, Rules: settings.Rules()}
	if err := decide(ctx, w, s.BeadID, rejected); err != nil {
		return refs.Result{}, err
	}
	next, _ := p.Ledger.Claim(s.BeadID) // only to say what follows
	w.Observer.Finished(result, next.Record)
	return result, w.Store.Record(ctx, settings, "", result, "")
}
