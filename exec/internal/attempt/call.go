package attempt

import (
	"cmp"
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/refs"
)

// call has an agent work in the attempt's workspace. It keeps the prompt and the log as the named
// evidence, adds the cost to the result, and returns the agent's answer, masked.
func (a *Attempt) call(ctx context.Context, tier route.Tier, req harness.Request, promptFile, logFile refs.File) (string, error) {
	mask := a.settings.Masker.Mask
	if err := a.logs.Write(promptFile, mask(req.Prompt)); err != nil {
		return "", err
	}
	log, err := a.logs.Log(logFile, a.settings.Masker)
	if err != nil {
		return "", err
	}
	defer log.Close()
	before := a.journal.Activity().CostUSD
	req.BeadID, req.AttemptID, req.Log = string(a.plan.Bead.ID), string(a.id), log
	req.Env = append(req.Env, "DDX_BASE="+string(a.journal.Result().BaseRev))
	req.Progress = func(doing string, cost float64) {
		a.journal.Show(func(now *run.Activity) { now.Doing, now.CostUSD = mask(doing), before+cost })
	}

	stopWatching, err := run.WatchSettings(a.runner.Project.Repo)
	if err != nil {
		return "", err
	}
	answer, err := a.runner.Agents.Call(ctx, Call{Settings: a.settings, Tier: tier, Place: a.workspace, Request: req, Money: a.money, Review: req.ReadOnly})
	a.lease.Charge(a.money.Expected())
	err = cmp.Or(err, stopWatching())
	a.journal.Amend(func(r *refs.Result) {
		r.InputTokens += answer.InputTokens
		r.OutputTokens += answer.OutputTokens
		r.CostUSD += answer.MeteredUSD
		r.UnbilledUSD += answer.UnbilledUSD
		r.CostUnknown = r.CostUnknown || answer.CostUnknown
	})
	a.journal.Show(func(now *run.Activity) { now.CostUSD = before + answer.MeteredUSD + answer.UnbilledUSD })
	return mask(answer.Text), err
}
