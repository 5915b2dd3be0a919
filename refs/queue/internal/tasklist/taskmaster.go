package tasklist

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// tag is one of the lists in a tasks.json. Each counts its tasks from 1.
type tag struct {
	name  string
	tasks gjson.Result
}

const defaultTag = "master"

// tagsOf returns the lists of a tasks.json: {"TAG": {"tasks": []}}, or the older {"tasks": []}.
func tagsOf(root gjson.Result) []tag {
	if !root.IsObject() {
		return nil
	}
	if tasks := root.Get("tasks"); tasks.IsArray() {
		return []tag{{defaultTag, tasks}}
	}
	var tags []tag
	root.ForEach(func(name, value gjson.Result) bool {
		if tasks := value.Get("tasks"); value.IsObject() && tasks.IsArray() {
			tags = append(tags, tag{name.Str, tasks})
		}
		return true
	})
	return tags
}

func (t tag) id(number string) string {
	if t.name == defaultTag {
		return "tm-" + slug(number)
	}
	return "tm-" + slug(t.name) + "-" + slug(number)
}

func (r *reader) taskMaster(root gjson.Result) error {
	var withWork []string
	for _, t := range tagsOf(root) {
		before := len(r.list.Rows)
		for _, task := range items(t.tasks) {
			if err := r.task(t, task); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(r.list.Rows[before:], func(row Row) bool { return row.Fields.Text(bead.KeyStatus) == string(bead.Open) }) {
			withWork = append(withWork, t.name)
		}
	}
	if len(withWork) > 1 {
		r.list.Warnings = append(r.list.Warnings, "several tags have open tasks, and all are imported with the tag as a label: "+strings.Join(withWork, ", "))
	}
	return nil
}

func (r *reader) task(t tag, task gjson.Result) error {
	number := task.Get("id").String()
	parent, err := r.taskRow(t, task, number)
	if err != nil {
		return err
	}
	for _, on := range texts(firstOf(task, storyDependencyKeys...)) {
		parent.link(t.id(on), bead.Blocks)
	}
	if err := r.add(task, parent); err != nil {
		return err
	}
	subtasks, siblings := items(task.Get("subtasks")), map[string]bool{}
	for _, subtask := range subtasks {
		siblings[subtask.Get("id").String()] = true
	}
	whole := func(own string) string { return number + "." + strings.TrimPrefix(own, number+".") }
	for _, subtask := range subtasks {
		w, err := r.taskRow(t, subtask, whole(subtask.Get("id").String()))
		if err != nil {
			return err
		}
		// Task Master offers no part of a task that is finished or set aside.
		if status := bead.Status(parent.fields.Text(bead.KeyStatus)); !w.finished() && status != bead.Open && status != bead.InProgress {
			w.set(bead.KeyStatus, string(status))
		}
		if !subtask.Get("priority").Exists() {
			w.fields[bead.KeyPriority] = parent.fields[bead.KeyPriority]
		}
		w.link(parent.id, bead.ParentChild)
		for _, on := range texts(subtask.Get("dependencies")) {
			if siblings[on] {
				on = whole(on)
			}
			if on != number {
				w.link(t.id(on), bead.Blocks)
			}
		}
		if err := r.add(subtask, w); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) taskRow(t tag, task gjson.Result, number string) (*row, error) {
	if !task.IsObject() || slug(task.Get("id").String()) == "" {
		return nil, r.errorAt(task, "a task must be an object with an 'id'")
	}
	status := bead.ForeignStatus(firstOf(task, "status", "state").String())
	if firstOf(task, "done", "completed", "passes").Type == gjson.True {
		status = bead.Closed
	}
	w := newRow(t.id(number), firstOf(task, "title", "name").String(), status)
	w.set(bead.KeyDescription, prose(task.Get("description")))
	w.set(bead.KeyDesign, prose(task.Get("details")))
	w.set(bead.KeyAcceptance, prose(firstOf(task, "acceptanceCriteria", "acceptance_criteria"))+"\n\n"+prose(task.Get("testStrategy")))
	if priority, known := bead.ForeignPriority(task.Get("priority").String()); known {
		w.fields[bead.KeyPriority] = bead.Value(priority)
	}
	if t.name != defaultTag {
		w.setLabels([]string{t.name})
	}
	return w, nil
}
