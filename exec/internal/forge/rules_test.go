package forge

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/exec/forgetest"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// withRules returns a fake that has some rules, and an open request on it.
func withRules(t *testing.T, kind Kind, rules ...forgetest.Rule) (rig, *forgetest.Fake, Request) {
	r := newRig(t, kind)
	fake := r.host.(*forgetest.Fake)
	fake.Adopt(rules...)
	return r, fake, r.open(t, "one", Text{Title: "One"})
}

// failed returns the names of the failed checks on a commit of a request, as the host has that now.
func (r rig) failed(t *testing.T, number int, commit string) ([]string, error) {
	request, err := r.Request(t.Context(), number)
	require.NoError(t, err)
	checks, err := r.FailedChecks(t.Context(), request, commit)
	return convert(checks, func(c Check) (string, bool) { return c.Name, true }), err
}

func (r rig) assertFailed(t *testing.T, request Request, want ...string) {
	t.Helper()
	names, err := r.failed(t, request.Number, request.Head)
	require.NoError(t, err)
	assert.Equal(t, want, names)
}

func TestGitLabIsAskedToMergeOnlyOnceItHasAPipeline(t *testing.T) {
	r, fake, request := withRules(t, GitLab, forgetest.LatePipelines)
	require.ErrorIs(t, r.AutoMerge(t.Context(), request, false), ErrNoPipeline)
	fake.SetStatus(request.Head, "running", "")
	require.NoError(t, r.AutoMerge(t.Context(), request, false))
	assert.Equal(t, Open, r.state(t, request.Number))

	unchecked := r.open(t, "two", Text{Title: "Two"})
	fake.Age(unchecked.Number, pipelineWait)
	require.NoError(t, r.AutoMerge(t.Context(), unchecked, false))
	assert.Equal(t, Merged, r.state(t, unchecked.Number), "no pipeline is coming")
}

func TestGitLabsMergeTrainIsJoinedAndItsFailureSeen(t *testing.T) {
	r, fake, request := withRules(t, GitLab, forgetest.MergeTrain)
	require.NoError(t, r.AutoMerge(t.Context(), request, false))
	assert.Equal(t, Open, r.state(t, request.Number))
	fake.FailTrialMerge(request.Number, "it clashes")
	r.assertFailed(t, request, "ci")
}

func TestGitLabsMergedResultsCountOnlyForTheirOwnCommit(t *testing.T) {
	r, fake, request := withRules(t, GitLab)
	fake.FailTrialMerge(request.Number, "it clashes")
	r.assertFailed(t, request, "ci")
	names, err := r.failed(t, request.Number, r.heads["two"])
	require.NoError(t, err)
	assert.Empty(t, names)
}

func TestGitLabsRefusalToMergeIsNoBadToken(t *testing.T) {
	r, _, request := withRules(t, GitLab, forgetest.MayNotMerge)
	err := r.AutoMerge(t.Context(), request, false)
	require.ErrorContains(t, err, "may not merge")
	assert.NotContains(t, hint.Of(err), "GITLAB_TOKEN")
}

func TestGitHubsFineGrainedTokenSeesActionsOrSaysThatItCannot(t *testing.T) {
	r, fake, request := withRules(t, GitHub, forgetest.NoCheckRuns)
	fake.SetStatus(request.Head, "failure", "")
	r.assertFailed(t, request, "ci")
	fake.SetStatus(request.Head, "success", "")
	r.assertFailed(t, request)
	assert.ErrorContains(t, r.Audit(t.Context()), "only GitHub Actions")

	fake.Adopt(forgetest.NoActions)
	_, err := r.failed(t, request.Number, request.Head)
	assert.ErrorIs(t, err, errChecksHidden)
	assert.ErrorIs(t, r.Audit(t.Context()), errChecksHidden)
}

func TestGitHubsSupersededRunIsNoFailure(t *testing.T) {
	r, fake, request := withRules(t, GitHub)
	fake.SetStatus(request.Head, "failure", "")
	fake.SetStatus(request.Head, "success", forgetest.OtherWorkflow)
	r.assertFailed(t, request, "ci")
	fake.SetStatus(request.Head, "running", "")
	r.assertFailed(t, request)
	fake.Adopt(forgetest.NoActions)
	r.assertFailed(t, request)
}

func TestGitHubsResolvedThreadsAreLeftOut(t *testing.T) {
	r, fake, request := withRules(t, GitHub)
	for _, path := range []string{"a", "b", "c", "c"} {
		fake.Comment(request.Number, forgetest.Comment{
			User: forgetest.Owner, Kind: "line", Text: "No.", Path: path, Line: 1,
		})
	}
	fake.Resolve(request.Number, "a")
	fake.Resolve(request.Number, "c")
	comments, err := r.Comments(t.Context(), request.Number)
	require.NoError(t, err)
	assert.Equal(t, []string{"b"}, convert(comments, func(c Comment) (string, bool) { return c.Path, true }))
}

func TestGitHubsMergeQueueEjects(t *testing.T) {
	r, fake, request := withRules(t, GitHub)
	fake.FailTrialMerge(request.Number, "it clashes")
	names, err := r.failed(t, request.Number, request.Head)
	assert.Equal(t, []string{"ci (in the merge queue)"}, names)
	assert.True(t, IsCaveat(err))
	require.ErrorContains(t, err, "out of the merge queue (failed checks)")

	require.NoError(t, r.AutoMerge(t.Context(), request, false))
	r.assertFailed(t, request)
}
