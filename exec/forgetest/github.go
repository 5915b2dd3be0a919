package forgetest

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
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
	f.route(routes, "POST /api/graphql", f.gitHubQuery)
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

func (f *Fake) gitHubQuery(c call) (int, any) {
	found := func(name string, value object) (int, any) { return http.StatusOK, object{"data": object{name: value}} }
	switch query, given := c.body.Get("query").Str, c.body.Get("variables"); {
	case strings.Contains(query, "PullRequestReview { authorCanPushToRepository }"):
		return found("node", object{"authorCanPushToRepository": given.Get("id").Str == "PRR_"+Maintainer})
	case strings.Contains(query, "on RemovedFromMergeQueueEvent { reason beforeCommit { oid } }"):
		number, _ := strconv.Atoi(strings.TrimPrefix(given.Get("id").Str, "PR_"))
		event := object{"reason": "failed_checks", "beforeCommit": object{"oid": f.items[number-1].trial.commit}}
		return found("node", object{"timelineItems": object{"nodes": []object{event}}})
	case strings.Contains(query, "reviewThreads("):
		it := f.items[given.Get("number").Int()-1]
		threads := each(it.notes, func(n note) (object, bool) {
			first := object{"nodes": []object{{"id": fmt.Sprint("PRRC_", n.id)}}}
			return object{"isResolved": slices.Contains(it.resolved, n.Path), "comments": first}, n.Kind == "line" &&
				it.threadOf(n) == n.id
		})
		start := int(given.Get("after").Int())
		end := min(start+fakePage, len(threads))
		return found("repository", object{"pullRequest": object{"reviewThreads": object{
			"nodes":    threads[start:end],
			"pageInfo": object{"hasNextPage": end < len(threads), "endCursor": strconv.Itoa(end)},
		}}})
	}
	return f.gitHubMutation(c)
}

// threadOf returns the ID of the first comment on the file that a note is about.
func (it *item) threadOf(n note) int {
	return it.notes[slices.IndexFunc(it.notes, func(first note) bool { return first.Path == n.Path })].id
}

func (f *Fake) gitHubMutation(c call) (int, any) {
	refuse := func(message string) (int, any) {
		return http.StatusOK, object{"errors": []object{{"message": message}}}
	}
	input := c.body.Get("variables.input")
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
				described := object{
					"id": n.id, "node_id": "PRR_" + n.User, "user": gitHubUser(n.User), "body": n.Text, "state": state, "created_at": n.at, "submitted_at": n.at, "path": n.Path, "line": n.Line,
				}
				if n.Kind == "line" {
					described["node_id"] = fmt.Sprint("PRRC_", n.id)
				}
				if first := c.item.threadOf(n); n.Kind == "line" && first != n.id {
					described["in_reply_to_id"] = first
				}
				return described, listed
			}))
		})
	}
	list("/issues/{number}/comments", map[string]string{"remark": ""})
	list("/pulls/{number}/comments", map[string]string{"line": ""})
	list("/pulls/{number}/reviews", map[string]string{"changes": "CHANGES_REQUESTED", "approval": "APPROVED"})
	f.route(routes, "GET"+gitHubRepo+"/issues/{number}/timeline", func(c call) (int, any) {
		var events []object
		if c.item.trial.commit != "" {
			events = append(events, object{"event": "added_to_merge_queue"},
				object{"event": "removed_from_merge_queue"})
		}
		if c.item.trial.head != f.headOf(c.item) {
			events = append(events, object{"event": "committed"})
		} else if c.item.autoMerge != "" {
			events = append(events, object{"event": "added_to_merge_queue"})
		}
		return http.StatusOK, c.page(events)
	})
	f.route(routes, "POST"+gitHubRepo+"/issues/{number}/comments", func(c call) (int, any) {
		f.note(c.item, Comment{User: Bot, Kind: "remark", Text: c.body.Get("body").Str})
		return http.StatusCreated, object{"id": f.serial}
	})
}

// gitHubCheckRoutes give each status as a run of GitHub Actions. Each has a suite of its own, so all are listed.
func (f *Fake) gitHubCheckRoutes(routes *http.ServeMux) {
	f.route(routes, "GET"+gitHubRepo+"/commits/{commit}/status", func(call) (int, any) {
		return http.StatusOK, object{"state": "pending", "statuses": []object{}}
	})
	list := func(path string, unless Rule, key string, describe func(call, status) (object, bool)) {
		f.route(routes, "GET"+gitHubRepo+path, func(c call) (int, any) {
			if f.has(unless) {
				return http.StatusForbidden, object{"message": "Resource not accessible by personal access token"}
			}
			return http.StatusOK, object{key: c.page(each(f.statuses, func(s status) (object, bool) {
				return describe(c, s)
			}))}
		})
	}
	list("/commits/{commit}/check-runs", NoCheckRuns, "check_runs", func(c call, s status) (object, bool) {
		return object{
			"id": s.id, "name": "ci", "conclusion": s.state, "output": object{"title": s.summary},
			"app": object{"slug": "github-actions"}, "check_suite": object{"id": s.id},
		}, s.commit == c.PathValue("commit")
	})
	list("/actions/runs", NoActions, "workflow_runs", func(c call, s status) (object, bool) {
		run := object{
			"id": s.id, "workflow_id": 1, "event": "pull_request", "check_suite_id": s.id, "conclusion": s.state,
		}
		if s.summary == OtherWorkflow {
			run["workflow_id"] = 2
		}
		return run, s.commit == c.FormValue("head_sha")
	})
	list("/actions/runs/{run}/jobs", NoActions, "jobs", func(c call, s status) (object, bool) {
		return object{"id": s.id, "name": "ci", "conclusion": s.state}, strconv.Itoa(s.id) == c.PathValue("run")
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
