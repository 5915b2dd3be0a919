package web

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// beadForm is the form for a new bead, if ID is empty, or for changing one. The second also sends each
// field as it was, under "was." and its name, so that saving undoes no change that was made meanwhile.
type beadForm struct {
	ID         bead.ID
	Values     map[string]string
	Priorities []choice
}

// plainFields are the form's fields that are stored as they are typed, under their own names.
func plainFields() []bead.Key {
	return []bead.Key{
		bead.KeyTitle, bead.KeyDescription, bead.KeyAcceptance, bead.KeyVerify, bead.KeyDesign, bead.KeyNotes, bead.KeyPriority, bead.KeyType, bead.KeyAssignee,
	}
}

func newBeadPage(v *visit) (page, error) {
	values := map[string]string{"priority": fmt.Sprint(bead.DefaultPriority), "issue_type": string(bead.Task), "parent": v.query.Get("parent")}
	return page{template: "beadform", Title: "New bead", updates: never, data: beadForm{Values: values, Priorities: priorities()}}, nil
}

func editBeadPage(v *visit) (page, error) {
	_, _, b, err := v.bead()
	if err != nil {
		return page{}, err
	}
	var blockers []string
	for _, edge := range b.Edges {
		if edge.Relation == bead.Blocks {
			blockers = append(blockers, string(edge.On))
		}
	}
	values := map[string]string{"labels": listText(b.Labels), "depends_on": listText(blockers)}
	for _, key := range append(plainFields(), bead.KeyParent) {
		values[string(key)] = app.FieldText(b, key)
	}
	for _, key := range []bead.Key{bead.KeyTitle, bead.KeyType, bead.KeyAssignee} { // a one-line field drops line breaks
		values[string(key)] = strings.Join(strings.Fields(values[string(key)]), " ")
	}
	return page{template: "beadform", Title: "Edit " + string(b.ID), Section: "Board", updates: never, data: beadForm{b.ID, values, priorities()}}, nil
}

// list reads a field of comma-separated words. As on the command line, double quotes keep a comma in a word.
func list(text string) []string {
	words := csv.NewReader(strings.NewReader(strings.TrimSpace(text)))
	words.TrimLeadingSpace, words.LazyQuotes = true, true
	all, _ := words.Read() // with lazy quotes, only the empty text fails
	return bead.CleanLabels(all)
}

func listText(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if strings.ContainsAny(word, `,"`) {
			words[i] = `"` + strings.ReplaceAll(word, `"`, `""`) + `"`
		}
	}
	return strings.Join(words, ", ")
}

// listChanges returns the words that a person has added to a field, and those that they took out.
func listChanges(form url.Values, name string) (added, removed []string) {
	without := func(all, some []string) []string {
		return slices.DeleteFunc(all, func(word string) bool { return slices.Contains(some, word) })
	}
	before, after := form.Get("was."+name), form.Get(name)
	return without(list(after), list(before)), without(list(before), list(after))
}

func createBead(ctx context.Context, a *action) (success, error) {
	form := a.form
	template, err := a.tracker.Template(app.BeadFields{
		Priority: new(cmp.Or(form.Get("priority"), fmt.Sprint(bead.DefaultPriority))), Type: bead.Type(strings.TrimSpace(form.Get("issue_type"))),
		Labels: list(form.Get("labels")), Assignee: strings.TrimSpace(form.Get("assignee")), Verify: form.Get("verify"),
		Parent: strings.TrimSpace(form.Get("parent")), DependsOn: list(form.Get("depends_on")),
	})
	if err != nil {
		return success{}, err
	}
	draft, err := template.Draft(form.Get("title"), nil)
	if err != nil {
		return success{}, err
	}
	draft.Description, draft.Acceptance = form.Get("description"), form.Get("acceptance_criteria")
	draft.Design, draft.Notes = form.Get("design"), form.Get("notes")
	return success{"Created " + string(draft.ID), a.site.beadURL(draft.ID)}, a.tracker.Project.Queue.Create(ctx, draft)
}

func editBead(ctx context.Context, a *action, id bead.ID) (success, error) {
	form := a.form
	edit := app.Edit{Fields: map[bead.Key]string{}, Was: map[bead.Key]string{}}
	for _, key := range append(plainFields(), bead.KeyParent) {
		text, was := form.Get(string(key)), form.Get("was."+string(key))
		if !form.Has(string(key)) || text == was {
			continue
		}
		edit.Was[key] = was
		if key == bead.KeyParent {
			edit.Parent = new(strings.TrimSpace(text))
		} else {
			edit.Fields[key] = text
		}
	}
	edit.AddLabels, edit.RemoveLabels = listChanges(form, "labels")
	edit.AddNeeds, edit.RemoveNeeds = listChanges(form, "depends_on")
	if edit.Empty() {
		return success{"Nothing was changed", a.site.beadURL(id)}, nil
	}
	return success{"Saved " + string(id), a.site.beadURL(id)}, a.tracker.Update(ctx, id, edit)
}
