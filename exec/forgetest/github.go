package forgetest

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const gitHubRepo = " /api/v3/repos/" + Path

func gitHubUser(login string) object { return object{"id": userIDs[login], "login": login} }

func (f *Fake) gitHubItem(it *item) object {
	described := object{
		"number": it.number, "node_id": fmt.Sprint("PR_", it.number), "title": it.title, "body": it.body, "state": "closed", "user": gitHubUser(Stranger),
		"html_url": fmt.Sprintf("%s/%s/issues/%d", f.site.URL, Path, it.number), "labels": []object{{"name": it.label}},
		"created_at": epoch, "updated_at": it.updated, "merged_at": nil,
	}
	switch it.state {
	case "open":
		described["state"] = "open"
	case "merged":
		described["merged_at"] = it.updated
	}
	if it.head != "" {
		described["html_url"] = fmt.Sprintf("%s/%s/pull/%d", f.site.URL, Path, it.number)
		described["draft"], described["head"], described["pull_request"] = it.draft, object{"ref": it.head, "sha": f.headOf(it)}, object{}
	}
	return described
}

func (f *Fake) gitHubRoutes(routes *http.ServeMux) {
	f.route(routes, "GET /api/v3/user", func(call) (int, any) { return http.StatusOK, gitHubUser(Bot) })
	f.route(routes, "GET"+gitHubRepo, func(call) (int, any) {
		return http.StatusOK, object{"permissions": object{"push": true}, "allow_squash_merge": true, "allow_merge_commit": true}
	})
	f.route(routes, "GET"+gitHubRepo+"/collaborators/{user}/permission", func(c call) (int, any) {
		return http.StatusOK, object{"permission": map[string]string{Owner: "admin", Bot: "write", Maintainer: "write", Stranger: "read"}[c.PathValue("user")]}
	})
	f.route(routes, "GET"+gitHubRepo+"/issues", func(c call) (int, any) {
		return http.StatusOK, c.page(each(f.items, func(it *item) (object, bool) { // requests are issues too
			return f.gitHubItem(it), it.state == c.FormValue("state") && (it.label == c.FormValue("labels") || it.head != "")
		}))
	})
	f.route(routes, "POST /api/graphql", f.gitHubMutation)
	f.gitHubPullRoutes(routes)
	f.gitHubCommentRoutes(routes)
	f.gitHubCheckRoutes(routes)
}

func (f *Fake) gitHubPullRoutes(routes *http.ServeMux) {
	branch := func(head string) (fork, name string) {
		owner, name, qualified := strings.Cut(head, ":")
		switch {
		case !qualified:
			return "", head
		case owner == Owner:
			return "", name
		}
		return owner + "/app", name
	}
	f.route(routes, "GET"+gitHubRepo+"/pulls", func(c call) (int, any) {
		fork, head := branch(c.FormValue("head"))
		filtered := strings.Contains(c.FormValue("head"), ":")
		return http.StatusOK, c.page(each(f.items, func(it *item) (object, bool) {
			if it.head == "" || it.state != c.FormValue("state") || filtered && (it.head != head || it.fork != fork) {
				return nil, false
			}
			return f.gitHubItem(it), true
		}))
	})
	f.route(routes, "POST"+gitHubRepo+"/pulls", func(c call) (int, any) {
		it := item{title: c.body.Get("title").Str, body: c.body.Get("body").Str, base: c.body.Get("base").Str, draft: c.body.Get("draft").Bool()}
		it.fork, it.head = branch(c.body.Get("head").Str)
		if f.duplicate(it) || f.headOf(&it) == "" {
			return http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"message": "A pull request already exists, or the head is invalid"}}}
		}
		return http.StatusCreated, f.gitHubItem(f.add(it))
	})
	f.route(routes, "GET"+gitHubRepo+"/pulls/{number}", func(c call) (int, any) { return http.StatusOK, f.gitHubItem(c.item) })
	f.route(routes, "PATCH"+gitHubRepo+"/pulls/{number}", func(c call) (int, any) {
		c.item.title, c.item.body = c.body.Get("title").Str, c.body.Get("body").Str
		return http.StatusOK, f.gitHubItem(c.item)
	})
	f.route(routes, "PUT"+gitHubRepo+"/pulls/{number}/merge", func(c call) (int, any) {
		if c.body.Get("sha").Str != f.headOf(c.item) {
			return http.StatusConflict, object{"message": "Head branch was modified"}
		}
		f.squash(c.item)
		return http.StatusOK, object{"merged": true}
	})
}

