package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func readPlan(ctx context.Context, template app.Template, path string) (queue.Plan, error) {
	if path != "-" {
		plan, err := template.PlanPath(ctx, path)
		return plan, withInputName(path, err)
	}
	text, err := readInputText(path)
	if err != nil {
		return queue.Plan{}, err
	}
	plan, err := template.PlanText(ctx, queue.PlanFile{Text: text})
	return plan, withInputName(path, err)
}

func withInputName(path string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", inputName(path), err)
	}
	return nil
}

// describePlan says how a document was read, and what may be wrong with that.
func (c *cli) describePlan(plan queue.Plan, name string) {
	switch {
	case len(plan.Drafts) == 0:
		c.notef("every task in %s is finished, so there is nothing to create", name)
	case plan.Finished > 0:
		c.notef("read %s as %s, and left out %s", name, plan.Shape, ui.Count(plan.Finished, "finished task"))
	default:
		c.notef("read %s as %s", name, plan.Shape)
	}
	c.warnOfPlan(plan)
}

func (c *cli) warnOfPlan(plan queue.Plan) {
	for _, warning := range plan.Warnings {
		c.Warn(warning)
	}
}

// accountForLines says what becomes of each line of a plan.
func (c *cli) accountForLines(plan queue.Plan) {
	places := placesOf(plan.Drafts)
	for _, span := range plan.Spans {
		lines := fmt.Sprint(span.From)
		if span.To > span.From {
			lines += fmt.Sprintf("-%d", span.To)
		}
		if span.File != "" {
			lines = span.File + ":" + lines
		}
		use := strings.TrimSpace(string(span.Use) + " " + places[span.Bead])
		if span.Doubtful {
			use += " (a task?)"
		}
		c.notef("%9s  %-28s  %.50s", ui.Line(lines), use, ui.Line(span.Text))
	}
}

// placesOf names beads by their place in a plan, since their IDs are not yet final.
func placesOf(drafts []bead.Draft) map[bead.ID]string {
	places := map[bead.ID]string{}
	for i, d := range drafts {
		places[d.ID] = fmt.Sprintf("#%d", i+1)
	}
	return places
}

// previewDrafts shows beads that are not created.
func (c *cli) previewDrafts(drafts []bead.Draft, asJSON bool) error {
	if asJSON {
		rows := make([]bead.Fields, len(drafts))
		for i, draft := range drafts {
			rows[i] = draft.Row("", time.Now())
		}
		return c.out.JSON(rows)
	}
	drawDrafts(c.out, drafts)
	c.notef("would create %s", ui.Count(len(drafts), "bead"))
	return nil
}

// createDrafts creates beads, and prints their IDs in order.
func (c *cli) createDrafts(ctx context.Context, t app.Tracker, drafts []bead.Draft, asJSON bool) error {
	if err := t.Project.Queue.Create(ctx, drafts...); err != nil {
		return err
	}
	ids := make([]bead.ID, len(drafts))
	for i, draft := range drafts {
		ids[i] = draft.ID
	}
	if asJSON {
		return c.reportBeads(t, ids, true)
	}
	for _, id := range ids {
		c.out.Printf("%s\n", id)
	}
	if len(ids) > 0 {
		c.notef("created %s", ui.Count(len(ids), "bead"))
		c.hintf("run 'git ddx bead dep tree' to see how they are linked")
	}
	return nil
}

// drawDrafts draws each bead below its parent, with what it waits for and its whole verify command.
func drawDrafts(out *ui.Stream, drafts []bead.Draft) {
	places, children := placesOf(drafts), map[bead.ID][]bead.Draft{}
	for _, d := range drafts {
		if places[d.Parent] == "" {
			children[""] = append(children[""], d)
		} else {
			children[d.Parent] = append(children[d.Parent], d)
		}
	}
	var draw func(d bead.Draft, lead, indent string)
	draw = func(d bead.Draft, lead, indent string) {
		out.Printf("%s%s\n", out.Paint(ui.Dim, lead), joinWords(out.Paint(ui.Bold, places[d.ID]), ui.Line(d.Title), out.Paint(ui.Dim, draftRemarks(d, places))))
		if d.Verify != "" {
			for line := range strings.Lines(ui.Text("verify: " + d.Verify)) {
				out.Printf("%s    %s\n", out.Paint(ui.Dim, indent), strings.TrimSuffix(line, "\n"))
			}
		}
		for i, child := range children[d.ID] {
			if i < len(children[d.ID])-1 {
				draw(child, indent+"├─ ", indent+"│  ")
			} else {
				draw(child, indent+"└─ ", indent+"   ")
			}
		}
	}
	for _, root := range children[""] {
		draw(root, "", "")
	}
}

func draftRemarks(d bead.Draft, places map[bead.ID]string) string {
	name := func(id bead.ID) string {
		if place := places[id]; place != "" {
			return place
		}
		return string(id)
	}
	var remarks, after []string
	if d.Type == bead.Epic {
		remarks = append(remarks, "epic")
	}
	if d.Status != "" && d.Status != bead.Open {
		remarks = append(remarks, string(d.Status))
	}
	if d.Parent != "" && places[d.Parent] == "" {
		remarks = append(remarks, "part of "+name(d.Parent))
	}
	for _, id := range d.DependsOn {
		after = append(after, name(id))
	}
	if len(after) > 0 {
		remarks = append(remarks, "after "+strings.Join(after, ", "))
	}
	for _, link := range d.Links {
		remarks = append(remarks, fmt.Sprintf("%s %s", link.Relation, name(link.On)))
	}
	if len(remarks) == 0 {
		return ""
	}
	return ui.Line("(" + strings.Join(remarks, "; ") + ")")
}
