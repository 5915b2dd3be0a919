package forge

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

type gitLab struct {
	api  *gitlab.Client
	path string
}

func newGitLab(l Location, web *http.Client) (Forge, error) {
	api, err := gitlab.NewAuthSourceClient(gitlab.Unauthenticated{}, gitlab.WithBaseURL(l.api()), gitlab.WithHTTPClient(web), gitlab.WithoutRetries())
	return &gitLab{api, l.Path}, err
}

func gitLabPages[T any](get func(gitlab.ListOptions) ([]T, *gitlab.Response, error)) ([]T, error) {
	return allPages(func(page int) ([]T, int, error) {
		items, response, err := get(gitlab.ListOptions{Page: int64(page), PerPage: pageSize})
		return items, int(valueOf(response).NextPage), err
	})
}

func (g *gitLab) projectID(ctx context.Context, path string) (int64, error) {
	project, _, err := g.api.Projects.GetProject(path, nil, gitlab.WithContext(ctx))
	return valueOf(project).ID, err
}

func (g *gitLab) Access(ctx context.Context) (Access, error) {
	if _, err := g.projectID(ctx, g.path); err != nil {
		return Access{}, err
	}
	me, _, err := g.api.Users.CurrentUser(gitlab.WithContext(ctx))
	if err != nil {
		return Access{}, err
	}
	access := Access{User: User{me.ID, me.Username}}
	access.CanWrite, err = g.MayWrite(ctx, access.User)
	return access, err
}

func (g *gitLab) Audit(context.Context) error { return nil }

func (g *gitLab) MayWrite(ctx context.Context, user User) (bool, error) {
	member, _, err := g.api.ProjectMembers.GetInheritedProjectMember(g.path, user.ID, gitlab.WithContext(ctx))
	if statusOf(err) == http.StatusNotFound {
		return false, nil
	}
	return valueOf(member).AccessLevel >= gitlab.DeveloperPermissions, err
}

func gitLabRequest(mr gitlab.BasicMergeRequest) Request {
	state := cmp.Or(map[string]State{"merged": Merged, "closed": Closed}[mr.State], Open)
	return Request{Number: int(mr.IID), URL: mr.WebURL, State: state, Draft: mr.Draft, Head: mr.SHA}
}

func (g *gitLab) Find(ctx context.Context, from Branches) (*Request, error) {
	source, err := g.projectID(ctx, cmp.Or(from.Fork, g.path))
	if err != nil {
		return nil, err
	}
	found, err := gitLabPages(func(page gitlab.ListOptions) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		options := &gitlab.ListProjectMergeRequestsOptions{ListOptions: page, State: new("opened"), SourceBranch: &from.Head, TargetBranch: &from.Base}
		return g.api.MergeRequests.ListProjectMergeRequests(g.path, options, gitlab.WithContext(ctx))
	})
	for _, mr := range found {
		if mr.SourceProjectID == source { // anybody's fork can have a branch of that name
			return new(gitLabRequest(*mr)), nil
		}
	}
	return nil, err
}

func (text Text) titled(draftPrefix string) string {
	if text.Draft {
		return draftPrefix + text.Title
	}
	return text.Title
}

func (g *gitLab) Create(ctx context.Context, from Branches, text Text) (Request, error) {
	target, err := g.projectID(ctx, g.path)
	if err != nil {
		return Request{}, err
	}
	mr, _, err := g.api.MergeRequests.CreateMergeRequest(cmp.Or(from.Fork, g.path), &gitlab.CreateMergeRequestOptions{
		Title: new(text.titled("Draft: ")), Description: &text.Body, SourceBranch: &from.Head, TargetBranch: &from.Base, TargetProjectID: &target,
	}, gitlab.WithContext(ctx))
	return gitLabRequest(valueOf(mr).BasicMergeRequest), err
}

func (g *gitLab) Request(ctx context.Context, number int) (Request, error) {
	found, _, err := g.api.MergeRequests.GetMergeRequest(g.path, int64(number), nil, gitlab.WithContext(ctx))
	mr := valueOf(found)
	r, latest := gitLabRequest(mr.BasicMergeRequest), valueOf(mr.HeadPipeline)
	r.pipeline, r.updated = pipeline{latest.SHA, latest.Ref, valueOf(latest.CreatedAt)}, valueOf(mr.UpdatedAt)
	return r, err
}

