package exec

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// errTaken reports a bead whose claim changed after the queue was read.
var errTaken = errors.New("somebody else has just taken it")

// claim chooses who will work a bead and claims it. It claims nothing that could not be seen
// through: with no implementer or no reviewer to be had, the error is a *route.Limit.
func (w *worker) claim(ctx context.Context, tip land.Tip, view *queue.View, item *queue.Item) (*attempt, error) {
	if err := w.wantedUpstream(tip, item.ID); err != nil {
		return nil, err
	}
	a, err := w.plan(view, item)
	if err != nil {
		return nil, err
	}
	b := a.bead
	a.tip, a.envelope = tip, envelopeFor(a.settings, view, b, a.persona)

	id := refs.NewAttemptID()
	terms := refs.Terms{Worker: w.identity.ID, Token: id, Term: time.Duration(a.Lease), Admit: func(c *refs.Claim) error {
		// Any change may mean that the bead has landed since, on a tip that we have not seen.
		if c.Rev != item.Claim.Rev {
			return errTaken
		}
		c.Landed = nil
		return nil
	}}
	// An interrupt in mid-push could leave a claim on the remote that nobody knows to release.
	claiming, cancel := context.WithTimeout(context.WithoutCancel(ctx), windUpTimeout)
	defer cancel()
	w.holding.Add(1)
	lease, claim, err := w.Ledger.Acquire(claiming, b.ID, terms)
	if errors.Is(err, errTaken) || errors.As(err, new(*refs.HeldError)) {
		w.holding.Add(-1)
		return nil, errTaken
	} else if err != nil {
		return nil, err // the push may have arrived, so the claim counts as held
	}
	result := a.newResult(id, *claim.Holder)
	a.lease, a.journal = lease, journal{Version: refs.Version, Result: result, Procs: w.procs.ID(), Activity: Activity{
		BeadID: b.ID, AttemptID: id, Title: result.Title, StartedAt: result.StartedAt,
		Harness: result.Harness, Model: result.Model, Power: result.Power,
	}}
	return a, nil
}

// wantedUpstream refuses a bead that the upstream has settled in commits which the base could not take in.
func (w *worker) wantedUpstream(tip land.Tip, id bead.ID) error {
	if tip.Remote == "" || tip.Remote == tip.Commit {
		return nil
	}
	view, err := w.Queue.ViewAt(tip.Remote)
	if err != nil {
		return err
	}
	b, err := view.Load(id)
	if err != nil { // written here, and not pushed yet
		return nil
	}
	status := b.Status
	if item, err := view.Item(id); err == nil && item.State == queue.Closed {
		status = bead.Closed
	}
	// If the base has seen that too, it has reopened the bead since.
	if seen, err := w.Repo.Contains(tip.Commit, tip.Remote); err != nil || seen || status == bead.Open {
		return err
	}
	return &unworkableError{hint.With(fmt.Errorf("it is %s on %s", status, w.base.Upstream), "run 'git ddx sync'")}
}

// plan returns an attempt that has its bead and its agents, and no claim yet. After an error it
// has as much of those as was found.
func (w *worker) plan(view *queue.View, item *queue.Item) (a *attempt, err error) {
	a = &attempt{worker: w, settings: w.settings.Load(), progress: item.Claim.Progress}
	if a.bead, err = view.Load(item.ID); err != nil {
		return a, err
	}
	a.finished = resumable(w.Project, a.bead, a.progress)
	return a, a.staff()
}

// staff finds the agents that the attempt will need, and money for them.
func (a *attempt) staff() (err error) {
	var power config.Power
	switch {
	case a.finished == nil:
		if a.cast, err = a.settings.cast(a.bead, a.progress); err != nil {
			return err
		}
		power = a.seat.Power
	case a.finished.Stage == refs.Approved || a.Review != config.ReviewAgent:
		return nil
	case a.noAgent != nil:
		return a.noAgent
	default:
		power = a.finished.Power
	}
	if _, err := a.purse.remaining(); err != nil {
		return faulted(refs.FaultCostCap, err)
	}
	if a.Review == config.ReviewAgent {
		a.reviewSeat, err = a.router.Reviewer(a.reviewPower(power))
	}
	return err
}
