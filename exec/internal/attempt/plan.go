package attempt

import (
	"cmp"
	"fmt"

	"github.com/git-ddx/git-ddx/exec/internal/budget"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// UnworkableError is something about one bead that rules an attempt out, and stops no other.
type UnworkableError struct{ Err error }

func (e *UnworkableError) Error() string { return e.Err.Error() }
func (e *UnworkableError) Unwrap() error { return e.Err }

// Plan is an attempt that has its bead and its agents, and no claim yet.
type Plan struct {
	Settings    *run.Settings
	Bead        *bead.Bead
	Attachments []refs.Attachment
	// Claim is the bead's claim as the queue was read.
	Claim refs.Claim
	// Whole is the bead that this one is a part of, and whose budget it shares, or nil.
	Whole *queue.Whole
	// Resumed is the earlier result that the attempt can finish without an implementer, or nil.
	Resumed *life.Kept

	// Confirms is set if the attempt has no implementer because it judges what the bead's children have landed.
	Confirms bool

	// MayMendBase is set if the attempt counts even when the base is already known to fail.
	MayMendBase bool
	// Urgent is set if the attempt starts even though other beads are changing the files in which this one conflicted.
	Urgent bool

	Role        config.Role
	Persona     personas.Persona
	Implementer route.Tier
	// Routing says why that tier was chosen.
	Routing string
	// Reviewer is the tier that is free to review now. Its Agent is nil if no agent will review.
	Reviewer route.Tier

	experience refs.Experience
}

// Plan chooses who would take a step with a bead. With no implementer or no reviewer to be had, the error is a
// *route.Limit. After an error the plan has as much as was found.
func (r *Runner) Plan(s *run.Settings, view *queue.View, item *queue.Item, step life.Step) (p Plan, err error) {
	p = Plan{Settings: s, Claim: item.Claim, Confirms: step == life.Confirm}
	if p.Bead, err = view.Load(item.ID); err != nil {
		return p, err
	}
	if p.experience, err = view.Experience(); err != nil {
		return p, err
	}
	if p.Whole, err = view.WholeOf(item.ID); err != nil {
		return p, err
	}
	if p.Attachments, err = r.Project.Ledger.Attachments(item.ID); err != nil {
		return p, &UnworkableError{err}
	}
	if step == life.Review || step == life.Land {
		p.Resumed = new(*item.Claim.Kept)
		p.Resumed.Branch = r.Base.Branch
	}
	if step == life.Review || step == life.Land && p.Resumed.NoReview && p.Resumed.ApprovedBy == "" && s.Config.Review.ByAgent() {
		p.Resumed.Stage, p.Resumed.ApprovedBy = life.Unreviewed, ""
	}
	switch {
	case p.Confirms && !s.Config.Review.ByAgent():
		return p, nil
	case p.Confirms:
		err = s.NoAgent
	case p.Resumed == nil:
		err = p.chooseImplementer()
	case p.Resumed.Stage == life.Approved || !s.Config.Review.ByAgent():
		return p, nil
	default:
		err = s.NoAgent
	}
	if err != nil {
		return p, err
	}
	if s.Config.Review.ByAgent() {
		p.Reviewer, err = s.Router.Reviewer(s.ReviewPower(p.Author().Power))
	}
	return p, err
}

func (p *Plan) choosePersona() (err error) {
	p.Role = cmp.Or(config.Role(p.Bead.Text(bead.KeyRole)), config.Implementer)
	if p.Persona, err = p.Settings.Library.ForRole(p.Role, p.Settings.Config.PersonaBindings); err != nil {
		return &UnworkableError{err}
	}
	return nil
}

func (p *Plan) chooseImplementer() (err error) {
	if err := p.choosePersona(); err != nil {
		return err
	}
	if p.Settings.NoAgent != nil {
		return p.Settings.NoAgent
	}
	power, why := p.choosePower()
	p.Implementer, err = p.Settings.Router.Implementer(power)
	if p.Routing = why; err == nil && p.Implementer.Power > route.Rungs(p.Settings.Router.Tiers(), power)[0].Power {
		p.Routing = "the account of a lower tier is at a limit"
	}
	return err
}

// Author is the tier whose work the attempt is about: its implementer, or that of the result it resumes.
func (p Plan) Author() config.Tier {
	if kept := p.Resumed; kept != nil {
		return config.Tier{Harness: kept.Harness, Model: kept.Model, Power: kept.Power}
	}
	if split := p.Claim.Context.Split; p.Confirms {
		return config.Tier{Harness: split.Harness, Model: split.Model, Power: split.Power}
	}
	return p.Implementer.Tier
}

// OnlyLands reports whether the attempt would call no agent, because its result is approved already.
func (p Plan) OnlyLands() bool { return p.Resumed != nil && p.Resumed.Stage == life.Approved }

// reserves lists the files that the attempt needs to itself.
func (p Plan) reserves() []string {
	if p.Urgent || p.Resumed != nil || p.Confirms || p.Settings.Config.Land == config.LandBranch {
		return nil
	}
	return p.Claim.Retry.Collides
}

// budgetRequest lists the calls that the attempt may have to pay for. spent is what its bead's budget has lost.
func (p Plan) budgetRequest(id life.AttemptID, spent float64) budget.Request {
	request := budget.Request{Attempt: id}
	for i, tier := range []route.Tier{p.Implementer, p.Reviewer} {
		if tier.Agent != nil && p.Settings.Metered(tier.Tier) {
			request.Metered = append(request.Metered, JobOf(tier.Tier, i == 1))
		}
	}
	if limit := p.Settings.Rules().BudgetUSD; limit > 0 {
		request.BeadLeft = max(limit-spent, 0.01)
	}
	return request
}

func (p Plan) sharesBudget() bool {
	return p.Whole != nil && p.Settings.Rules().BudgetUSD > 0 && !p.OnlyLands()
}

// spentOn returns what has been spent of the budget of a plan's bead. Parts that share one take turns, since each
// may spend all that is left: while another is running, the error is land.ErrContested.
func (r *Runner) spentOn(p Plan) (float64, error) {
	if !p.sharesBudget() {
		return p.Claim.Spent.USD, nil
	}
	for _, id := range p.Whole.Parts {
		if part, err := r.Project.Ledger.Claim(id); err == nil && part.Running() && id != p.Bead.ID {
			return 0, fmt.Errorf("%w: '%s' is spending the budget of '%s'", land.ErrContested, id, p.Whole.ID)
		}
	}
	whole, err := r.Project.Ledger.Claim(p.Whole.ID)
	if parked := whole.Parked(); parked != nil && parked.For == life.OutOfMoney { // since the queue was read
		return 0, ErrTaken
	}
	return whole.Spent.USD, err
}
