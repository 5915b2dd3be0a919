package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v93/github"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// FailedChecks also has those that took the request out of a merge queue, which run on a commit of the queue's.
func (g *gitHub) FailedChecks(ctx context.Context, r Request, commit string) ([]Check, error) {
	failed, err := g.failedOn(ctx, commit)
	if err != nil {
		return failed, err
	}
	reason, tried, err := g.ejection(ctx, r)
	if err != nil || reason == "" {
		return failed, err
	}
	var inQueue []Check
	if tried != "" && tried != commit {
		inQueue, err = g.failedOn(ctx, tried)
	}
	for _, check := range inQueue {
		check.Name += " (in the merge queue)"
		failed = append(failed, check)
	}
	ejected := &Caveat{fmt.Sprintf("GitHub took it out of the merge queue (%s)", reason)}
	return failed, cmp.Or(err, hint.With(ejected, "unless it is revised, queue it again at %s", r.URL))
}

// ejection says why a request left the merge queue, unless it has been changed or queued since, and names the commit
// that the queue tried. The timeline is read first, because a reply that has not changed is free only in REST.
func (g *gitHub) ejection(ctx context.Context, r Request) (reason, tried string, err error) {
	events, err := gitHubPages(func(page github.ListOptions) ([]*github.Timeline, *github.Response, error) {
		return g.api.Issues.ListIssueTimeline(ctx, g.owner, g.name, r.Number, &page)
	})
	ejected := false
	for _, event := range events {
		switch event.GetEvent() {
		case "removed_from_merge_queue":
			ejected = true
		case "added_to_merge_queue", "auto_merge_enabled", "committed", "head_ref_force_pushed", "merged":
			ejected = false
		}
	}
	if err != nil || !ejected {
		return "", "", err
	}
	data, err := g.query(ctx, `query($id: ID!) { node(id: $id) { ... on PullRequest {
		timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
			nodes { ... on RemovedFromMergeQueueEvent { reason beforeCommit { oid } } } } } } }`,
		variables{"id": r.nodeID})
	event := data.Get("node.timelineItems.nodes.0")
	if reason = cmp.Or(event.Get("reason").Str, "no reason given"); strings.EqualFold(reason, "merged") {
		return "", "", err
	}
	return strings.ToLower(strings.ReplaceAll(reason, "_", " ")), event.Get("beforeCommit.oid").Str, err
}

var errChecksHidden = hint.With(&Caveat{"the token may not read every check, so a failure may go unnoticed"},
	"let it read Actions and Commit statuses; only a classic token or an App can read the checks of other apps")

func forbidden(err error) bool { return statusOf(err) == http.StatusForbidden }

// failedOn reads both of GitHub's kinds of check: statuses and check runs.
func (g *gitHub) failedOn(ctx context.Context, commit string) ([]Check, error) {
	statuses, statusErr := gitHubPages(func(page github.ListOptions) ([]*github.RepoStatus, *github.Response, error) {
		combined, response, err := g.api.Repositories.GetCombinedStatus(ctx, g.owner, g.name, commit, &page)
		return valueOf(combined).Statuses, response, err
	})
	if statusErr != nil && !forbidden(statusErr) {
		return nil, statusErr
	}
	failed := convert(statuses, func(s *github.RepoStatus) (Check, bool) {
		check := Check{Name: s.GetContext(), Summary: s.GetDescription(), URL: s.GetTargetURL()}
		return check, s.GetState() == "failure" || s.GetState() == "error"
	})
	runs, err := g.failedRuns(ctx, commit)
	if forbidden(err) { // as it always is to a fine-grained token, which can still read the jobs of Actions
		runs, err = g.failedJobs(ctx, commit)
	}
	if forbidden(err) || err == nil && statusErr != nil {
		err = errChecksHidden
	}
	return append(failed, runs...), err
}

func fails(conclusion string) bool { return conclusion == "failure" || conclusion == "timed_out" }

