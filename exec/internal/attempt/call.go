package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/git-ddx/git-ddx/exec/internal/evidence"
	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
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
	req.BeadID, req.AttemptID, req.Log = string(a.plan.Bead.ID), string(a.id), log
	envelope := a.envelope
	if req.ReadOnly {
		envelope.Bead = a.beadNow()
	}
	req.Attachments = envelope.Files()
	req.Env = append(req.Env, "DDX_BASE="+string(a.journal.Result().BaseRev))
	before, expected := a.journal.Result().CostUSD, a.money.Expected()
	progress := func(doing string, soFar Answer) {
		a.journal.Calling(evidence.Call{
			Billing: soFar.Billing, MeteredUSD: soFar.MeteredUSD,
			UnbilledUSD: soFar.UnbilledUSD,
		})
		a.journal.Doing(mask(doing))
		a.lease.Charge(max(expected, before+soFar.MeteredUSD))
	}

	stopWatching, err := run.WatchSettings(a.runner.Project.Repo)
	if err != nil {
		return "", err
	}
	answer, err := a.runner.Agents.Call(ctx, Call{
		Settings: a.settings, Tier: tier, Place: a.workspace, Request: req, Money: a.money, Review: req.ReadOnly,
		Progress: progress,
	})
	a.lease.Charge(a.money.Expected())
	a.journal.Called(answer.addTo)
	return mask(answer.Text), cmp.Or(err, stopWatching(), a.chargeWhole(ctx))
}

// chargeWhole counts what the attempt has cost against the bead that its own is a part of.
func (a *Attempt) chargeWhole(ctx context.Context) error {
	usd := a.journal.Result().CostUSD
	if a.plan.Whole == nil || usd == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	err := a.runner.Project.Ledger.Send(ctx, a.plan.Whole.ID,
		life.Charged{Attempt: a.id, USD: usd, Rules: a.settings.Rules()})
	if err != nil && !errors.Is(err, refs.ErrUnshared) {
		return fmt.Errorf("cannot charge '%s' for its part: %w", a.plan.Whole.ID, err)
	}
	return nil
}
