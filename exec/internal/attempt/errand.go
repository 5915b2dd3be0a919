package attempt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/budget"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Errands makes the calls that belong to no bead. They are within the limits and in the ledger like any other.
type Errands struct {
	Caller *Caller
	Budget *budget.Budget
	// Project is the one that pays.
	Project run.Project
	// Command is the one that asks, as in "plan".
	Command string
}

// CountToday tells a budget what every worker has spent since midnight, as far as this clone has heard.
func CountToday(b *budget.Budget, ledger *refs.Ledger, limit config.Dollars) (err error) {
	now := time.Now()
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	var today refs.Spending
	if limit > 0 {
		if today, err = ledger.SpentSince(midnight); err != nil {
			return fmt.Errorf("cannot count what was spent today: %w", err)
		}
	}
	b.SetDay(float64(limit), midnight, today)
	return nil
}

// Call is [Caller.Call], with money of its own.
func (e Errands) Call(ctx context.Context, call Call) (Answer, error) {
	ledger, perDay := e.Project.Ledger, call.Settings.Config.Budget.PerDay
	metered := call.Settings.Metered(call.Tier.Tier)
	request, write := budget.Request{Attempt: refs.NewAttemptID()}, ledger.WriteHere
	if metered {
		request.Metered = []budget.Job{JobOf(call.Tier.Tier, call.Review)}
	}
	if metered && perDay > 0 { // other clones share that budget
		write = ledger.Write
		if err := ledger.Fetch(ctx); err != nil {
			e.Caller.Notices.Once("the day's budget may not count what other clones have spent: " + err.Error())
		}
	}
	err := CountToday(e.Budget, ledger, perDay)
	if err == nil {
		call.Money, err = e.Budget.Reserve(request)
	}
	if err != nil {
		return Answer{}, err
	}
	defer call.Money.Release()

	// The claim has what is spent as soon as that is known, in case this process is killed.
	var charged float64
	charge := func(write func(context.Context, ...refs.Change) error, usd float64) {
		event := life.Charged{Attempt: request.Attempt, USD: usd}
		err := write(context.WithoutCancel(ctx), refs.On(refs.ErrandID(request.Attempt), event))
		if charged = usd; err != nil && !errors.Is(err, refs.ErrUnshared) {
			e.Caller.Notices.Once("cannot record what is spent: " + err.Error())
		}
	}
	if metered && perDay > 0 {
		charge(write, call.Money.Expected())
	}
	call.Progress = func(_ string, soFar Answer) {
		if soFar.MeteredUSD > charged {
			charge(ledger.WriteHere, soFar.MeteredUSD)
		}
	}
	began := time.Now().UTC()
	answer, err := e.Caller.Call(ctx, call)
	if charged > 0 || answer.MeteredUSD > 0 {
		charge(write, answer.MeteredUSD)
	}
	if err := e.record(request.Attempt, began, call.Tier.Tier, answer); err != nil {
		e.Caller.Notices.Once("cannot record what was spent: " + err.Error())
	}
	return answer, err
}

// record keeps the cost alone, and neither the prompt nor the answer.
func (e Errands) record(id life.AttemptID, began time.Time, tier config.Tier, answer Answer) error {
	if answer.MeteredUSD+answer.UnbilledUSD == 0 {
		return nil
	}
	who, err := e.Project.Repo.Identity()
	if err != nil {
		return err
	}
	host, _ := os.Hostname()
	result := refs.Result{
		BeadID: refs.ErrandID(id), AttemptID: id, Status: refs.Errand, Title: e.Command, By: who.Name, Host: host,
		Harness: tier.Harness, Model: tier.Model, Power: tier.Power, StartedAt: began,
		DurationMS: time.Since(began).Milliseconds(),
	}
	answer.addTo(&result)
	return e.Project.Ledger.Record(result, nil, "")
}
