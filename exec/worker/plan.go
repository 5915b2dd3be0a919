package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Step is one attempt that a run would make.
type Step struct {
	Item *queue.Item
	Plan attempt.Plan
	// Prompt is what the implementer would be told. Only [PlanTry] sets it.
	Prompt string
}

// PlanWork returns the attempts that [Work] would make if each landed, and the beads that it would leave.
func PlanWork(w *Worker) (steps []Step, left []Leftover, err error) {
	s := w.Settings.Current()
	if upstream := w.Base.Upstream(); upstream != nil && s.Config.Land == config.LandAuto {
		w.Notices.Event("landings would be pushed to " + upstream.String())
	}
	view, err := w.Project.Queue.View()
	if err != nil {
		return nil, nil, err
	}
	within, err := scopeOf(w.Project, w.Options)
	if err != nil {
		return nil, nil, err
	}
	items, err := forecast(view, within)
	if err != nil {
		return nil, nil, err
	}
	planned := map[bead.ID]bool{}
	for _, item := range items {
		decision, err := view.NextOnceFreed(item)
		if err != nil {
			return nil, nil, err
		}
		next, err := w.Attempts.Plan(s, view, item, decision.Step)
		if errors.As(err, new(*attempt.UnworkableError)) {
			w.Notices.Event("skipping " + string(item.ID) + ": " + err.Error())
			continue
		} else if err != nil {
			return nil, nil, err
		}
		steps, planned[item.ID] = append(steps, Step{Item: item, Plan: next}), true
		if w.Options.Once || len(steps) == w.Options.MaxBeads {
			break
		}
	}
	left, err = leftovers(view, within, func(bead.ID) bool { return false })
	return steps, slices.DeleteFunc(left, func(b Leftover) bool { return planned[b.BeadID] }), err
}

// PlanTry returns the attempt that [Try] would make, with its exact prompt, and changes nothing.
func PlanTry(ctx context.Context, w *Worker, typed string) (Step, error) {
	view, err := w.Project.Queue.View()
	if err != nil {
		return Step{}, err
	}
	item, err := view.Find(typed)
	if err != nil {
		return Step{}, err
	}
	next, err := stepOf(view, item)
	if err != nil {
		w.Notices.Event(err.Error())
	}
	s := w.Settings.Current()
	plan, err := w.Attempts.Plan(s, view, item, next)
	step := Step{Item: item, Plan: plan}
	if err != nil && errors.Is(err, s.NoAgent) { // the prompt is worth reading even so
		w.Notices.Event(err.Error())
	} else if err != nil || plan.Resumed != nil || plan.Confirms {
		return step, err
	}
	step.Prompt, err = w.Attempts.Prompt(ctx, plan, view)
	return step, err
}