// failedRuns leaves out what a later run has superseded. GitHub does that only within one suite, and each event that
// starts a workflow, such as a reopening or an edit, makes a new suite.
func (g *gitHub) failedRuns(ctx context.Context, commit string) ([]Check, error) {
	runs, err := g.checkRuns(ctx, commit)
	if !slices.ContainsFunc(runs, func(run *github.CheckRun) bool { return fails(run.GetConclusion()) }) {
		return nil, err
	}
	workflows, err := g.latestWorkflowRuns(ctx, commit)
	if err != nil && !forbidden(err) {
		return nil, err
	}
	return convert(runs, func(run *github.CheckRun) (Check, bool) {
		output := run.GetOutput()
		check := Check{
			Name: run.GetName(), Summary: cmp.Or(output.GetSummary(), output.GetTitle()), URL: run.GetHTMLURL(),
		}
		current := !slices.ContainsFunc(runs, func(later *github.CheckRun) bool {
			return later.GetID() > run.GetID() && later.GetName() == run.GetName() &&
				later.GetApp().GetID() == run.GetApp().GetID()
		})
		if run.GetApp().GetSlug() == "github-actions" {
			check.job = run.GetID()
		}
		if check.job != 0 && len(workflows) > 0 { // two workflows can each have a job of one name
			current = slices.ContainsFunc(workflows, func(w *github.WorkflowRun) bool {
				return w.GetCheckSuiteID() == run.GetCheckSuite().GetID()
			})
		}
		return check, current && fails(run.GetConclusion())
	}), nil
}

func (g *gitHub) checkRuns(ctx context.Context, commit string) ([]*github.CheckRun, error) {
	return gitHubPages(func(page github.ListOptions) ([]*github.CheckRun, *github.Response, error) {
		list, response, err := g.api.Checks.ListCheckRunsForRef(ctx, g.owner, g.name, commit,
			&github.ListCheckRunsOptions{ListOptions: page})
		return valueOf(list).CheckRuns, response, err
	})
}

// latestWorkflowRuns returns the last run of each workflow for each kind of event.
func (g *gitHub) latestWorkflowRuns(ctx context.Context, commit string) ([]*github.WorkflowRun, error) {
	runs, err := gitHubPages(func(page github.ListOptions) ([]*github.WorkflowRun, *github.Response, error) {
		options := &github.ListWorkflowRunsOptions{HeadSHA: commit, ListOptions: page}
		list, response, err := g.api.Actions.ListRepositoryWorkflowRuns(ctx, g.owner, g.name, options)
		return valueOf(list).WorkflowRuns, response, err
	})
	return slices.DeleteFunc(slices.Clone(runs), func(run *github.WorkflowRun) bool {
		return slices.ContainsFunc(runs, func(later *github.WorkflowRun) bool {
			return later.GetID() > run.GetID() && later.GetWorkflowID() == run.GetWorkflowID() &&
				later.GetEvent() == run.GetEvent()
		})
	}), err
}

func (g *gitHub) failedJobs(ctx context.Context, commit string) (failed []Check, err error) {
	runs, err := g.latestWorkflowRuns(ctx, commit)
	for _, run := range runs {
		if !fails(run.GetConclusion()) {
			continue
		}
		jobs, err := gitHubPages(func(page github.ListOptions) ([]*github.WorkflowJob, *github.Response, error) {
			list, response, err := g.api.Actions.ListWorkflowJobs(ctx, g.owner, g.name, run.GetID(),
				&github.ListWorkflowJobsOptions{ListOptions: page})
			return valueOf(list).Jobs, response, err
		})
		if err != nil {
			return nil, err
		}
		failed = append(failed, convert(jobs, func(job *github.WorkflowJob) (Check, bool) {
			return Check{Name: job.GetName(), URL: job.GetHTMLURL(), job: job.GetID()}, fails(job.GetConclusion())
		})...)
	}
	return failed, err
}

func (g *gitHub) Audit(ctx context.Context) error {
	if _, err := g.failedOn(ctx, "HEAD"); errors.Is(err, errChecksHidden) {
		return err
	}
	if _, err := g.checkRuns(ctx, "HEAD"); forbidden(err) {
		return hint.With(&Caveat{"the token may not read check runs, so only GitHub Actions and commit statuses " +
			"are followed"},
			"if other apps check your requests, use a classic token or an App's")
	}
	return nil
}

func (g *gitHub) Log(ctx context.Context, check Check) (string, error) {
	if check.job == 0 {
		return "", nil
	}
	address, _, err := g.api.Actions.GetWorkflowJobLogs(ctx, g.owner, g.name, check.job, 1)
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return "", err
	}
	response, err := g.web.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	log, err := io.ReadAll(response.Body)
	// The steps that clean up come after the one that failed.
	if at := strings.LastIndex(string(log), "##[error]"); at >= 0 {
		line, _, _ := strings.Cut(string(log[at:]), "\n")
		log = log[:at+len(line)]
	}
	return endOf(log), err
}
