package forge

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// ErrNoPipeline reports a request that GitLab would merge unchecked if it were asked now.
var ErrNoPipeline = errors.New("GitLab has not yet started a pipeline for it, so the next 'work' or 'sync' asks again")

// pipelineWait is how long a request must be unchanged and without a pipeline before it is taken to have none.
const pipelineWait = 5 * time.Minute

// pipeline is a run of GitLab's CI. Its commit is a trial merge if the project has merged results or merge trains.
type pipeline struct {
	commit, ref string
	created     time.Time
}

// tests reports whether a pipeline is for a commit. Just after a push, a request still has the one for the
// commit before.
func (g *gitLab) tests(ctx context.Context, p pipeline, commit string) (bool, error) {
	switch {
	case p.commit == commit:
		return true, nil
	case !strings.HasPrefix(p.ref, "refs/merge-requests/"):
		return false, nil
	case strings.HasSuffix(p.ref, "/merge"):
		merge, _, err := g.api.Commits.GetCommit(g.path, p.commit, nil, gitlab.WithContext(ctx))
		return slices.Contains(valueOf(merge).ParentIDs, commit), err
	case strings.HasSuffix(p.ref, "/train"): // which may have squashed or rebased it
		own, _, err := g.api.Commits.GetCommit(g.path, commit, nil, gitlab.WithContext(ctx))
		return err == nil && p.created.After(valueOf(own.CommittedDate)), err
	}
	return false, nil
}

func (g *gitLab) FailedChecks(ctx context.Context, r Request, commit string) ([]Check, error) {
	statuses, err := g.statuses(ctx, commit)
	if err != nil {
		return nil, err
	}
	if r.pipeline.commit != commit {
		var merged []*gitlab.CommitStatus
		current, err := g.tests(ctx, r.pipeline, commit)
		if current {
			merged, err = g.statuses(ctx, r.pipeline.commit)
		}
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, merged...)
	}
	latest := map[string]int64{} // a commit can have several pipelines
	for _, s := range statuses {
		latest[s.Name] = max(latest[s.Name], s.ID)
	}
	return convert(statuses, func(s *gitlab.CommitStatus) (Check, bool) {
		check := Check{Name: s.Name, Summary: s.Description, URL: s.TargetURL, job: s.ID}
		return check, s.Status == "failed" && !s.AllowFailure && s.ID == latest[s.Name]
	}), nil
}

func (g *gitLab) statuses(ctx context.Context, commit string) ([]*gitlab.CommitStatus, error) {
	return gitLabPages(func(page gitlab.ListOptions) ([]*gitlab.CommitStatus, *gitlab.Response, error) {
		return g.api.Commits.GetCommitStatuses(g.path, commit, &gitlab.GetCommitStatusesOptions{ListOptions: page},
			gitlab.WithContext(ctx))
	})
}

// AutoMerge leaves squashing to the project's own setting.
func (g *gitLab) AutoMerge(ctx context.Context, r Request, _ bool) error {
	project, _, err := g.api.Projects.GetProject(g.path, nil, gitlab.WithContext(ctx))
	if err != nil {
		return err
	}
	now, err := g.Request(ctx, r.Number)
	if err != nil {
		return err
	}
	tested, err := g.tests(ctx, now.pipeline, r.Head)
	if err != nil {
		return err
	}
	if !tested && project.BuildsAccessLevel != gitlab.DisabledAccessControl && time.Since(now.updated) < pipelineWait {
		return ErrNoPipeline
	}
	// A server before 17.11 knows only the older names for auto_merge, and would merge at once.
	if project.MergeTrainsEnabled {
		options := &gitlab.AddMergeRequestToMergeTrainOptions{SHA: &r.Head, AutoMerge: new(true)}
		options.WhenPipelineSucceeds = new(true) //nolint:staticcheck // the older name
		_, _, err = g.api.MergeTrains.AddMergeRequestToMergeTrain(g.path, int64(r.Number), options,
			gitlab.WithContext(ctx))
	} else {
		options := &gitlab.AcceptMergeRequestOptions{SHA: &r.Head, AutoMerge: new(true)}
		options.MergeWhenPipelineSucceeds = new(true) //nolint:staticcheck // the older name
		_, _, err = g.api.MergeRequests.AcceptMergeRequest(g.path, int64(r.Number), options, gitlab.WithContext(ctx))
	}
	if statusOf(err) == http.StatusUnauthorized { // though the token has just been taken
		return hint.With(errors.New("the token's user may not merge into the base"),
			"add their role to 'Allowed to merge' in the branch's protection, or turn 'auto_merge' off")
	}
	return err
}
