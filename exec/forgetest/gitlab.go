package forgetest

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

const gitLabProject = " /api/v4/projects/{project}"

func gitLabUser(login string) object { return object{"id": userIDs[login], "username": login} }

// gitLabID is that of the repository, or of any fork.
func gitLabID(path string) int {
	if path == "" || path == Path {
		return 1
	}
	return 2
}

func (f *Fake) gitLabItem(it *item) object {
	described := object{
		"id": 100 + it.number, "iid": it.number, "title": it.title, "description": it.body, "state": strings.Replace(it.state, "open", "opened", 1),
		"web_url": fmt.Sprintf("%s/%s/-/issues/%d", f.site.URL, Path, it.number), "labels": []string{it.label}, "author": gitLabUser(Stranger),
		"created_at": epoch, "updated_at": it.updated,
	}
	if it.head != "" {
		described["web_url"] = fmt.Sprintf("%s/%s/-/merge_requests/%d", f.site.URL, Path, it.number)
		described["draft"], described["sha"], described["source_project_id"] = it.draft, f.headOf(it), gitLabID(it.fork)
		described["updated_at"], described["head_pipeline"] = it.opened, f.gitLabPipeline(it)
	}
	return described
}

// gitLabPipeline returns a request's latest, or nil.
func (f *Fake) gitLabPipeline(it *item) object {
	switch head := f.headOf(it); {
	case it.trial.head == head && f.has(MergeTrain):
		return object{
			"sha": it.trial.commit, "ref": fmt.Sprintf("refs/merge-requests/%d/train", it.number),
			"created_at": it.opened,
		}
	case it.trial.head == head:
		return object{"sha": it.trial.commit, "ref": fmt.Sprintf("refs/merge-requests/%d/merge", it.number)}
	case f.has(LatePipelines) && len(f.statusesOf(head)) == 0:
		return nil
	default:
		return object{"sha": head, "ref": it.head}
	}
}

func (f *Fake) gitLabRoutes(routes *http.ServeMux) {
	f.route(routes, "GET /api/v4/user", func(call) (int, any) { return http.StatusOK, gitLabUser(Bot) })
	f.route(routes, "GET"+gitLabProject, func(c call) (int, any) {
		return http.StatusOK, object{"id": gitLabID(c.PathValue("project")), "merge_trains_enabled": f.has(MergeTrain)}
	})
	f.route(routes, "GET"+gitLabProject+"/repository/commits/{commit}", func(c call) (int, any) {
		var parents []string
		for _, it := range f.items {
			if it.trial.commit == c.PathValue("commit") {
				parents = append(parents, it.trial.head)
			}
		}
		return http.StatusOK, object{"parent_ids": parents, "committed_date": epoch}
	})
	f.route(routes, "GET"+gitLabProject+"/members/all/{user}", func(c call) (int, any) {
		if c.PathValue("user") == strconv.Itoa(userIDs[Stranger]) {
			return http.StatusNotFound, object{"message": "404 Not found"}
		}
		return http.StatusOK, object{"access_level": 30}
	})
	f.route(routes, "GET"+gitLabProject+"/issues", func(c call) (int, any) {
		return http.StatusOK, c.page(each(f.items, func(it *item) (object, bool) {
			return f.gitLabItem(it), it.head == "" && it.state+"ed" == c.FormValue("state") && it.label == c.FormValue("labels")
		}))
	})
	f.route(routes, "GET"+gitLabProject+"/repository/commits/{commit}/statuses", func(c call) (int, any) {
		return http.StatusOK, c.page(each(f.statusesOf(c.PathValue("commit")), func(s status) (object, bool) {
			return object{"id": s.id, "name": "ci", "status": strings.Replace(s.state, "failure", "failed", 1), "description": s.summary}, true
		}))
	})
	f.route(routes, "GET"+gitLabProject+"/jobs/{job}/trace", func(c call) (int, any) {
		for _, s := range f.statuses {
			if strconv.Itoa(s.id) == c.PathValue("job") {
				return http.StatusOK, logOf(s.summary)
			}
		}
		return http.StatusNotFound, object{"message": "404 Not found"}
	})
	for _, kind := range []string{"issues", "merge_requests"} {
		f.route(routes, "GET"+gitLabProject+"/"+kind+"/{number}/notes", func(c call) (int, any) { return http.StatusOK, c.page(gitLabNotes(c.item.notes)) })
		f.route(routes, "POST"+gitLabProject+"/"+kind+"/{number}/notes", func(c call) (int, any) {
			f.note(c.item, Comment{User: Bot, Kind: "remark", Text: c.body.Get("body").Str})
			return http.StatusCreated, object{"id": f.serial}
		})
	}
	f.gitLabRequestRoutes(routes)
}

