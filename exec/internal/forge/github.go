package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-github/v93/github"
	"github.com/tidwall/gjson"
)

type gitHub struct {
	api         *github.Client
	web         *http.Client
	owner, name string
	graphQL     string
	// reviews holds the GraphQL name of a review by each login that has been seen to write one.
	reviews sync.Map
}

func newGitHub(l Location, web *http.Client) (Forge, error) {
	base := l.api()
	api, err := github.NewClient(github.WithHTTPClient(web), github.WithURLs(&base, &base), github.WithDisableRateLimitCheck())
	g := &gitHub{api: api, web: web, graphQL: strings.TrimSuffix(base, "v3/") + "graphql"}
	g.owner, g.name = l.ownerAndName()
	return g, err
}

func gitHubPages[T any](get func(github.ListOptions) ([]T, *github.Response, error)) ([]T, error) {
	return allPages(func(page int) ([]T, int, error) {
		items, response, err := get(github.ListOptions{Page: page, PerPage: pageSize})
		return items, valueOf(response).NextPage, err
	})
}

func gitHubUser(u *github.User) User { return User{u.GetID(), u.GetLogin()} }

func (g *gitHub) Access(ctx context.Context) (Access, error) {
	repo, _, err := g.api.Repositories.Get(ctx, g.owner, g.name)
	if err != nil {
		return Access{}, err
	}
	user, _, err := g.api.Users.Get(ctx, "")
	if statusOf(err) == http.StatusForbidden { // the token of an App or a workflow, which has no user and is not told its rights
		return Access{CanWrite: true}, nil
	}
	return Access{gitHubUser(user), repo.GetPermissions().GetPush()}, err
}

func (g *gitHub) MayWrite(ctx context.Context, user User) (bool, error) {
	level, _, err := g.api.Repositories.GetPermissionLevel(ctx, g.owner, g.name, user.Login)
	switch statusOf(err) {
	case http.StatusNotFound: // a bot, or an account that is gone
		return false, nil
	case http.StatusForbidden: // only those who may push may ask, which leaves out a fork's owner
		return g.reviewerMayWrite(ctx, user)
	}
	return level.GetPermission() == "admin" || level.GetPermission() == "write", err
}

// reviewerMayWrite asks what GitHub tells anybody of a review's author. Each line comment is part of a review.
func (g *gitHub) reviewerMayWrite(ctx context.Context, user User) (bool, error) {
	if strings.EqualFold(user.Login, g.owner) {
		return true, nil
	}
	review, seen := g.reviews.Load(user.Login)
	if !seen {
		return false, errUntold
	}
	data, err := g.query(ctx, "query($id: ID!) { node(id: $id) { ... on PullRequestReview { "+
		"authorCanPushToRepository } } }", variables{"id": review})
	return data.Get("node.authorCanPushToRepository").Bool(), err
}

func gitHubRequest(pull *github.PullRequest) Request {
	r := Request{Number: pull.GetNumber(), URL: pull.GetHTMLURL(), State: Open, Draft: pull.GetDraft(), Head: pull.GetHead().GetSHA(), nodeID: pull.GetNodeID()}
	switch {
	case !pull.GetMergedAt().IsZero():
		r.State = Merged
	case pull.GetState() == "closed":
		r.State = Closed
	}
	return r
}

func (g *gitHub) Find(ctx context.Context, from Branches) (*Request, error) {
	from.Fork = cmp.Or(from.Fork, g.owner+"/"+g.name) // without an owner, the filter is ignored
	pulls, _, err := g.api.PullRequests.List(ctx, g.owner, g.name, &github.PullRequestListOptions{State: "open", Head: from.head(), Base: from.Base})
	if err != nil || len(pulls) == 0 {
		return nil, err
	}
	return new(gitHubRequest(pulls[0])), nil
}

func (g *gitHub) Create(ctx context.Context, from Branches, text Text) (Request, error) {
	pull, _, err := g.api.PullRequests.Create(ctx, g.owner, g.name, github.CreatePullRequest{
		Head: from.head(), Base: from.Base, Title: &text.Title, Body: &text.Body, Draft: &text.Draft,
	})
	return gitHubRequest(pull), err
}

