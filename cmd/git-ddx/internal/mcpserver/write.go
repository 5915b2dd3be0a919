package mcpserver

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

type createInput struct {
	Title       string   `json:"title"`
	Description string   `json:"description,omitempty" jsonschema:"what to change, in which files, and why"`
	Acceptance  string   `json:"acceptance,omitempty" jsonschema:"criteria that a reviewer can confirm"`
	Verify      string   `json:"verify,omitempty" jsonschema:"a shell command that passes only once it is done"`
	Priority    *int     `json:"priority,omitempty" jsonschema:"0 (most urgent) to 4"`
	Type        string   `json:"type,omitempty" jsonschema:"task, bug, feature, chore or epic"`
	Labels      []string `json:"labels,omitempty"`
	Parent      string   `json:"parent,omitempty"`
	DependsOn   []string `json:"depends_on,omitempty" jsonschema:"beads that must close first"`
}

func priorityText(priority *int) *string {
	if priority == nil {
		return nil
	}
	return new(strconv.Itoa(*priority))
}

func create(ctx context.Context, r *request, in createInput) (summary, error) {
	template, err := r.Template(app.BeadFields{
		Priority: priorityText(in.Priority), Type: bead.Type(in.Type), Labels: in.Labels, Verify: in.Verify, Parent: in.Parent, DependsOn: in.DependsOn,
	})
	if err != nil {
		return summary{}, err
	}
	draft, err := template.Draft(in.Title, nil)
	if err != nil {
		return summary{}, err
	}
	draft.Description, draft.Acceptance = in.Description, in.Acceptance
	if err := r.Project.Queue.Create(ctx, draft); err != nil {
		return summary{}, err
	}
	return r.current(draft.ID)
}

type planInput struct {
	Markdown string `json:"markdown" jsonschema:"An optional '# TITLE' and text make an epic. Each '## TITLE' starts a bead: its description, then lines 'Depends on: TITLE, ID', 'Verify: COMMAND', 'Source: FILE.md#HEADING' and last 'Acceptance: TEXT'. Beads that run in parallel should touch different files. Checklists are read too."`
	DryRun   bool   `json:"dry_run,omitempty" jsonschema:"check it, and create nothing"`
}

type plannedBead struct {
	ID        bead.ID   `json:"id"`
	Title     string    `json:"title"`
	Parent    bead.ID   `json:"parent,omitempty"`
	DependsOn []bead.ID `json:"depends_on,omitempty"`
	Verify    string    `json:"verify,omitempty"`
}

type planResult struct {
	Created  bool          `json:"created"`
	Beads    []plannedBead `json:"beads"`
	ReadAs   string        `json:"read_as"`
	Finished int           `json:"finished_tasks,omitempty"`
}

func plan(ctx context.Context, r *request, in planInput) (planResult, error) {
	template, err := r.Template(app.BeadFields{})
	if err != nil {
		return planResult{}, err
	}
	text, err := bead.ReadText(strings.NewReader(in.Markdown))
	if err != nil {
		return planResult{}, err
	}
	p, err := template.PlanText(ctx, queue.PlanFile{Text: text})
	if err != nil {
		return planResult{}, err
	}
	result := planResult{Created: !in.DryRun, Beads: make([]plannedBead, len(p.Drafts)), ReadAs: p.Shape, Finished: p.Finished}
	for i, d := range p.Drafts {
		result.Beads[i] = plannedBead{d.ID, d.Title, d.Parent, d.DependsOn, d.Verify}
	}
	for _, warning := range p.Warnings {
		r.Warn(warning)
	}
	if in.DryRun {
		return result, nil
	}
	return result, r.Project.Queue.Create(ctx, p.Drafts...)
}

type updateInput struct {
	ID           string   `json:"id"`
	Title        *string  `json:"title,omitempty"`
	Description  *string  `json:"description,omitempty"`
	Acceptance   *string  `json:"acceptance,omitempty"`
	Verify       *string  `json:"verify,omitempty"`
	Notes        *string  `json:"notes,omitempty"`
	Priority     *int     `json:"priority,omitempty"`
	Parent       *string  `json:"parent,omitempty"`
	AddLabels    []string `json:"add_labels,omitempty"`
	RemoveLabels []string `json:"remove_labels,omitempty"`
}

func update(ctx context.Context, r *request, in updateInput) (summary, error) {
	item, err := r.View.Find(in.ID)
	if err != nil {
		return summary{}, err
	}
	edit := app.Edit{Fields: map[bead.Key]string{}, AddLabels: in.AddLabels, RemoveLabels: in.RemoveLabels, Parent: in.Parent}
	for key, text := range map[bead.Key]*string{
		bead.KeyTitle: in.Title, bead.KeyDescription: in.Description, bead.KeyAcceptance: in.Acceptance, bead.KeyVerify: in.Verify,
		bead.KeyNotes: in.Notes, bead.KeyPriority: priorityText(in.Priority),
	} {
		if text != nil {
			edit.Fields[key] = *text
		}
	}
	if err := r.Update(ctx, item.ID, edit); err != nil {
		return summary{}, err
	}
	return r.current(item.ID)
}

type textInput struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

func comment(ctx context.Context, r *request, in textInput) (summary, error) {
	item, err := r.View.Find(in.ID)
	if err != nil {
		return summary{}, err
	}
	return summarise(item), r.Comment(ctx, item.ID, in.Text)
}

func answer(ctx context.Context, r *request, in textInput) (summary, error) {
	item, err := r.View.Find(in.ID)
	if err != nil {
		return summary{}, err
	}
	if err := r.Answer(ctx, item.ID, in.Text); err != nil {
		return summary{}, err
	}
	return r.current(item.ID)
}

type dependInput struct {
	ID     string `json:"id"`
	On     string `json:"on"`
	Remove bool   `json:"remove,omitempty"`
}

func depend(ctx context.Context, r *request, in dependInput) (summary, error) {
	item, err := r.View.Find(in.ID)
	if err != nil {
		return summary{}, err
	}
	if in.Remove {
		err = r.Project.Queue.Unlink(ctx, item.ID, bead.Blocks, in.On)
	} else {
		_, err = r.Link(ctx, item.ID, string(bead.Blocks), in.On)
	}
	if err != nil {
		return summary{}, err
	}
	return r.current(item.ID)
}

type stateInput struct {
	ID     string `json:"id"`
	Action string `json:"action" jsonschema:"close, reopen, block, unblock or accept"`
	Reason string `json:"reason,omitempty" jsonschema:"needed to block"`
}

func setState(ctx context.Context, r *request, in stateInput) (summary, error) {
	item, err := r.View.Find(in.ID)
	if err != nil {
		return summary{}, err
	}
	switch in.Action {
	case "close":
		err = r.Close(ctx, in.Reason, item.ID)
	case "reopen":
		err = r.Reopen(ctx, in.Reason, item.ID)
	case "block":
		err = r.Block(ctx, in.Reason, item.ID)
	case "unblock":
		err = r.Unblock(ctx, item.ID)
	case "accept":
		err = r.Accept(ctx, item.ID)
	default:
		err = fmt.Errorf("the action must be close, reopen, block, unblock or accept, not '%.40s'", in.Action)
	}
	if err != nil {
		return summary{}, err
	}
	return r.current(item.ID)
}
