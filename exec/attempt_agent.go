package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/clip"
	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/review"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// reviewTries is how often one attempt asks a reviewer that gives no verdict.
const reviewTries = 3

var errTimeout = errors.New("timed out")

// ask makes one call to an agent in the attempt's worktree, and accounts for it.
func (a *attempt) ask(ctx context.Context, seat route.Seat, role config.Role, prompt string) (string, error) {
	req := harness.Request{Prompt: prompt, Dir: a.slot.Root, Role: role, BeadID: string(a.bead.ID), AttemptID: string(a.journal.Result.AttemptID)}
	promptFile, logFile := refs.PromptFile, refs.AgentLogFile
	if a.journal.Activity.Phase == Reviewing {
		promptFile, logFile, req.ReadOnly, req.Schema = refs.ReviewPromptFile, refs.ReviewLogFile, true, review.Schema
	}
	if err := a.evidence.write(promptFile, a.masker.Mask(prompt)); err != nil {
		return "", err
	}
	log, err := a.evidence.log(logFile)
	if err != nil {
		return "", err
	}
	defer log.close()
	before := a.journal.Activity.CostUSD
	req.Log, req.Progress = log, func(doing string, cost float64) {
		a.update(func(now *Activity) { now.Doing, now.CostUSD = a.masker.Mask(doing), before+cost })
	}

	answer, usage, err := a.call(ctx, a.settings, seat, req)
	a.mu.Lock()
	result := &a.journal.Result
	result.InputTokens += usage.InputTokens
	result.OutputTokens += usage.OutputTokens
	result.CostUnknown = result.CostUnknown || usage.Unpriced != ""
	metered, unbilled := splitCost(usage)
	result.CostUSD += metered
	result.UnbilledUSD += unbilled
	a.journal.Activity.CostUSD = before + usage.CostUSD
	a.mu.Unlock()
	return a.masker.Mask(answer), err
}

// call is the one place where an agent runs: within the cost cap and the timeout. Its error is an
// *ending, or the cause of ctx's end.
func (w *worker) call(ctx context.Context, s *settings, seat route.Seat, req harness.Request) (string, harness.Usage, error) {
	var err error
	if req.BudgetUSD, err = w.purse.remaining(); err != nil {
		return "", harness.Usage{}, faulted(refs.FaultCostCap, err)
	}
	limited, cancel := context.WithTimeoutCause(ctx, time.Duration(s.Timeout), errTimeout)
	defer cancel()
	req.Procs = w.procs
	outcome := seat.Agent.Run(limited, req)
	metered, _ := splitCost(outcome.Usage)
	w.purse.add(metered)
	if outcome.Usage.Unpriced != "" {
		w.notice(outcome.Usage.Unpriced)
	}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case limited.Err() != nil:
		err = failed(refs.ExecutionFailed, "", "the agent %w after %v", errTimeout, time.Duration(s.Timeout))
	case outcome.Failure != nil:
		err = w.blame(seat, outcome.Failure)
	}
	return outcome.Answer, outcome.Usage, err
}

// blame decides whose fault an agent's failure is, and sets aside an account that is at a limit.
func (w *worker) blame(seat route.Seat, failure *harness.Failure) *ending {
	said := w.masker.Mask(clip.Text(failure.Message, 600))
	setAside := func(fault refs.Fault, what string, pause time.Duration) *ending {
		limit := &route.Limit{Fault: fault, Message: fmt.Sprintf("%s %s: %s", seat.Harness, what, said), Until: time.Now().Add(pause)}
		if failure.ResetAt.After(time.Now()) {
			limit.Until = failure.ResetAt
			limit.Message += "; it resets at " + failure.ResetAt.Local().Format("2006-01-02 15:04:05")
		}
		w.limits.Add(seat.Agent.Account(), limit)
		return faulted(fault, limit)
	}
	switch failure.Cause {
	case harness.RateLimit:
		return setAside(refs.FaultRateLimit, "is rate-limited", time.Minute)
	case harness.Quota:
		return setAside(refs.FaultQuota, "is out of credit or quota", time.Hour)
	case harness.Server:
		return setAside(refs.FaultServer, "cannot reach its provider", 2*time.Minute)
	case harness.Budget:
		return faulted(refs.FaultCostCap, fmt.Errorf("the cost cap of $%g is reached: %s", w.options.MaxCost, said))
	case harness.Credentials:
		return faulted(refs.FaultCredentials, hint.With(fmt.Errorf("%s has no valid credentials: %s", seat.Harness, said),
			"log in to %s or set its API key, then run 'git ddx run --text hello' to try it", seat.Harness))
	case harness.UnknownModel:
		return faulted(refs.FaultUnknownModel, hint.With(fmt.Errorf("%s does not know the model '%s': %s", seat.Harness, seat.Model, said),
			"correct --model, or the tier in %s", config.File))
	case harness.Missing:
		return faulted(refs.FaultMissing, hint.With(fmt.Errorf("cannot start the harness '%s': %s", seat.Harness, said),
			"install it or correct %s; it runs in a worktree, so a script in the project must be committed", config.File))
	case harness.Overflow:
		return failed(refs.ExecutionFailed, "", "the agent ran out of context: %s", said)
	}
	return failed(refs.ExecutionFailed, "", "the agent failed: %s", said)
}

