package app

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/planner"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// architect is the role that plans.
const architect config.Role = "architect"

// maxDocument is the most text that is put to the architect, at about 130,000 tokens.
const maxDocument = 512 << 10

// Proposal is an architect's plan. Nothing is created until its drafts are.
type Proposal struct {
	// Reply has what the calls cost, and the agent's failure if there was one.
	Reply exec.Reply
	// Text is the plan in our own format. It is set even if it cannot be read, which Fault then explains.
	Text  string
	Plan  queue.Plan
	Fault error
}

// Propose has the architect plan a goal, a document, or both. A plan that cannot be read goes back
// once. An error means that no agent ran.
func (p *Project) Propose(ctx context.Context, goal string, document queue.PlanFile, o run.Options, observer run.Observer) (Proposal, error) {
	request, err := p.planRequest(strings.TrimSpace(goal), document)
	if err != nil {
		return Proposal{}, err
	}
	var proposal Proposal
	corrected := false
	followUp := func(answer string) string {
		proposal.Text = planner.Extract(answer)
		proposal.Plan, proposal.Fault = p.ReadProposal(ctx, proposal.Text, document)
		if proposal.Fault == nil || corrected {
			return ""
		}
		corrected = true
		p.notifier.Warn("the plan goes back to be corrected: " + proposal.Fault.Error())
		return request.Correction(proposal.Text, proposal.Fault)
	}
	reply, err := exec.Consult(ctx, p.Exec(), architect, request.Prompt(), followUp, o, observer)
	proposal.Reply = reply
	return proposal, err
}

func (p *Project) planRequest(goal string, document queue.PlanFile) (planner.Request, error) {
	switch {
	case goal == "" && strings.TrimSpace(document.Text) == "":
		return planner.Request{}, Usagef("there is nothing to plan: give a GOAL, or --from a document that is not empty")
	case len(goal)+len(document.Text) > maxDocument:
		return planner.Request{}, hint.With(fmt.Errorf("the document is larger than the limit of %d KiB", maxDocument>>10), "plan it a part at a time")
	}
	cfg, err := config.Load(p.Repo.Root, p.settings.ConfigFile)
	if err != nil {
		return planner.Request{}, err
	}
	t, err := p.Tracker()
	if err != nil {
		return planner.Request{}, err
	}
	existing, err := t.View.Unfinished()
	return planner.Request{Goal: goal, Document: document, Existing: existing, Checks: cfg.Checks.Lines()}, err
}

// ReadProposal returns the beads of a plan in our own format, as the tracker is now. A bead that
// names no source has the whole of the document that the plan was made from.
func (p *Project) ReadProposal(ctx context.Context, text string, document queue.PlanFile) (queue.Plan, error) {
	t, err := p.Tracker()
	if err != nil {
		return queue.Plan{}, err
	}
	template, err := t.Template(BeadFields{})
	if err != nil {
		return queue.Plan{}, err
	}
	template.draft.Source, template.draft.SourceText = document.Name, strings.TrimSpace(document.Text)
	return template.plan(ctx, queue.PlanRequest{File: queue.PlanFile{Text: text}, OwnFormat: true, Document: func(name string) (string, error) {
		if name == document.Name {
			return document.Text, nil
		}
		return p.sourceText(name)
	}})
}

// Estimate is what some beads are likely to cost.
type Estimate struct {
	report.Cost
	// Evidence counts the closed beads whose mean cost it rests on. With none there is no estimate.
	Evidence int
}

// estimatePeriod is how far back the closed beads are that an estimate rests on.
const estimatePeriod = 90 * 24 * time.Hour

// Estimate prices drafts at what the beads that agents closed lately have cost, with their retries and reviews.
func (p *Project) Estimate(drafts []bead.Draft) (Estimate, error) {
	stats, err := report.StatsOf(p.Exec(), time.Now().Add(-estimatePeriod), p.notifier.Warn)
	if err != nil || stats.PerClosed == nil || stats.PerClosed.CostUSD+stats.PerClosed.UnbilledUSD == 0 {
		return Estimate{}, err
	}
	estimate := Estimate{Cost: report.Cost{CostUnknown: stats.PerClosed.CostUnknown}, Evidence: stats.Closed}
	for _, d := range drafts {
		if d.Type != bead.Epic {
			estimate.CostUSD += stats.PerClosed.CostUSD
			estimate.UnbilledUSD += stats.PerClosed.UnbilledUSD
		}
	}
	return estimate, nil
}