// gitLabNotes gives a review as the reviewer's words, and then a note by the system.
func gitLabNotes(notes []note) (listed []object) {
	for _, n := range notes {
		said := object{"id": 2 * n.id, "author": gitLabUser(n.User), "body": n.Text, "created_at": n.at}
		if n.Kind == "line" {
			said["type"], said["position"] = "DiffNote", object{"new_path": n.Path, "new_line": n.Line}
		}
		if n.Text != "" {
			listed = append(listed, said)
		}
		if body := map[string]string{"changes": "requested changes", "approval": "approved this merge request"}[n.Kind]; body != "" {
			listed = append(listed, object{"id": 2*n.id + 1, "author": gitLabUser(n.User), "body": body, "created_at": n.at, "system": true})
		}
	}
	return listed
}

func (f *Fake) gitLabRequestRoutes(routes *http.ServeMux) {
	const requests = gitLabProject + "/merge_requests"
	setText := func(it *item, c call) {
		it.title, it.draft = strings.CutPrefix(c.body.Get("title").Str, "Draft: ")
		it.body = c.body.Get("description").Str
	}
	f.route(routes, "GET"+requests, func(c call) (int, any) {
		return http.StatusOK, c.page(each(f.items, func(it *item) (object, bool) {
			if it.head != c.FormValue("source_branch") || it.state+"ed" != c.FormValue("state") {
				return nil, false
			}
			return f.gitLabItem(it), true
		}))
	})
	f.route(routes, "POST"+requests, func(c call) (int, any) {
		it := item{head: c.body.Get("source_branch").Str, base: c.body.Get("target_branch").Str}
		setText(&it, c)
		if source := c.PathValue("project"); source != Path && c.body.Get("target_project_id").Int() == 1 {
			it.fork = source
		}
		if f.duplicate(it) || f.headOf(&it) == "" {
			return http.StatusConflict, object{"message": []string{"Another open merge request already exists for this source branch, or there is no such branch"}}
		}
		return http.StatusCreated, f.gitLabItem(f.add(it))
	})
	f.route(routes, "GET"+requests+"/{number}", func(c call) (int, any) { return http.StatusOK, f.gitLabItem(c.item) })
	f.route(routes, "PUT"+requests+"/{number}", func(c call) (int, any) {
		setText(c.item, c)
		return http.StatusOK, f.gitLabItem(c.item)
	})
	f.route(routes, "POST"+gitLabProject+"/merge_trains/merge_requests/{number}", func(c call) (int, any) {
		c.item.autoMerge = c.body.Get("sha").Str
		return http.StatusAccepted, []object{}
	})
	f.route(routes, "PUT"+requests+"/{number}/merge", func(c call) (int, any) {
		head := f.headOf(c.item)
		statuses := f.statusesOf(head)
		switch {
		case f.has(MayNotMerge):
			return http.StatusUnauthorized, object{"message": "401 Unauthorized"}
		case c.item.draft:
			return http.StatusMethodNotAllowed, object{"message": "405 Method Not Allowed"}
		case c.body.Get("sha").Str != head:
			return http.StatusConflict, object{"message": "SHA does not match HEAD of source branch"}
		// A merge train is passed by.
		case !c.body.Get("auto_merge").Bool() || f.gitLabPipeline(c.item) == nil || f.has(MergeTrain),
			len(statuses) > 0 && statuses[len(statuses)-1].state == "success":
			f.squash(c.item)
		default:
			c.item.autoMerge = head
		}
		return http.StatusOK, f.gitLabItem(c.item)
	})
}
