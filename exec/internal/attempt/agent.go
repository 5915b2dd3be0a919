package attempt

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/budget"
	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// Place is where an agent works: a workspace, or a folder of the user's.
type Place interface {
	RunAgent(context.Context, harness.Agent, harness.Request) (harness.Outcome, error)
}

// Caller makes all of a run's calls.
type Caller struct {
	Limits  *route.Limits
	Notices *run.Notices
}

// Call is one request to one tier.
type Call struct {
	Settings *run.Settings
	Tier     route.Tier
	Place    Place
	Request  harness.Request
	// Money is what is set aside for the attempt that makes the call, and Review says that it is a reviewer's.
	Money  *budget.Reservation
	Review bool
	// Progress, which may be nil, is told what the agent is doing, and what the call would cost if it ended now.
	Progress func(doing string, soFar Answer)
}

// Answer is what an agent said last, and what the call cost. It is filled in even after a failure.
type Answer struct {
	Text string
	// MeteredUSD is money that was spent, and UnbilledUSD what subscription or local use would have cost.
	MeteredUSD, UnbilledUSD   float64
	CostUnknown               bool
	InputTokens, OutputTokens int
	Billing                   config.Billing
}

// Call runs an agent. Its error is a *failure.Failure, or the cause of ctx's end.
func (c *Caller) Call(ctx context.Context, call Call) (Answer, error) {
	job := JobOf(call.Tier.Tier, call.Review)
	reserved := call.Money.Reserved(job)
	if call.Settings.Metered(call.Tier.Tier) {
		var err error
		if call.Request.BudgetUSD, err = call.Money.Begin(job); err != nil {
			return Answer{}, err
		}
	} else { // a subscription may go over to paid usage
		call.Request.BudgetUSD = call.Money.Left()
	}
	if call.Progress != nil {
		call.Request.Progress = func(doing string, used harness.Usage) { call.Progress(doing, costOf(used, reserved)) }
	}
	limited, cancel := context.WithTimeoutCause(ctx, call.Settings.Timeout(), run.ErrTimeout)
	defer cancel()
	outcome, err := call.Place.RunAgent(limited, call.Tier.Agent, call.Request)
	answer := costOf(outcome.Usage, reserved)
	answer.Text = outcome.Answer
	complete := err == nil && outcome.Failure == nil && limited.Err() == nil
	call.Money.End(job, answer.MeteredUSD, complete && !outcome.Usage.Unreported)
	if guess := outcome.Usage.Unpriced; outcome.Usage.Unreported {
		c.Notices.Once(fmt.Sprintf("%s; such a run is charged the $%.2f that was reserved for it", guess, reserved))
	} else if guess != "" {
		c.Notices.Once(guess)
	}
	if len(outcome.Denied) > 0 && !call.Request.ReadOnly {
		c.Notices.Event(denials(call, outcome.Denied))
	}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case limited.Err() != nil:
		err = run.BeadFailure(refs.ExecutionFailed, "", "the agent %w after %v", run.ErrTimeout, call.Settings.Timeout())
	case outcome.Failure != nil:
		err = c.blame(call, outcome.Failure)
	}
	return answer, err
}

func denials(call Call, denied []string) string {
	list := clip.Text(call.Settings.Masker.Mask(strings.Join(denied, ", ")), 300)
	return fmt.Sprintf("%s's own permissions refused %s: %s", call.Tier.Harness, cmp.Or(call.Request.BeadID, "the agent"), list)
}

// JobOf names a kind of call for the budget.
func JobOf(tier config.Tier, review bool) budget.Job {
	return budget.Job{Review: review, Harness: tier.Harness, Model: tier.Model}
}

// costOf says what a run costs. One that has reported nothing is charged what was reserved for it.
func costOf(usage harness.Usage, reserved float64) Answer {
	answer := Answer{
		UnbilledUSD: usage.CoveredUSD, CostUnknown: usage.Unpriced != "",
		InputTokens: usage.InputTokens, OutputTokens: usage.OutputTokens, Billing: usage.Billing,
	}
	switch {
	case usage.Unreported:
		answer.MeteredUSD = max(usage.CostUSD, reserved)
	case usage.Billing == config.Metered:
		answer.MeteredUSD = usage.CostUSD
	default:
		answer.UnbilledUSD = usage.CostUSD
	}
	return answer
}

func (a Answer) addTo(r *refs.Result) {
	r.InputTokens += a.InputTokens
	r.OutputTokens += a.OutputTokens
	r.CostUSD += a.MeteredUSD
	r.UnbilledUSD += a.UnbilledUSD
	r.CostUnknown = r.CostUnknown || a.CostUnknown
}

// blame decides whose fault an agent's failure is, and sets aside an account that is at a limit.
func (c *Caller) blame(call Call, f *harness.Failure) *run.Failure {
	tier, said := call.Tier, call.Settings.Masker.Mask(clip.Text(f.Message, 600))
	setAside := func(fault refs.Fault, what string, pause time.Duration) *run.Failure {
		limit := &route.Limit{Fault: fault, Message: fmt.Sprintf("%s %s: %s", tier.Harness, what, said), Until: time.Now().Add(pause)}
		if f.ResetAt.After(time.Now()) {
			limit.Until = f.ResetAt
			limit.Message += "; it resets at " + f.ResetAt.Local().Format(time.DateTime)
		}
		c.Limits.Add(tier.Agent.Account(), limit)
		return run.ExternalFailure(fault, limit)
	}
	switch f.Cause {
	case harness.RateLimit:
		return setAside(refs.FaultRateLimit, "is rate-limited", time.Minute)
	case harness.Quota:
		return setAside(refs.FaultQuota, "is out of credit or quota", time.Hour)
	case harness.Server:
		return setAside(refs.FaultServer, "cannot reach its provider", 2*time.Minute)
	case harness.Budget:
		return run.ExternalFailure(refs.FaultCostCap, fmt.Errorf("the run has used up its share of the cost cap, $%.2f: %s", call.Request.BudgetUSD, said))
	case harness.Credentials:
		return run.ExternalFailure(refs.FaultCredentials, hint.With(fmt.Errorf("%s has no valid credentials: %s", tier.Harness, said),
			"log in to %s or set its API key, then run 'git ddx run --text hello' to try it", tier.Harness))
	case harness.UnknownModel:
		return run.ExternalFailure(refs.FaultUnknownModel, hint.With(fmt.Errorf("%s does not know the model '%s': %s", tier.Harness, tier.Model, said),
			"correct --model, or the tier in %s", config.File))
	case harness.Unsuitable:
		next := cmp.Or(f.Hint, "choose another model or effort, with flags or in the tier in "+config.File)
		return run.ExternalFailure(refs.FaultUnknownModel, hint.With(fmt.Errorf("%s cannot use the model '%s': %s", tier.Harness, tier.Model, said), "%s", next))
	case harness.Blocked:
		return run.BeadFailure(refs.ExecutionFailed, "", "the provider blocked this task: %s", said)
	case harness.Missing:
		return run.ExternalFailure(refs.FaultMissing, hint.With(fmt.Errorf("cannot start the harness '%s': %s", tier.Harness, said),
			"install it or correct %s; it runs in a worktree, so a script in the project must be committed", config.File))
	case harness.Overflow:
		return run.BeadFailure(refs.ExecutionFailed, "", "the agent ran out of context: %s", said)
	}
	return run.BeadFailure(refs.ExecutionFailed, "", "the agent failed: %s", said)
}
