package scheduler

import (
	"context"
	"errors"
	"slices"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/exec/internal/worker"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Step is one attempt that a run would make.
type Step struct {
	BeadID bead.ID `json:"bead_id"`
	Title  string  `json:"title"`
	// After lists the earlier steps that must land first.
	After []bead.ID `json:"after"`
	// Resumes is the attempt whose result would be finished, with no implementer.
	Resumes  refs.AttemptID `json:"resumes,omitempty"`
	Persona  string         `json:"persona"`
	Harness  string         `json:"harness"`
	Model    string         `json:"model"`
	Power    config.Power   `json:"power"`
	Review   config.Review  `json:"review"`
	Reviewer *Reviewer      `json:"reviewer"`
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
	ProjectRoot string     `json:"project_root"`
	Steps       []Step     `json:"steps"`
	Unfinished  []Leftover `json:"unfinished"`
}

// PlanWork changes nothing and does not use the network, so it knows claims as they were last fetched.
func PlanWork(w *worker.Worker) (Plan, error) {
	plan := Plan{ProjectRoot: w.Project.Repo.Root, Steps: []Step{}}
	s := w.Settings.Current()
	if upstream := w.Base.Upstream(); upstream != nil && s.Config.Land == config.LandAuto {
		w.Notices.Event("landings would be pushed to " + upstream.String())
	}
	view, err := w.Project.Queue.View()
	if err != nil {
		return plan, err
	}
	items, err := forecast(view, w.Options.Labels)
	if err != nil {
		return plan, err
	}
	planned := map[bead.ID]bool{}
	for _, item := range items {
		next, err := w.Attempts.Plan(s, view, item)
		if errors.As(err, new(*attempt.UnworkableError)) {
			w.Notices.Event("skipping " + string(item.ID) + ": " + err.Error())
			continue
		} else if err != nil {
			return plan, err
		}
		plan.Steps, planned[item.ID] = append(plan.Steps, stepOf(item, next)), true
		if w.Options.Once {
			break
		}
	}
	left, err := leftovers(view, w.Options.Labels, func(bead.ID) bool { return false })
	plan.Unfinished = slices.DeleteFunc(left, func(b Leftover) bool { return planned[b.BeadID] })
	return plan, err
}

// PlanTry returns the attempt that [Try] would make, with its exact prompt, and changes nothing.
func PlanTry(ctx context.Context, w *worker.Worker, typed string) (Step, error) {
	view, err := w.Project.Queue.View()
	if err != nil {
		return Step{}, err
	}
	item, err := view.Find(typed)
	if err != nil {
		return Step{}, err
	}
	if err := requireWorkable(view, item); err != nil {
		w.Notices.Event(err.Error())
	}
	s := w.Settings.Current()
	plan, err := w.Attempts.Plan(s, view, item)
	step := stepOf(item, plan)
	if err != nil && errors.Is(err, s.NoAgent) { // the prompt is worth reading even so
		w.Notices.Event(err.Error())
	} else if err != nil || step.Resumes != "" {
		return step, err
	}
	step.Prompt, err = w.Attempts.Prompt(ctx, plan, view)
	return step, err
}

func stepOf(item *queue.Item, plan attempt.Plan) Step {
	author := plan.Author()
	step := Step{
		BeadID: item.ID, Title: item.Title, After: append([]bead.ID{}, item.HeldBy...),
		Persona: plan.Persona.Name, Harness: author.Harness, Model: author.Model, Power: author.Power, Review: plan.Settings.Config.Review,
	}
	if plan.Resumed != nil {
		step.Resumes = plan.Resumed.Attempt
	}
	if tier := plan.Reviewer; tier.Agent != nil {
		step.Reviewer = &Reviewer{tier.Harness, tier.Model, tier.Power}
	}
	return step
}
