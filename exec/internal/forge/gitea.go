package forge

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"code.gitea.io/sdk/gitea"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

var errAdminsOnly = hint.With(&Caveat{"in an organisation, Gitea tells who may write only to the repository's " +
	"administrators"},
	"no comment is acted on until GITEA_TOKEN is the token of one")

type giteaHost struct {
	url, owner, name string
	web              *http.Client
}

func newGitea(l Location, web *http.Client) Forge {
	g := &giteaHost{url: l.URL, web: web}
	g.owner, g.name = l.ownerAndName()
	return g
}

// api returns a client for one call, since the library keeps its context in the client.
func (g *giteaHost) api(ctx context.Context) *gitea.Client {
	// Without a version to ask for, nothing is sent and nothing can fail.
	client, _ := gitea.NewClient(g.url, gitea.SetContext(ctx), gitea.SetHTTPClient(g.web), gitea.SetGiteaVersion(""))
	return client
}

func giteaPages[T any](get func(gitea.ListOptions) ([]T, *gitea.Response, error)) ([]T, error) {
	return allPages(func(page int) ([]T, int, error) {
		items, response, err := get(gitea.ListOptions{Page: page, PageSize: pageSize})
		return items, valueOf(response).NextPage, err
	})
}

// untilEmpty is giteaPages for the lists that come without a link to their next page.
func untilEmpty[T any](get func(gitea.ListOptions) ([]T, *gitea.Response, error)) ([]T, error) {
	return allPages(func(page int) ([]T, int, error) {
		items, _, err := get(gitea.ListOptions{Page: page, PageSize: pageSize})
		return items, page + 1, err
	})
}

func giteaUser(u *gitea.User) User { return User{valueOf(u).ID, valueOf(u).UserName} }

func (g *giteaHost) Access(ctx context.Context) (Access, error) {
	repo, _, err := g.api(ctx).GetRepo(g.owner, g.name)
	if err != nil {
		return Access{}, err
	}
	me, _, err := g.api(ctx).GetMyUserInfo()
	if statusOf(err) == http.StatusForbidden { // the token lacks the scope read:user
		err = nil
	}
	return Access{giteaUser(me), valueOf(repo.Permissions).Push}, err
}

func (g *giteaHost) MayWrite(ctx context.Context, user User) (bool, error) {
	level, _, err := g.api(ctx).CollaboratorPermission(g.owner, g.name, user.Login)
	switch statusOf(err) {
	case http.StatusNotFound:
		return false, nil
	case http.StatusForbidden: // only an administrator may ask
		return g.assignable(ctx, user)
	}
	return slices.Contains([]gitea.AccessMode{gitea.AccessModeWrite, gitea.AccessModeAdmin, gitea.AccessModeOwner}, valueOf(level).Permission), err
}

// assignable is the same as having write access, except in an organisation, whose teams of readers are assignable too.
func (g *giteaHost) assignable(ctx context.Context, user User) (bool, error) {
	users, _, err := g.api(ctx).GetAssignees(g.owner, g.name)
	if err != nil || !slices.ContainsFunc(users, func(u *gitea.User) bool { return u.ID == user.ID }) {
		return false, err
	}
	if err := g.ownedByUser(users); err != nil {
		return false, err
	}
	return true, nil
}

// ownedByUser goes by the assignees, since only a user is their own repository's.
func (g *giteaHost) ownedByUser(assignees []*gitea.User) error {
	if slices.ContainsFunc(assignees, func(u *gitea.User) bool { return strings.EqualFold(u.UserName, g.owner) }) {
		return nil
	}
	return errAdminsOnly
}

func (g *giteaHost) Audit(ctx context.Context) error {
	if _, _, err := g.api(ctx).CollaboratorPermission(g.owner, g.name, g.owner); !forbidden(err) {
		return nil
	}
	assignees, _, err := g.api(ctx).GetAssignees(g.owner, g.name)
	if err != nil {
		return err
	}
	return g.ownedByUser(assignees)
}

func giteaRequest(pull *gitea.PullRequest) Request {
	p := valueOf(pull)
	r := Request{Number: int(p.Index), URL: p.HTMLURL, State: Open, Draft: p.Draft, Head: valueOf(p.Head).Sha}
	switch {
	case p.HasMerged:
		r.State = Merged
	case p.State == gitea.StateClosed:
		r.State = Closed
	}
	return r
}

// Find looks through the open requests, since Gitea's own look-up may give a closed one.
func (g *giteaHost) Find(ctx context.Context, from Branches) (*Request, error) {
	open, err := giteaPages(func(page gitea.ListOptions) ([]*gitea.PullRequest, *gitea.Response, error) {
		return g.api(ctx).ListRepoPullRequests(g.owner, g.name, gitea.ListPullRequestsOptions{ListOptions: page, State: gitea.StateOpen})
	})
	if err != nil {
		return nil, err
	}
	for _, pull := range open {
		head := valueOf(pull.Head)
		if head.Ref == from.Head && valueOf(pull.Base).Ref == from.Base && strings.EqualFold(valueOf(head.Repository).FullName, cmp.Or(from.Fork, g.owner+"/"+g.name)) {
			return new(giteaRequest(pull)), nil
		}
	}
	return nil, nil
}

func (g *giteaHost) Create(ctx context.Context, from Branches, text Text) (Request, error) {
	pull, _, err := g.api(ctx).CreatePullRequest(g.owner, g.name, gitea.CreatePullRequestOption{Head: from.head(), Base: from.Base, Title: text.titled("WIP: "), Body: text.Body})
	return giteaRequest(pull), err
}

func (g *giteaHost) Request(ctx context.Context, number int) (Request, error) {
	pull, _, err := g.api(ctx).GetPullRequest(g.owner, g.name, int64(number))
	return giteaRequest(pull), err
}

