package exec

import (
	"context"
	"errors"
	"slices"
	"time"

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
func PlanWork(ctx context.Context, p Project, o Options, observer Observer) (Plan, error) {
	plan := Plan{ProjectRoot: p.Repo.Root, Steps: []Step{}}
	w, err := newWorker(ctx, p, o, observer)
	if err != nil {
		return plan, err
	}
	if upstream := w.base.Upstream; upstream != nil && w.settings.Load().Land == config.LandAuto {
		w.notice("landings would be pushed to " + upstream.String())
	}
	view, err := p.Queue.View()
	if err != nil {
		return plan, err
	}
	items, err := forecast(view, o.Labels)
	if err != nil {
		return plan, err
	}
	planned := map[bead.ID]bool{}
	for _, item := range items {
		step, _, err := w.step(view, item)
		if errors.As(err, new(*unworkableError)) {
			w.notice("skipping " + string(item.ID) + ": " + err.Error())
			continue
		} else if err != nil {
			return plan, err
		}
		if plan.Steps, planned[item.ID] = append(plan.Steps, step), true; o.Once {
			break
		}
	}
	left, err := leftovers(view, o.Labels, func(bead.ID) bool { return false })
	plan.Unfinished = slices.DeleteFunc(left, func(b Leftover) bool { return planned[b.BeadID] })
	return plan, err
}

// forecast returns the beads in the order in which one job would take them.
func forecast(view *queue.View, labels []string) (order []*queue.Item, err error) {
	items, err := view.Unfinished()
	if err != nil {
		return nil, err
	}
	needs := map[bead.ID][]bead.ID{}
	var candidates []*queue.Item
	for _, item := range items {
		needs[item.ID] = append(needs[item.ID], item.HeldBy...)
		needs[item.Parent()] = append(needs[item.Parent()], item.ID)
		why, err := view.Unworkable(item)
		if err != nil {
			return nil, err
		}
		onlyHeld := item.State == queue.Ready || item.State == queue.Created && len(item.HeldBy) > 0 &&
			item.Status == bead.Open && !item.NotWork && item.DeferUntil.Before(time.Now())
		if (why == "" || onlyHeld) && item.Type != bead.Epic && !item.CoolingDown() && hasLabels(item, labels) {
			candidates = append(candidates, item)
		}
	}
	done := map[bead.ID]bool{}
	for {
		i := slices.IndexFunc(candidates, func(item *queue.Item) bool {
			return !slices.ContainsFunc(needs[item.ID], func(id bead.ID) bool { return !done[id] })
		})
		if i < 0 {
			return order, nil
		}
		order, done[candidates[i].ID] = append(order, candidates[i]), true
		candidates = slices.Delete(candidates, i, i+1)
	}
}

// PlanTry returns the attempt that [Try] would make, with its exact prompt, and changes nothing.
func PlanTry(ctx context.Context, p Project, typed string, o Options, observer Observer) (Step, error) {
	w, err := newWorker(ctx, p, o, observer)
	if err != nil {
		return Step{}, err
	}
	view, err := p.Queue.View()
	if err != nil {
		return Step{}, err
	}
	item, err := view.Find(typed)
	if err != nil {
		return Step{}, err
	}
	if err := requireWorkable(view, item); err != nil {
		w.notice(err.Error())
	}
	step, a, err := w.step(view, item)
	if err != nil && errors.Is(err, a.noAgent) { // the prompt is worth reading even so
		w.notice(err.Error())
	} else if err != nil || step.Resumes != "" {
		return step, err
	}
	retry, err := retryOf(ctx, p, a.progress)
	step.Prompt = envelopeFor(a.settings, view, a.bead, a.persona).Implement(retry)
	return step, err
}

func (w *worker) step(view *queue.View, item *queue.Item) (Step, *attempt, error) {
	a, err := w.plan(view, item)
	if a.bead == nil {
		return Step{}, a, err
	}
	result := a.newResult("", refs.Holder{})
	step := Step{
		BeadID: item.ID, Title: item.Title, After: append([]bead.ID{}, item.HeldBy...), Resumes: result.Resumed,
		Persona: a.persona.Name, Harness: result.Harness, Model: result.Model, Power: result.Power, Review: a.Review,
	}
	if seat := a.reviewSeat; seat.Agent != nil {
		step.Reviewer = &Reviewer{seat.Harness, seat.Model, seat.Power}
	}
	return step, a, err
}