func (g *gitLab) Update(ctx context.Context, r Request, text Text) error {
	options := &gitlab.UpdateMergeRequestOptions{Title: new(text.titled("Draft: ")), Description: &text.Body}
	_, _, err := g.api.MergeRequests.UpdateMergeRequest(g.path, int64(r.Number), options, gitlab.WithContext(ctx))
	return err
}

// gitLabComment reads a note. GitLab records a reviewer's decision as a note of its own making.
func gitLabComment(note *gitlab.Note) (Comment, bool) {
	c := Comment{ID: note.ID, Kind: Remark, Author: User{note.Author.ID, note.Author.Username}, Text: note.Body, At: valueOf(note.CreatedAt)}
	switch {
	case note.Resolved || note.Internal: // what is internal must not reach a commit
		return c, false
	case note.System && strings.HasPrefix(note.Body, "requested changes"):
		c.Kind, c.Text = ChangesRequested, ""
	case note.System && strings.HasPrefix(note.Body, "approved this"):
		c.Kind, c.Text = Approval, ""
	case note.System:
		return c, false
	case note.Position != nil:
		c.Kind, c.Path, c.Line = OnLine, cmp.Or(note.Position.NewPath, note.Position.OldPath), int(cmp.Or(note.Position.NewLine, note.Position.OldLine))
	}
	return c, true
}

func (g *gitLab) Comments(ctx context.Context, number int) ([]Comment, error) {
	notes, err := gitLabPages(func(page gitlab.ListOptions) ([]*gitlab.Note, *gitlab.Response, error) {
		return g.api.Notes.ListMergeRequestNotes(g.path, int64(number), &gitlab.ListMergeRequestNotesOptions{ListOptions: page, Sort: new("asc")}, gitlab.WithContext(ctx))
	})
	return convert(notes, gitLabComment), err
}

func (g *gitLab) Reply(ctx context.Context, number int, text string) error {
	_, _, err := g.api.Notes.CreateMergeRequestNote(g.path, int64(number), &gitlab.CreateMergeRequestNoteOptions{Body: &text}, gitlab.WithContext(ctx))
	return err
}

func (g *gitLab) Log(ctx context.Context, check Check) (string, error) {
	trace, _, err := g.api.Jobs.GetTraceFile(g.path, check.job, gitlab.WithContext(ctx))
	if statusOf(err) == http.StatusNotFound { // the status came from outside, and is no job
		return "", nil
	} else if err != nil {
		return "", err
	}
	log, err := io.ReadAll(trace)
	return endOf(log), err
}

func (g *gitLab) Issues(ctx context.Context, label string) ([]Issue, error) {
	issues, err := gitLabPages(func(page gitlab.ListOptions) ([]*gitlab.Issue, *gitlab.Response, error) {
		options := &gitlab.ListProjectIssuesOptions{ListOptions: page, State: new("opened"), Labels: &gitlab.LabelOptions{label}}
		return g.api.Issues.ListProjectIssues(g.path, options, gitlab.WithContext(ctx))
	})
	return convert(issues, func(i *gitlab.Issue) (Issue, bool) {
		author := valueOf(i.Author)
		return Issue{
			Number: int(i.IID), URL: i.WebURL, Title: i.Title, Body: i.Description, Author: User{author.ID, author.Username}, Labels: i.Labels,
			CreatedAt: valueOf(i.CreatedAt), UpdatedAt: valueOf(i.UpdatedAt),
		}, !i.Confidential // a bead is as public as the code
	}), err
}

func (g *gitLab) IssueComments(ctx context.Context, number int) ([]Comment, error) {
	notes, err := gitLabPages(func(page gitlab.ListOptions) ([]*gitlab.Note, *gitlab.Response, error) {
		return g.api.Notes.ListIssueNotes(g.path, int64(number), &gitlab.ListIssueNotesOptions{ListOptions: page, Sort: new("asc")}, gitlab.WithContext(ctx))
	})
	return convert(notes, gitLabComment), err
}

func (g *gitLab) CommentOnIssue(ctx context.Context, number int, text string) error {
	_, _, err := g.api.Notes.CreateIssueNote(g.path, int64(number), &gitlab.CreateIssueNoteOptions{Body: &text}, gitlab.WithContext(ctx))
	return err
}