func (g *gitHub) Request(ctx context.Context, number int) (Request, error) {
	pull, _, err := g.api.PullRequests.Get(ctx, g.owner, g.name, number)
	return gitHubRequest(pull), err
}

func (g *gitHub) Update(ctx context.Context, r Request, text Text) error {
	_, _, err := g.api.PullRequests.Edit(ctx, g.owner, g.name, r.Number, &github.PullRequest{Title: &text.Title, Body: &text.Body})
	if err != nil || !r.Draft || text.Draft {
		return err
	}
	return g.mutate(ctx, "markPullRequestReadyForReview", map[string]string{"pullRequestId": r.nodeID})
}

// AutoMerge also joins a merge queue, where the base has one.
func (g *gitHub) AutoMerge(ctx context.Context, r Request, keepCommits bool) error {
	repo, _, err := g.api.Repositories.Get(ctx, g.owner, g.name)
	if err != nil {
		return err
	}
	method := "squash"
	switch {
	case repo.GetAllowSquashMerge() && !keepCommits:
	case repo.GetAllowMergeCommit():
		method = "merge"
	case repo.GetAllowRebaseMerge():
		method = "rebase"
	}
	err = g.mutate(ctx, "enablePullRequestAutoMerge", map[string]string{"pullRequestId": r.nodeID, "expectedHeadOid": r.Head, "mergeMethod": strings.ToUpper(method)})
	// GitHub refuses to wait for rules that are met already. "Unstable" is about checks that they do not require.
	if err != nil && regexp.MustCompile(`in (clean|unstable|has_hooks) status`).MatchString(err.Error()) {
		_, _, err = g.api.PullRequests.Merge(ctx, g.owner, g.name, r.Number, "", &github.PullRequestOptions{SHA: r.Head, MergeMethod: method})
	}
	return err
}

// mutate does what only GraphQL can.
func (g *gitHub) mutate(ctx context.Context, name string, input map[string]string) error {
	_, err := g.query(ctx, "mutation($input: "+strings.ToUpper(name[:1])+name[1:]+"Input!) { "+name+"(input: "+
		"$input) { clientMutationId } }", variables{"input": input})
	return err
}

type variables map[string]any

// query sends GraphQL, and returns the reply's data.
func (g *gitHub) query(ctx context.Context, text string, values variables) (gjson.Result, error) {
	request, err := g.api.NewRequest(ctx, http.MethodPost, g.graphQL,
		map[string]any{"query": text, "variables": values})
	if err != nil {
		return gjson.Result{}, err
	}
	var result struct {
		Data   json.RawMessage
		Errors []struct{ Message string }
	}
	if _, err = g.api.Do(request, &result); err == nil && len(result.Errors) > 0 {
		err = errors.New(result.Errors[0].Message)
	}
	return gjson.ParseBytes(result.Data), err
}

