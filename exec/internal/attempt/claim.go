package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/budget"
	"github.com/git-ddx/git-ddx/exec/internal/evidence"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/request"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// ErrTaken reports a bead whose claim changed after the queue was read.
var ErrTaken = errors.New("somebody else has just taken it")

// Runner is what the attempts of one process share.
type Runner struct {
	Project  run.Project
	Options  run.Options
	Observer run.Observer
	Notices  *run.Notices
	Agents   *Caller
	Budget   *budget.Budget
	Checks   *gate.Memory
	Store    *evidence.Store
	Base     *land.Base
	Requests *request.Follower
	// From is the commit that agents start on, if not the base's tip.
	From gitstore.OID

	identity *refs.Worker
	// holding counts the claims that were taken and not given up.
	holding atomic.Int64
}

// Start makes the runner able to claim beads and run programs. The caller must call Stop.
func (r *Runner) Start(ctx context.Context) (err error) {
	if err := r.Store.Workspaces.Start(); err != nil {
		return err
	}
	if r.identity, err = r.Project.Ledger.NewWorker(ctx); err != nil {
		r.Store.Workspaces.Close()
	}
	return err
}

// Worker names the process in its claims. It must have been started.
func (r *Runner) Worker() life.WorkerID { return r.identity.ID }

// Stop kills whatever is still running, and ends the worker.
func (r *Runner) Stop() {
	r.Store.Workspaces.Close()
	r.identity.Close(r.holding.Load() == 0)
}

// Offer is a plan with its money set aside, whose bead is yet to be claimed.
type Offer struct {
	plan  Plan
	tip   land.Tip
	id    life.AttemptID
	money *budget.Reservation
}

// Excludes reports whether the offer takes files or a shared budget for itself. It must then be claimed before the
// next offer is made, so that the next can see that.
func (o Offer) Excludes() bool { return len(o.plan.reserves()) > 0 || o.plan.sharesBudget() }

// Offer sets money aside for a plan. view is the queue at tip, which the plan was made from. A bead that must wait
// for its files gives land.ErrContested. The caller must pass the offer to [Runner.Claim].
func (r *Runner) Offer(ctx context.Context, plan Plan, tip land.Tip, view *queue.View) (Offer, error) {
	if err := r.wantedUpstream(tip, plan.Bead.ID); err != nil {
		return Offer{}, err
	}
	plan, tip, err := r.aim(ctx, plan, tip, view)
	if err != nil {
		return Offer{}, err
	}
	if files := plan.reserves(); len(files) > 0 {
		if err := r.Base.Available(tip, plan.Bead.ID, files); err != nil {
			return Offer{}, err
		}
	}
	spent, err := r.spentOn(plan)
	if err != nil {
		return Offer{}, err
	}
	offer := Offer{plan: plan, tip: tip, id: refs.NewAttemptID()}
	offer.money, err = r.Budget.Reserve(plan.budgetRequest(offer.id, spent))
	return offer, err
}

// Claim claims the beads of some offers in one push. For each it returns an attempt, or else an error.
func (r *Runner) Claim(ctx context.Context, view *queue.View, offers ...Offer) ([]*Attempt, []error) {
	bids := make([]refs.Bid, len(offers))
	for i, o := range offers {
		bids[i] = refs.Bid{Bead: o.plan.Bead.ID, Seen: o.plan.Claim.Rev, Claimed: life.Claimed{
			Holder: life.Holder{Worker: r.identity.ID, Token: o.id}, Term: time.Duration(o.plan.Settings.Config.Lease),
			Rules: o.plan.Settings.Rules(), ExpectedUSD: o.money.Expected(),
			OnlyLands: o.plan.OnlyLands(),
		}}
		if o.tip.Target != nil && o.tip.Target.Revises {
			bids[i].Claimed.Revises = o.tip.Target.Head
		}
	}
	// An interrupt in mid-push could leave a claim on the remote that nobody knows to release.
	pushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	r.holding.Add(int64(len(bids)))
	attempts, errs := make([]*Attempt, len(offers)), make([]error, len(offers))
	for i, grant := range r.Project.Ledger.Acquire(pushing, bids...) {
		if attempts[i], errs[i] = r.accept(ctx, offers[i], grant, view); errs[i] != nil {
			offers[i].money.Release()
		}
	}
	return attempts, errs
}

