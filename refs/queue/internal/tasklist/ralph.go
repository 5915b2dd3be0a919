package tasklist

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// storiesOf returns the list of stories in a prd.json, or nothing.
func storiesOf(root gjson.Result) gjson.Result {
	if stories := firstOf(root, "userStories", "user_stories"); stories.IsArray() {
		return stories
	}
	for _, stories := range []gjson.Result{root.Get("stories"), root.Get("tasks"), root} {
		if stories.IsArray() && stories.Get("0.passes").Exists() {
			return stories
		}
	}
	return gjson.Result{}
}

var storyDependencyKeys = []string{"dependsOn", "depends_on", "dependencies", "blockedBy"}

// ralph reads a prd.json. Ralph works the stories one after another by priority, so each waits for
// the one before, unless the file names dependencies. Every such file counts from US-001, so the
// IDs begin with the feature's name.
func (r *reader) ralph(root gjson.Result) error {
	stories := items(storiesOf(root))
	name := firstOf(root, "branchName", "name", "project", "title").String()
	feature := strings.ToLower(slug(path.Base(name)))
	idOf := func(own string) string { return strings.TrimPrefix(feature+"-"+slug(own), "-") }
	stated := slices.ContainsFunc(stories, func(story gjson.Result) bool { return len(items(firstOf(story, storyDependencyKeys...))) > 0 })

	rows := make([]*row, len(stories))
	for i, story := range stories {
		status, err := r.storyStatus(story)
		if err != nil {
			return err
		}
		w := newRow(idOf(cmp.Or(story.Get("id").String(), fmt.Sprint("story-", i+1))), firstOf(story, "title", "name", "description").String(), status)
		w.set(bead.KeyDescription, prose(story.Get("description")))
		w.set(bead.KeyAcceptance, prose(firstOf(story, "acceptanceCriteria", "acceptance_criteria", "acceptance", "steps")))
		w.set(bead.KeyDesign, prose(story.Get("technicalNotes")))
		w.set(bead.KeyNotes, prose(story.Get("notes")))
		w.setLabels(texts(story.Get("labels")))
		for _, on := range texts(firstOf(story, storyDependencyKeys...)) {
			w.link(idOf(on), bead.Blocks)
		}
		if feature != "" {
			w.link(feature, bead.ParentChild)
		}
		rows[i] = w
	}
	if !stated {
		chain(stories, rows)
	}
	if feature != "" && len(rows) > 0 {
		if err := r.add(root, featureRow(root, feature, rows)); err != nil {
			return err
		}
	}
	for i, w := range rows {
		if err := r.add(stories[i], w); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) storyStatus(story gjson.Result) (bead.Status, error) {
	passes := story.Get("passes")
	word := strings.ToLower(passes.String())
	switch {
	case !story.IsObject():
		return "", r.errorAt(story, "a story must be an object")
	case word == "true":
		return bead.Closed, nil
	case word != "false" && word != "":
		return "", r.errorAt(passes, "'passes' must be true or false, not %.40s", passes.Raw)
	}
	status := bead.ForeignStatus(story.Get("status").String())
	if status == bead.Closed && word == "false" {
		return bead.Open, nil
	}
	return status, nil
}

func (w *row) finished() bool { return bead.Status(w.fields.Text(bead.KeyStatus)).Finished() }

// chain makes each open story wait for the open one before it.
func chain(stories []gjson.Result, rows []*row) {
	order, ranks := make([]int, len(stories)), make([]float64, len(stories))
	for i, story := range stories {
		order[i], ranks[i] = i, story.Get("priority").Float()
		if priority, isWord := bead.ForeignPriority(story.Get("priority").Str); isWord {
			ranks[i] = float64(priority)
		} else if !story.Get("priority").Exists() && i > 0 {
			ranks[i] = ranks[i-1]
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(ranks[a], ranks[b]) })
	order = slices.DeleteFunc(order, func(i int) bool { return rows[i].finished() })
	for i := 1; i < len(order); i++ {
		rows[order[i]].link(rows[order[i-1]].id, bead.Blocks)
	}
}

func featureRow(root gjson.Result, id string, stories []*row) *row {
	status := bead.Closed
	if slices.ContainsFunc(stories, func(w *row) bool { return !w.finished() }) {
		status = bead.Open
	}
	title := firstOf(root, "title", "name", "project").String()
	if branch := root.Get("branchName").String(); branch != "" {
		title = strings.TrimPrefix(title+": "+path.Base(branch), ": ")
	}
	w := newRow(id, cmp.Or(strings.TrimSpace(title), id), status)
	w.set(bead.KeyType, string(bead.Epic))
	w.set(bead.KeyDescription, prose(root.Get("description")))
	return w
}