func (f *Fake) gitHubMutation(c call) (int, any) {
	refuse := func(message string) (int, any) {
		return http.StatusOK, object{"errors": []object{{"message": message}}}
	}
	input := c.body.Get("variables.input")
	if strings.Contains(c.body.Get("query").Str, "PullRequestReview { authorCanPushToRepository }") {
		return http.StatusOK, object{"data": object{"node": object{"authorCanPushToRepository": input.Str == "PRR_"+Maintainer}}}
	}
	number, err := strconv.Atoi(strings.TrimPrefix(input.Get("pullRequestId").Str, "PR_"))
	if err != nil {
		return refuse("Could not resolve to a node")
	}
	it, query := f.items[number-1], c.body.Get("query").Str
	statuses := f.statusesOf(f.headOf(it))
	switch {
	case strings.Contains(query, "MarkPullRequestReadyForReviewInput!) { markPullRequestReadyForReview("):
		it.draft = false
	case !strings.Contains(query, "EnablePullRequestAutoMergeInput!) { enablePullRequestAutoMerge("):
		return refuse("Unknown mutation")
	case it.draft:
		return refuse("Pull request is a draft")
	case len(statuses) > 0 && statuses[len(statuses)-1].state == "success":
		return refuse("Pull request is in clean status")
	case len(statuses) > 0 && statuses[len(statuses)-1].state == "optional":
		return refuse("Pull request is in unstable status")
	default:
		it.autoMerge = input.Get("expectedHeadOid").Str
	}
	return http.StatusOK, object{"data": object{}}
}

func (f *Fake) gitHubCommentRoutes(routes *http.ServeMux) {
	list := func(path string, states map[string]string) {
		f.route(routes, "GET"+gitHubRepo+path, func(c call) (int, any) {
			return http.StatusOK, c.page(each(c.item.notes, func(n note) (object, bool) {
				state, listed := states[n.Kind]
				return object{
					"id": n.id, "node_id": "PRR_" + n.User, "user": gitHubUser(n.User), "body": n.Text, "state": state, "created_at": n.at, "submitted_at": n.at, "path": n.Path, "line": n.Line,
				}, listed
			}))
		})
	}
	list("/issues/{number}/comments", map[string]string{"remark": ""})
	list("/pulls/{number}/comments", map[string]string{"line": ""})
	list("/pulls/{number}/reviews", map[string]string{"changes": "CHANGES_REQUESTED", "approval": "APPROVED"})
	f.route(routes, "POST"+gitHubRepo+"/issues/{number}/comments", func(c call) (int, any) {
		f.note(c.item, Comment{User: Bot, Kind: "remark", Text: c.body.Get("body").Str})
		return http.StatusCreated, object{"id": f.serial}
	})
}

// gitHubCheckRoutes give each status as a run of GitHub Actions. Only the latest run is listed.
func (f *Fake) gitHubCheckRoutes(routes *http.ServeMux) {
	f.route(routes, "GET"+gitHubRepo+"/commits/{commit}/status", func(call) (int, any) {
		return http.StatusOK, object{"state": "pending", "statuses": []object{}}
	})
	f.route(routes, "GET"+gitHubRepo+"/commits/{commit}/check-runs", func(c call) (int, any) {
		statuses := f.statusesOf(c.PathValue("commit"))
		return http.StatusOK, object{"check_runs": c.page(each(statuses[max(len(statuses)-1, 0):], func(s status) (object, bool) {
			return object{"id": s.id, "name": "ci", "conclusion": s.state, "output": object{"title": s.summary}, "app": object{"slug": "github-actions"}}, true
		}))}
	})
	f.route(routes, "GET"+gitHubRepo+"/actions/jobs/{job}/logs", func(c call) (int, any) {
		for _, s := range f.statuses {
			if strconv.Itoa(s.id) == c.PathValue("job") {
				c.w.Header().Set("Location", f.store+"/log?summary="+url.QueryEscape(s.summary))
				return http.StatusFound, ""
			}
		}
		return http.StatusNotFound, object{"message": "Not Found"}
	})
}