func (r *Runner) accept(ctx context.Context, o Offer, grant refs.Grant, view *queue.View) (*Attempt, error) {
	if errors.Is(grant.Err, life.ErrChanged) || errors.As(grant.Err, new(*life.HeldError)) {
		r.holding.Add(-1)
		return nil, ErrTaken
	} else if grant.Err != nil {
		return nil, grant.Err // the push may have arrived, so the claim counts as held
	}
	plan := o.plan
	tip, err := r.reserve(ctx, plan, o.tip, grant.Lease)
	if err != nil {
		return nil, err
	}
	result := newResult(plan, o.id, *grant.Claim.Holder(), cmp.Or(r.From, tip.Commit))
	envelope, reverted := envelopeFor(r.Project.Repo, plan, view)
	return &Attempt{
		runner: r, plan: plan, settings: plan.Settings, id: o.id, tip: tip, lease: grant.Lease, money: o.money,
		envelope: envelope, kept: plan.Resumed, reverted: reverted, watch: r.Base.Watch(plan.Settings, plan.Bead, tip.Commit),
		journal: evidence.NewJournal(result, r.Store.Workspaces.ProcsID(), r.Observer), logs: evidence.FolderOf(r.Project.Repo, o.id),
	}, nil
}

// reserve makes sure that a bead which has conflicted has its files to itself, and returns the tip to
// start from. If not, it gives the claim back.
func (r *Runner) reserve(ctx context.Context, plan Plan, tip land.Tip, lease *refs.Lease) (land.Tip, error) {
	files := plan.reserves()
	if len(files) == 0 {
		return tip, nil
	}
	now, err := r.Base.Reserve(ctx, plan.Settings, plan.Bead.ID, files)
	if err == nil {
		err = r.Base.StillWanted(plan.Bead, now.Commit)
	}
	if err == nil {
		return now, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	lease.Charge(0)
	if released := lease.End(ctx, life.Released{Token: lease.Token}); released == nil || errors.Is(released, refs.ErrUnshared) {
		r.holding.Add(-1)
	}
	if f := run.FailureIn(err); f != nil && f.Fault == refs.FaultSuperseded {
		return tip, ErrTaken
	}
	return tip, err
}

// wantedUpstream refuses a bead that the upstream has settled in commits which the base could not take in.
func (r *Runner) wantedUpstream(tip land.Tip, id bead.ID) error {
	if tip.Remote == "" || tip.Remote == tip.Commit {
		return nil
	}
	view, err := r.Project.Queue.ViewAt(tip.Remote)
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
	if seen, err := r.Project.Repo.Contains(tip.Commit, tip.Remote); err != nil || seen || status == bead.Open {
		return err
	}
	return &UnworkableError{hint.With(fmt.Errorf("it is %s on %s", status, tip.Upstream), "run 'git ddx sync'")}
}

// newResult is an attempt's record before anything has happened.
func newResult(plan Plan, id life.AttemptID, holder life.Holder, base gitstore.OID) refs.Result {
	author := plan.Author()
	result := refs.Result{
		Version: refs.Version, BeadID: plan.Bead.ID, AttemptID: id, Title: plan.Settings.Masker.Mask(plan.Bead.Title), BaseRev: base,
		Harness: author.Harness, Model: author.Model, Power: author.Power, Routing: plan.Routing,
		By: holder.Name, Host: holder.Host, StartedAt: time.Now().UTC(),
	}
	if plan.Confirms {
		result.Resumed = plan.Claim.Context.Split.Attempt
	}
	if kept := plan.Resumed; kept != nil {
		result.Resumed, result.ResultRev, result.PreserveRef = kept.Attempt, kept.Commit, refs.IterationRef(plan.Bead.ID, kept.Attempt)
		result.Proof = kept.Proof
		if kept.ApprovedBy != "" && kept.Stage == life.Approved {
			result.Review = &refs.Review{Verdict: refs.Approve, Findings: []life.Finding{}, By: kept.ApprovedBy}
		}
	}
	return result
}