func (g *giteaHost) Update(ctx context.Context, r Request, text Text) error {
	_, _, err := g.api(ctx).EditPullRequest(g.owner, g.name, int64(r.Number), gitea.EditPullRequestOption{Title: text.titled("WIP: "), Body: &text.Body})
	return err
}

func (g *giteaHost) AutoMerge(ctx context.Context, r Request, keepCommits bool) error {
	repo, _, err := g.api(ctx).GetRepo(g.owner, g.name)
	if err != nil {
		return err
	}
	style := cmp.Or(repo.DefaultMergeStyle, gitea.MergeStyleMerge)
	if keepCommits && style == gitea.MergeStyleSquash && repo.AllowMerge {
		style = gitea.MergeStyleMerge
	}
	_, _, err = g.api(ctx).MergePullRequest(g.owner, g.name, int64(r.Number), gitea.MergePullRequestOption{Style: style, HeadCommitId: r.Head, MergeWhenChecksSucceed: true})
	if statusOf(err) == http.StatusConflict && strings.Contains(err.Error(), "already scheduled") {
		return nil
	}
	return err
}

func (g *giteaHost) Comments(ctx context.Context, number int) ([]Comment, error) {
	comments, err := g.IssueComments(ctx, number)
	if err != nil {
		return nil, err
	}
	reviews, err := untilEmpty(func(page gitea.ListOptions) ([]*gitea.PullReview, *gitea.Response, error) {
		return g.api(ctx).ListPullReviews(g.owner, g.name, int64(number), gitea.ListPullReviewsOptions{ListOptions: page})
	})
	kinds := map[gitea.ReviewStateType]CommentKind{gitea.ReviewStateRequestChanges: ChangesRequested, gitea.ReviewStateApproved: Approval, gitea.ReviewStateComment: Remark}
	for _, r := range reviews {
		kind, counts := kinds[r.State]
		if !counts || r.Dismissed {
			continue
		}
		comments = append(comments, Comment{ID: r.ID, Kind: kind, Author: giteaUser(r.Reviewer), Text: r.Body, At: r.Submitted})
		if r.CodeCommentsCount == 0 {
			continue
		}
		onLines, _, err := g.api(ctx).ListPullReviewComments(g.owner, g.name, int64(number), r.ID)
		if err != nil {
			return nil, err
		}
		comments = append(comments, convert(onLines, func(c *gitea.PullReviewComment) (Comment, bool) {
			line := int(cmp.Or(c.LineNum, c.OldLineNum))
			return Comment{ID: c.ID, Kind: OnLine, Author: giteaUser(c.Reviewer), Text: c.Body, At: c.Created, Path: c.Path, Line: line}, c.Resolver == nil
		})...)
	}
	return comments, err
}

func (g *giteaHost) Reply(ctx context.Context, number int, text string) error {
	return g.CommentOnIssue(ctx, number, text)
}

func (g *giteaHost) FailedChecks(ctx context.Context, _ Request, commit string) ([]Check, error) {
	statuses, err := giteaPages(func(page gitea.ListOptions) ([]*gitea.Status, *gitea.Response, error) {
		return g.api(ctx).ListStatuses(g.owner, g.name, commit, gitea.ListStatusesOption{ListOptions: page})
	})
	latest := map[string]int64{}
	for _, s := range statuses {
		latest[s.Context] = max(latest[s.Context], s.ID)
	}
	return convert(statuses, func(s *gitea.Status) (Check, bool) {
		failed := s.State == gitea.StatusFailure || s.State == gitea.StatusError
		return Check{Name: s.Context, Summary: s.Description, URL: s.TargetURL}, failed && s.ID == latest[s.Context]
	}), err
}

// Log gives nothing, because a status does not name its job.
func (g *giteaHost) Log(context.Context, Check) (string, error) { return "", nil }

func (g *giteaHost) Issues(ctx context.Context, label string) ([]Issue, error) {
	issues, err := giteaPages(func(page gitea.ListOptions) ([]*gitea.Issue, *gitea.Response, error) {
		return g.api(ctx).ListRepoIssues(g.owner, g.name, gitea.ListIssueOption{ListOptions: page, State: gitea.StateOpen, Type: gitea.IssueTypeIssue, Labels: []string{label}})
	})
	return convert(issues, func(i *gitea.Issue) (Issue, bool) {
		labels := convert(i.Labels, func(l *gitea.Label) (string, bool) { return l.Name, true })
		issue := Issue{Number: int(i.Index), URL: i.HTMLURL, Title: i.Title, Body: i.Body, Author: giteaUser(i.Poster), Labels: labels, CreatedAt: i.Created, UpdatedAt: i.Updated}
		// For a label that does not exist, Gitea lists every issue.
		return issue, slices.ContainsFunc(labels, func(name string) bool { return strings.EqualFold(name, label) })
	}), err
}

// IssueComments makes one request, since Gitea does not page this list.
func (g *giteaHost) IssueComments(ctx context.Context, number int) ([]Comment, error) {
	comments, _, err := g.api(ctx).ListIssueComments(g.owner, g.name, int64(number), gitea.ListIssueCommentOptions{ListOptions: gitea.ListOptions{Page: -1}})
	return convert(comments, func(c *gitea.Comment) (Comment, bool) {
		return Comment{ID: c.ID, Kind: Remark, Author: giteaUser(c.Poster), Text: c.Body, At: c.Created}, true
	}), err
}

func (g *giteaHost) CommentOnIssue(ctx context.Context, number int, text string) error {
	_, _, err := g.api(ctx).CreateIssueComment(g.owner, g.name, int64(number), gitea.CreateIssueCommentOption{Body: text})
	return err
}
