package tasklist

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue/internal/plan"
)

// issueReference matches "#12", and not "other/repository#12".
var issueReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[^\w/-])#(\d+)\b`) })

// gitHub reads what 'gh issue list --json FIELDS' prints.
func (r *reader) gitHub(root gjson.Result) error {
	stateless := false
	for _, issue := range items(root) {
		number := issueNumber(issue)
		if number == "" || !issue.Get("title").Exists() {
			return r.errorAt(issue, "an issue needs a 'number' and a 'title'")
		}
		stateless = stateless || !firstOf(issue, "state", "closed", "closedAt").Exists() && !issue.Get("closedAt").Exists()
		w := newRow("gh-"+number, issue.Get("title").String(), issueStatus(issue))
		body := plan.ReadIssue(strings.ReplaceAll(issue.Get("body").String(), "\r\n", "\n"))
		w.set(bead.KeyDescription, body.Description)
		w.set(bead.KeyAcceptance, body.Acceptance)
		for key, from := range map[bead.Key]string{
			bead.KeyCreatedAt: "createdAt", bead.KeyUpdatedAt: "updatedAt", bead.KeyClosedAt: "closedAt", bead.KeyCreatedBy: "author.login",
			bead.KeyAssignee: "assignees.0.login", "external_ref": "url", "milestone": "milestone.title",
		} {
			w.set(key, issue.Get(from).String())
		}
		if w.finished() {
			w.set(bead.KeyCloseReason, strings.ToLower(strings.ReplaceAll(issue.Get("stateReason").String(), "_", " ")))
		}
		w.setLabels(labelNames(issue))
		linkIssue(w, issue, body.Needs)
		var comments []bead.Fields
		for _, comment := range items(issue.Get("comments")) {
			if comment.IsObject() {
				comments = append(comments, bead.Fields{
					bead.KeyAuthor: bead.Value(comment.Get("author.login").String()), bead.KeyText: bead.Value(comment.Get("body").String()),
					bead.KeyCreatedAt: bead.Value(comment.Get("createdAt").String()),
				})
			}
		}
		w.fields[bead.KeyComments], _ = json.Marshal(comments)
		if err := r.add(issue, w); err != nil {
			return err
		}
	}
	if stateless {
		r.list.Warnings = append(r.list.Warnings, "the issues have no 'state', so all are taken to be open; add it to the fields after --json")
	}
	return nil
}

func issueNumber(issue gjson.Result) string {
	number := cmp.Or(issue.Get("number").String(), path.Base(issue.Get("url").String()))
	if strings.Trim(number, "0123456789") != "" {
		return ""
	}
	return number
}

func issueStatus(issue gjson.Result) bead.Status {
	if state := issue.Get("state"); state.Exists() {
		return bead.ForeignStatus(state.String())
	}
	if issue.Get("closed").Bool() || issue.Get("closedAt").Time().Year() > 1 {
		return bead.Closed
	}
	return bead.Open
}

func labelNames(issue gjson.Result) []string {
	var names []string
	for _, label := range items(issue.Get("labels")) {
		names = append(names, cmp.Or(label.Get("name").String(), label.Str))
	}
	return names
}

// linkIssue adds GitHub's own links within the repository, and those that the issue's text states.
func linkIssue(w *row, issue gjson.Result, needs []string) {
	link := func(other gjson.Result, relation bead.Relation) {
		here, there := issue.Get("url").String(), other.Get("url").String()
		if number := issueNumber(other); number != "" && (here == "" || there == "" || path.Dir(here) == path.Dir(there)) {
			w.link("gh-"+number, relation)
		}
	}
	link(issue.Get("parent"), bead.ParentChild)
	for _, other := range items(firstOf(issue, "blockedBy.nodes", "blockedBy")) {
		link(other, bead.Blocks)
	}
	for _, match := range issueReference().FindAllStringSubmatch(strings.Join(needs, "\n"), -1) {
		if match[1] != issueNumber(issue.Get("parent")) {
			w.link("gh-"+match[1], bead.Blocks)
		}
	}
}