func (g *gitHub) Comments(ctx context.Context, number int) ([]Comment, error) {
	reviews, err := gitHubPages(func(page github.ListOptions) ([]*github.PullRequestReview, *github.Response, error) {
		return g.api.PullRequests.ListReviews(ctx, g.owner, g.name, number, &page)
	})
	if err != nil {
		return nil, err
	}
	onLines, err := gitHubPages(func(page github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
		return g.api.PullRequests.ListComments(ctx, g.owner, g.name, number, &github.PullRequestListCommentsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, err
	}
	if onLines, err = g.unresolved(ctx, number, onLines); err != nil {
		return nil, err
	}
	remarks, err := g.IssueComments(ctx, number)
	kinds := map[string]CommentKind{"CHANGES_REQUESTED": ChangesRequested, "APPROVED": Approval, "COMMENTED": Remark}
	withdrawn := map[int64]bool{}
	return slices.Concat(
		remarks,
		convert(reviews, func(r *github.PullRequestReview) (Comment, bool) {
			kind, counts := kinds[r.GetState()]
			withdrawn[r.GetID()] = !counts
			g.reviews.Store(r.GetUser().GetLogin(), r.GetNodeID())
			return Comment{ID: r.GetID(), Kind: kind, Author: gitHubUser(r.User), Text: r.GetBody(), At: r.GetSubmittedAt().Time}, counts
		}),
		convert(onLines, func(c *github.PullRequestComment) (Comment, bool) {
			return Comment{
				ID: c.GetID(), Kind: OnLine, Author: gitHubUser(c.User), Text: c.GetBody(), At: c.GetCreatedAt().Time,
				Path: c.GetPath(), Line: cmp.Or(c.GetLine(), c.GetOriginalLine()),
			}, !withdrawn[c.GetPullRequestReviewID()]
		}),
	), err
}

// unresolved leaves out the comments of resolved threads, which only GraphQL knows of.
func (g *gitHub) unresolved(ctx context.Context, number int,
	comments []*github.PullRequestComment,
) ([]*github.PullRequestComment, error) {
	resolved := map[int64]bool{} // by a thread's first comment, to which all its others reply
	asked := variables{"owner": g.owner, "name": g.name, "number": number}
	for more := len(comments) > 0; more; {
		data, err := g.query(ctx, `query($owner: String!, $name: String!, $number: Int!, $after: String) {
			repository(owner: $owner, name: $name) { pullRequest(number: $number) {
				reviewThreads(first: 100, after: $after) {
				pageInfo { hasNextPage endCursor }
				nodes { isResolved comments(first: 1) { nodes { id } } } } } } }`, asked)
		if err != nil {
			return nil, err
		}
		threads := data.Get("repository.pullRequest.reviewThreads")
		for _, first := range threads.Get("nodes.#(isResolved==true)#.comments.nodes.0.id").Array() {
			if i := slices.IndexFunc(comments,
				func(c *github.PullRequestComment) bool { return c.GetNodeID() == first.Str }); i >= 0 {
				resolved[comments[i].GetID()] = true
			}
		}
		more, asked["after"] = threads.Get("pageInfo.hasNextPage").Bool(), threads.Get("pageInfo.endCursor").Str
	}
	return slices.DeleteFunc(comments, func(c *github.PullRequestComment) bool {
		return resolved[cmp.Or(c.GetInReplyTo(), c.GetID())]
	}), nil
}

func (g *gitHub) Reply(ctx context.Context, number int, text string) error {
	return g.CommentOnIssue(ctx, number, text)
}

func (g *gitHub) Issues(ctx context.Context, label string) ([]Issue, error) {
	issues, err := gitHubPages(func(page github.ListOptions) ([]*github.Issue, *github.Response, error) {
		return g.api.Issues.ListByRepo(ctx, g.owner, g.name, &github.IssueListByRepoOptions{State: "open", Labels: []string{label}, ListOptions: page})
	})
	return convert(issues, func(i *github.Issue) (Issue, bool) {
		return Issue{
			Number: i.GetNumber(), URL: i.GetHTMLURL(), Title: i.GetTitle(), Body: i.GetBody(), Author: gitHubUser(i.User),
			Labels:    convert(i.Labels, func(l *github.Label) (string, bool) { return l.GetName(), true }),
			CreatedAt: i.GetCreatedAt().Time, UpdatedAt: i.GetUpdatedAt().Time,
		}, !i.IsPullRequest()
	}), err
}

func (g *gitHub) IssueComments(ctx context.Context, number int) ([]Comment, error) {
	comments, err := gitHubPages(func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return g.api.Issues.ListComments(ctx, g.owner, g.name, number, &github.IssueListCommentsOptions{ListOptions: page})
	})
	return convert(comments, func(c *github.IssueComment) (Comment, bool) {
		return Comment{ID: c.GetID(), Kind: Remark, Author: gitHubUser(c.User), Text: c.GetBody(), At: c.GetCreatedAt().Time}, true
	}), err
}

func (g *gitHub) CommentOnIssue(ctx context.Context, number int, text string) error {
	_, _, err := g.api.Issues.CreateComment(ctx, g.owner, g.name, number, github.IssueCommentRequest{Body: text})
	return err
}
