package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/worker"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Step is one attempt that a run would make.
type Step struct {
	BeadID bead.ID `json:"bead_id"`
	Title  string  `json:"title"`
	// After lists the earlier steps that must land first.
	After []bead.ID `json:"after"`
	// Resumes is the attempt whose result would be finished, with no implementer.
	Resumes life.AttemptID `json:"resumes,omitempty"`
	Persona string         `json:"persona"`
	Harness string         `json:"harness"`
	Model   string         `json:"model"`
	Power   config.Power   `json:"power"`
	// Routing says why that tier was chosen.
	Routing  string        `json:"routing,omitempty"`
	Review   config.Review `json:"review"`
	Reviewer *Reviewer     `json:"reviewer"`
	// Prompt is what the implementer would be told. Only [PlanTry] sets it.
	Prompt string `json:"prompt,omitempty"`
}

// Reviewer is the tier that would review a step.
type Reviewer struct {
	Harness string       `json:"harness"`
	Model   string       `json:"model"`
	Power   config.Power `json:"power"`
}

// Plan is what [Work] would do if every attempt landed.
type Plan struct {
	ProjectRoot string            `json:"project_root"`
	Steps       []Step            `json:"steps"`
	Unfinished  []worker.Leftover `json:"unfinished"`
}

// PlanWork changes nothing and does not use the network, so it knows claims as they were last fetched.
func PlanWork(ctx context.Context, p run.Project, o run.Options, observer run.Observer) (Plan, error) {
	plan := Plan{ProjectRoot: p.Repo.Root, Steps: []Step{}}
	w, err := open(ctx, p, o, observer)
	if err != nil {
		return plan, err
	}
	steps, left, err := worker.PlanWork(w)
	for _, step := range steps {
		plan.Steps = append(plan.Steps, stepOf(step))
	}
	plan.Unfinished = left
	return plan, err
}

// PlanTry returns the attempt that [Try] would make, with its exact prompt, and changes nothing.
func PlanTry(ctx context.Context, p run.Project, typed string, o run.Options, observer run.Observer) (Step, error) {
	w, err := open(ctx, p, o, observer)
	if err != nil {
		return Step{}, err
	}
	step, err := worker.PlanTry(ctx, w, typed)
	if err != nil {
		return Step{}, err
	}
	return stepOf(step), nil
}

func stepOf(s worker.Step) Step {
	item, plan, author := s.Item, s.Plan, s.Plan.Author()
	step := Step{
		BeadID: item.ID, Title: item.Title, After: append([]bead.ID{}, item.HeldBy...),
		Persona: plan.Persona.Name, Harness: author.Harness, Model: author.Model, Power: author.Power, Review: plan.Settings.Config.Review,
		Prompt: s.Prompt, Routing: plan.Routing,
	}
	if plan.Resumed != nil {
		step.Resumes = plan.Resumed.Attempt
	}
	if plan.Confirms {
		step.Resumes = plan.Claim.Context.Split.Attempt
	}
	if tier := plan.Reviewer; tier.Agent != nil {
		step.Reviewer = &Reviewer{tier.Harness, tier.Model, tier.Power}
	}
	return step
}
