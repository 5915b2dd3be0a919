package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// aim returns a plan and its tip as they are for the branch that the result will go to. A revision
// starts as any rework does, from a kept result: all that the branch has changed, by whomever.
func (r *Runner) aim(ctx context.Context, plan Plan, tip land.Tip, view *queue.View) (Plan, land.Tip, error) {
	cfg, claim := plan.Settings.Config, &plan.Claim
	if cfg.Land == config.LandBranch {
		item, err := view.Item(plan.Bead.ID)
		if err != nil {
			return plan, tip, err
		}
		item.Claim = *claim
		if tip, err = r.Base.Aim(ctx, cfg, tip, view, item); errors.Is(err, land.ErrEpicWaits) {
			return plan, tip, &UnworkableError{err}
		} else if err != nil {
			return plan, tip, err
		}
	}
	if !claim.Revising() {
		return plan, tip, nil
	}
	revision := claim.Request.Revision
	switch kept := claim.Kept; {
	case (tip.Target == nil || !tip.Target.Revises) && plan.Bead.Type == bead.Epic:
		return plan, tip, &UnworkableError{fmt.Errorf("its branch, %s, cannot be revised here", claim.Request.Branch)}
	case tip.Target == nil || !tip.Target.Revises:
	case plan.Resumed != nil && revision.From != "" && r.Project.Ledger.Has(revision.From):
		tip.Target.Head = revision.From // what has been pushed since is merged in when it lands
	case plan.Resumed != nil:
		return plan, tip, &UnworkableError{fmt.Errorf("its branch, %s, has been rewritten; run 'git ddx bead reopen %s'", claim.Request.Branch, plan.Bead.ID)}
	case kept == nil || kept.Blocked || revision.From != tip.Target.Head || !r.Project.Ledger.Has(kept.Commit) || kept.Stage == life.Conflicted && len(claim.Retry.Collides) == 0:
		squashed, err := r.Base.Squashed(ctx, tip, plan.Bead)
		claim.Kept = nil
		if squashed != "" {
			claim.Kept = &life.Kept{Attempt: claim.Request.Last().Attempt, Commit: squashed, Stage: life.Rework}
		}
		return plan, tip, err
	}
	return plan, tip, nil
}

// maxVerdict is how much of a reviewer's summary stays with a landing, in bytes.
const maxVerdict = 600

// round is what a pull request, and a landing's record, are told of the attempt.
func (a *Attempt) round(passed gate.Judgement) life.Round {
	result, mask := a.journal.Result(), a.settings.Masker.Mask
	round := life.Round{
		Model: cmp.Or(result.Model, result.Harness), Power: result.Power, Failures: a.plan.Claim.Retry.Attempts, SpentUSD: a.plan.Claim.Spent.USD + result.CostUSD,
	}
	if a.kept != nil && a.tip.Target != nil && a.tip.Target.Revises {
		round.Reply = mask(a.kept.Notes)
	}
	for _, check := range passed {
		round.Checks = append(round.Checks, clip.Text(check.Command, 200))
	}
	round.Proof, round.Verdict = result.Proof, "none"
	var earlier string // a model's approval in an earlier attempt
	if a.plan.OnlyLands() {
		earlier = clip.Text(a.kept.Approval, maxVerdict)
	}
	switch review := result.Review; {
	case review != nil && earlier != "":
		round.Verdict = life.Approval(review.By+", after a model", earlier)
	case review != nil:
		round.Verdict = life.Approval(cmp.Or(review.By, review.Model, review.Harness),
			clip.Text(mask(review.Summary), maxVerdict))
	case a.plan.OnlyLands() && !a.kept.NoReview && a.settings.Config.Review != config.ReviewNone:
		round.Verdict = strings.TrimSuffix("approved in an earlier attempt: "+earlier, ": ")
	}
	return round
}

// proposedResult opens a landing's pull request, or brings it up to date, and says where it is.
func (a *Attempt) proposedResult(ctx context.Context, result refs.Result, landing land.Landing) refs.Result {
	link := a.runner.Requests.Announce(ctx, landing)
	result.Status, result.PullRequest, result.Detail = refs.AwaitingReview, link.URL, refs.WaitsForBranch+landing.Branch+" to be merged"
	if link.URL != "" {
		result.Detail += ": " + link.URL
	} else if link.NewPage != "" {
		result.Detail += "; open the pull request at " + link.NewPage
	}
	return result
}