// changedNothing ends the attempt, unless this has happened before and something other than the
// agent's word can confirm that the bead is already satisfied.
func (a *attempt) changedNothing(ctx context.Context, answer string) error {
	detail := "the agent changed nothing"
	if said := clip.LastLine(answer); said != "" {
		detail += ", and said: " + said
	}
	if strays := a.changedInCheckout(ctx); len(strays) > 0 {
		detail += "; meanwhile these changed in your own checkout: " + clip.LastLine(strings.Join(strays, ", "))
	}
	a.journal.Result.Detail = detail
	if a.progress.Idle > 0 && (a.bead.Text(bead.KeyVerify) != "" || a.Review == config.ReviewAgent) {
		return nil
	}
	return failed(refs.NoChanges, "", "%s", detail)
}

// changedInCheckout lists the uncommitted files in the user's checkout that were written or deleted
// during the attempt. An agent that mistakes where it is does that.
func (a *attempt) changedInCheckout(ctx context.Context) (strays []string) {
	dirty, _ := a.Repo.Dirty(ctx)
	for _, name := range dirty {
		file := filepath.Join(a.Repo.Root, name)
		info, err := os.Lstat(file)
		if err != nil {
			info, err = os.Lstat(filepath.Dir(file))
		}
		if err != nil || info.ModTime().After(a.journal.Result.StartedAt) {
			strays = append(strays, name)
		}
	}
	return strays
}

// review has the candidate judged, by a stronger agent or by a person.
func (a *attempt) review(ctx context.Context) error {
	switch {
	case a.finished == nil && a.bead.Text(bead.KeyVerify) != "": // already satisfied, as 'verify' has confirmed
		return nil
	case a.finished != nil && (a.finished.Stage == refs.Approved || a.Review == config.ReviewNone):
		a.finished.Stage = refs.Approved
		return nil
	case a.Review == config.ReviewHuman:
		a.finished.Stage = refs.Human
		return failed(refs.AwaitingReview, "", "passed the checks, and waits for a person's review")
	}
	verdict, err := a.obtainVerdict(ctx)
	if err != nil {
		return err
	}
	a.journal.Result.Review = &verdict
	switch {
	case verdict.Verdict != refs.Approve:
		return failed(refs.ReviewFailed, "", "not approved: %s", cmp.Or(verdict.Summary, string(verdict.Verdict)))
	case a.finished == nil:
		return nil
	}
	a.finished.Stage = refs.Approved
	return a.lease.Checkpoint(ctx, *a.finished)
}

// obtainVerdict asks until a reviewer gives a verdict, moving to another account if one is at a limit.
func (a *attempt) obtainVerdict(ctx context.Context) (refs.Review, error) {
	prompt, err := a.reviewPrompt(ctx)
	if err != nil {
		return refs.Review{}, err
	}
	var problem error
	for tries := 0; tries < reviewTries; {
		seat, err := a.router.Reviewer(a.reviewPower(a.journal.Result.Power))
		if err != nil {
			return refs.Review{}, err
		}
		if err := a.slot.Reset(ctx, a.candidate); err != nil { // as it would land, whatever the checks did to it
			return refs.Review{}, err
		}
		a.update(func(now *Activity) {
			now.Phase, now.Doing, now.Harness, now.Model, now.Power = Reviewing, "", seat.Harness, seat.Model, seat.Power
		})
		var verdict refs.Review
		var end *ending
		switch verdict, problem = a.askReviewer(ctx, seat, prompt); {
		case problem == nil:
			return verdict, nil
		case errors.As(problem, new(*route.Limit)):
		case ctx.Err() != nil, errors.As(problem, &end) && end.fault != "":
			return refs.Review{}, problem
		case errors.Is(problem, errTimeout):
			tries = reviewTries
		default:
			tries++
		}
	}
	return refs.Review{}, failed(refs.ReviewFailed, "", "the reviewer gave no verdict: %v", problem)
}

func (a *attempt) askReviewer(ctx context.Context, seat route.Seat, prompt string) (refs.Review, error) {
	answer, err := a.ask(ctx, seat, config.Reviewer, prompt)
	if err != nil {
		return refs.Review{}, err
	}
	verdict, err := review.Parse(answer)
	if err != nil {
		return verdict, err
	}
	verdict.Harness, verdict.Model, verdict.Power = seat.Harness, seat.Model, seat.Power
	// What a reviewer writes can never land, but then its approval is of some other tree.
	if err := a.slot.Repair(); err != nil || verdict.Verdict != refs.Approve {
		return verdict, err
	}
	edited, err := a.slot.Modified(ctx, a.candidate)
	if len(edited) > 0 {
		err = fmt.Errorf("it approved after editing %s", clip.LastLine(strings.Join(edited, ", ")))
	}
	return verdict, err
}
