package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// reviewTries is how often one attempt asks a reviewer that gives no verdict.
const reviewTries = 3

// maxApproval is how much of a model's summary is kept for the person who reviews after it, in bytes.
const maxApproval = 2000

// review has the candidate judged, by a stronger agent, a person or both. One that was approved in an
// earlier attempt goes to a person if today's rules want that.
func (a *Attempt) review(ctx context.Context, candidate land.Candidate, done work) (err error) {
	mode, approved := a.settings.Config.Review, a.kept != nil && a.kept.Stage == life.Approved
	if approved && a.kept.ApprovedBy != "" {
		return nil
	}
	if a.essence, err = a.essenceOf(ctx, candidate); err != nil {
		return err
	}
	if a.kept == nil {
		return a.reviewNothing(ctx, candidate, done)
	}
	a.kept.Essence = a.essence
	if mode.ByAgent() && !approved {
		if err := a.reviewByAgent(ctx, candidate, done); err != nil {
			return err
		}
		summary := cmp.Or(a.journal.Result().Review.Summary, "It gave no reason.")
		a.kept.Approval = a.settings.Masker.Mask(clip.Text(summary, maxApproval))
	}
	concern, err := WhyPerson(ctx, a.runner.Project.Repo, a.settings.Config, candidate.Commit, a.reverted)
	if err != nil {
		return err
	}
	if !approved || done.proved {
		concern = cmp.Or(concern, a.doubt())
	}
	if concern != "" || mode.ByPerson() {
		a.kept.Stage, a.kept.Concern = life.Human, a.settings.Masker.Mask(concern)
		detail := strings.TrimSuffix("passed the checks, and waits for a person's review: "+concern, ": ")
		return run.BeadFailure(refs.AwaitingReview, "", "%s", detail)
	}
	if approved {
		return nil
	}
	a.kept.Stage, a.kept.NoReview = life.Approved, !mode.ByAgent()
	if !mode.ByAgent() {
		return nil
	}
	return a.lease.Checkpoint(ctx, *a.kept)
}

// reviewNothing judges a bead that is to be closed with no change. Passing the checks never shows that.
func (a *Attempt) reviewNothing(ctx context.Context, candidate land.Candidate, done work) error {
	switch {
	case a.rejectedBefore():
		return run.BeadFailure(refs.AwaitingReview, "", "a reviewer has found this very code not to meet its criteria")
	case a.settings.Config.Review.ByAgent():
		return a.reviewByAgent(ctx, candidate, done)
	}
	return run.BeadFailure(refs.AwaitingReview, "",
		"its parts have landed and the checks pass; "+
			"close it if that meets its criteria, or unblock it for one more attempt")
}

// doubt says why a model's word, or none, is not enough for the result. It is "" if it is.
func (a *Attempt) doubt() string {
	result := a.journal.Result()
	switch {
	case a.rejectedBefore():
		return "it is the same change as one that was rejected"
	case result.Proof == nil || result.Proof.OldTests != life.OldFail:
		return ""
	case result.Review == nil || result.Review.OldTests != refs.Outdated:
		return "the old tests fail on the new code, and no reviewer has said that they are outdated"
	}
	return ""
}

func (a *Attempt) rejectedBefore() bool {
	return slices.Contains(a.plan.Claim.Context.Rejected, a.essence)
}

// essenceOf fingerprints a candidate's change or, if that leaves the code as it is, the code and the beads filed.
func (a *Attempt) essenceOf(ctx context.Context, candidate land.Candidate) (string, error) {
	text, err := essence(ctx, a.runner.Project.Repo, candidate.Commit)
	if err == nil && text == "" {
		text, err = gate.CodeOf(a.runner.Project.Repo, candidate.Onto)
		text += queue.FingerprintOf(a.plan.Bead)
		for _, filed := range a.filings.New() {
			text += queue.FingerprintOf(filed)
		}
	}
	return queue.Fingerprint(text), err
}

func (a *Attempt) reviewByAgent(ctx context.Context, candidate land.Candidate, done work) error {
	if err := a.stillWanted(ctx, freshForReview); err != nil {
		return err
	}
	prompt, err := a.reviewPrompt(ctx, candidate, done)
	if err != nil {
		return err
	}
	spentBefore := a.journal.Result().CostUSD
	verdict, err := a.obtainVerdict(ctx, candidate.Commit, prompt)
	if err != nil {
		return err
	}
	verdict.CostUSD = a.journal.Result().CostUSD - spentBefore
	a.journal.Amend(func(r *refs.Result) { r.Review = &verdict })
	switch {
	case verdict.Question != "":
		return a.asks(verdict.Question)
	case verdict.Verdict != refs.Approve:
		return run.BeadFailure(refs.ReviewFailed, "", "not approved: %s", cmp.Or(verdict.Summary, string(verdict.Verdict)))
	}
	return nil
}

// obtainVerdict asks until a reviewer gives a verdict, moving to another account if one is at a limit.
func (a *Attempt) obtainVerdict(ctx context.Context, commit gitstore.OID, prompt string) (refs.Review, error) {
	var problem error
	for tries := 0; tries < reviewTries; {
		tier, err := a.settings.Router.Reviewer(a.settings.ReviewPower(a.plan.Author().Power))
		if err != nil {
			return refs.Review{}, err
		}
		if err := a.workspace.Reset(ctx, commit); err != nil { // as it would land, whatever the checks did to it
			return refs.Review{}, err
		}
		var verdict refs.Review
		verdict, problem = a.askReviewer(ctx, tier, commit, prompt)
		switch f := run.FailureIn(problem); {
		case problem == nil:
			return verdict, nil
		case errors.As(problem, new(*route.Limit)):
		case ctx.Err() != nil, f != nil && f.Fault != "":
			return refs.Review{}, problem
		case errors.Is(problem, run.ErrTimeout):
			tries = reviewTries
		default:
			tries++
		}
	}
	return refs.Review{}, run.BeadFailure(refs.ReviewFailed, "", "the reviewer gave no verdict: %v", problem)
}

func (a *Attempt) askReviewer(ctx context.Context, tier route.Tier, commit gitstore.OID, prompt string) (refs.Review, error) {
	a.journal.Show(func(now *run.Activity) {
		now.Phase, now.Doing, now.Harness, now.Model, now.Power = run.Reviewing, "", tier.Harness, tier.Model, tier.Power
	})
	request := harness.Request{Role: config.Reviewer, Prompt: prompt, ReadOnly: true, Schema: ReviewSchema}
	answer, err := a.call(ctx, tier, request, refs.ReviewPromptFile, refs.ReviewLogFile)
	if err != nil {
		return refs.Review{}, err
	}
	verdict, err := ParseReview(answer)
	verdict.Harness, verdict.Model, verdict.Power = tier.Harness, tier.Model, tier.Power
	if err != nil || verdict.Verdict != refs.Approve {
		return verdict, err
	}
	// What a reviewer writes can never land, but then its approval is of some other tree.
	edited, err := a.workspace.Edited(ctx, commit)
	if len(edited) > 0 {
		err = fmt.Errorf("it approved after editing %s", clip.LastLine(strings.Join(edited, ", ")))
	}
	return verdict, err
}
