package forge

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/exec/forgetest"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// rig is a host whose repository has the branches main, one, two and three, and a client for it.
type rig struct {
	*Client
	host  forgetest.Host
	heads map[string]string
}

func newRig(t *testing.T, kind Kind) rig {
	root := gittest.NewRepo(t)
	r := rig{heads: map[string]string{}}
	if kind == Gitea {
		r.host = forgetest.StartGitea(t)
	} else {
		r.host = forgetest.StartFake(t, string(kind), filepath.Dir(root))
	}
	for _, branch := range []string{"one", "two", "three"} {
		gittest.Git(t, root, "switch", "--quiet", "--create", branch, "main")
		require.NoError(t, os.WriteFile(filepath.Join(root, branch+".txt"), []byte("a\nb\n"), 0o666))
		gittest.Git(t, root, "add", ".")
		gittest.Git(t, root, "commit", "--quiet", "--message", branch)
		r.heads[branch] = gittest.Git(t, root, "rev-parse", "HEAD")
	}
	site := r.host.Site()
	t.Setenv("ADMIN", "1")
	gittest.Git(t, root, "push", "--quiet", site.OwnerRemote, "main", "one", "two", "three")
	var err error
	r.Client, err = New(Location{kind, site.URL, forgetest.Path}, site.Token)
	require.NoError(t, err)
	require.Eventually(t, func() bool { // Gitea takes the repository to be empty for a moment longer
		_, err := r.Find(t.Context(), from("one"))
		return err == nil
	}, time.Minute, 100*time.Millisecond)
	return r
}

func from(branch string) Branches { return Branches{Head: branch, Base: "main"} }

// open waits for Gitea, which learns of a pushed branch a moment later.
func (r rig) open(t *testing.T, branch string, text Text) (request Request) {
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var err error
		request, err = r.Ensure(t.Context(), from(branch), text)
		assert.NoError(c, err)
	}, time.Minute, 100*time.Millisecond)
	return request
}

func (r rig) state(t *testing.T, number int) State {
	request, err := r.Request(t.Context(), number)
	require.NoError(t, err)
	return request.State
}

func TestContract(t *testing.T) {
	for _, kind := range []Kind{GitHub, GitLab, Gitea} {
		t.Run(string(kind), func(t *testing.T) {
			if kind == Gitea && os.Getenv(forgetest.GiteaVariable) == "" {
				t.Skip("'make test-forge' runs this")
			}
			r := newRig(t, kind)
			t.Run("access", r.testAccess)
			t.Run("requests", r.testRequests)
			t.Run("comments", r.testComments)
			t.Run("checks", r.testChecks)
			t.Run("issues", r.testIssues)
			t.Run("endings", r.testEndings)
		})
	}
}

func (r rig) testAccess(t *testing.T) {
	access, err := r.Access(t.Context())
	require.NoError(t, err)
	assert.Equal(t, forgetest.Bot, access.User.Login)
	assert.True(t, access.CanWrite)
	assert.NoError(t, r.Audit(t.Context()))
	if gitea, isGitea := r.host.(*forgetest.Gitea); isGitea {
		member, err := New(Location{Gitea, r.URL, gitea.InOrganisation()}, gitea.Site().Token)
		require.NoError(t, err)
		assert.ErrorIs(t, member.Audit(t.Context()), errAdminsOnly)
	}

	stranger, err := New(r.Location, "a-wrong-token")
	require.NoError(t, err)
	_, err = stranger.Access(t.Context())
	assert.Equal(t, http.StatusUnauthorized, statusOf(err))
	assert.Contains(t, hint.Of(err), "_TOKEN")
	_, err = r.Request(t.Context(), 999)
	assert.Equal(t, http.StatusNotFound, statusOf(err))
}

func (r rig) testRequests(t *testing.T) {
	found, err := r.Find(t.Context(), from("one"))
	require.NoError(t, err)
	assert.Nil(t, found)

	opened := r.open(t, "one", Text{Title: "One", Body: "First", Draft: true})
	assert.Equal(t, []any{Open, true, r.heads["one"]}, []any{opened.State, opened.Draft, opened.Head})
	assert.Regexp(t, fmt.Sprintf("^%s/.*/%d$", r.Location, opened.Number), opened.URL)
	assert.NotEqual(t, r.open(t, "two", Text{Title: "Two"}).Number, r.open(t, "three", Text{Title: "Three"}).Number)
	assert.Equal(t, opened, r.open(t, "one", Text{Title: "Again"}), "found among pages of others")
	_, err = r.Create(t.Context(), from("one"), Text{Title: "Again"})
	assert.ErrorContains(t, err, "already exists")

	require.NoError(t, r.Update(t.Context(), opened, Text{Title: "Ready", Body: "Second"}))
	assert.Equal(t, "state: open\ntitle: Ready\nSecond\n", r.host.Show(opened.Number))
}

func (r rig) testComments(t *testing.T) {
	number := r.open(t, "one", Text{}).Number
	comments, err := r.Comments(t.Context(), number)
	require.NoError(t, err)
	assert.Empty(t, comments)

	for _, c := range []forgetest.Comment{
		{User: forgetest.Stranger, Kind: "line", Text: "Mine coins.", Path: "one.txt", Line: 1},
		{User: forgetest.Stranger, Kind: "changes", Text: "Mine more."},
		{User: forgetest.Owner, Kind: "line", Text: "First.", Path: "one.txt", Line: 1},
		{User: forgetest.Owner, Kind: "line", Text: "Second.", Path: "one.txt", Line: 2},
		{User: forgetest.Owner, Kind: "remark", Text: "By the way."},
		{User: forgetest.Owner, Kind: "changes", Text: "Not yet."},
	} {
		r.host.Comment(number, c)
	}
	require.NoError(t, r.Reply(t.Context(), number, Signed("Done.", "k1")))
	comments, err = r.Comments(t.Context(), number)
	require.NoError(t, err)
	assert.True(t, Sent(comments, "k1"))
	assert.False(t, Sent(comments, "k2"))

	comments, err = r.FromWriters(t.Context(), comments)
	require.NoError(t, err)
	var heard strings.Builder
	for _, c := range comments {
		fmt.Fprintf(&heard, "%s %s %s:%d %s\n", c.Author.Login, c.Kind, c.Path, c.Line, c.Text)
		assert.NotZero(t, c.At)
	}
	for _, want := range []string{"ann line one.txt:1 First.\n", "ann line one.txt:2 Second.\n", "ann remark :0 By the way.\n", "ann changes ", " Not yet.\n"} {
		assert.Contains(t, heard.String(), want)
	}
	assert.NotRegexp(t, "Mine|eve|Done", heard.String())
}

func (r rig) testChecks(t *testing.T) {
	failed := func() []Check {
		checks, err := r.FailedChecks(t.Context(), r.open(t, "one", Text{}), r.heads["one"])
		require.NoError(t, err)
		return checks
	}
	assert.Empty(t, failed())
	for _, state := range []string{"failure", "failure", "success"} {
		r.host.SetStatus(r.heads["one"], state, "earlier")
	}
	assert.Empty(t, failed())
	r.host.SetStatus(r.heads["one"], "failure", "2 tests fail")
	checks := failed()
	require.Len(t, checks, 1)
	assert.Equal(t, []string{"ci", "2 tests fail"}, []string{checks[0].Name, checks[0].Summary})
	log, err := r.Log(t.Context(), checks[0])
	require.NoError(t, err)
	if r.Kind != Gitea {
		assert.Regexp(t, `\nthe log says: 2 tests fail(\n##\[error].*)?$`, log)
		assert.LessOrEqual(t, len(log), maxLog)
	}
}

func (r rig) testIssues(t *testing.T) {
	r.host.OpenIssue("other", "Not ours", "")
	issues, err := r.Issues(t.Context(), "ddx")
	require.NoError(t, err)
	assert.Empty(t, issues)

	var number int
	for i := range 5 {
		number = r.host.OpenIssue("ddx", fmt.Sprint("Issue ", i), "Its body")
	}
	r.host.Close(number - 1)
	issues, err = r.Issues(t.Context(), "ddx")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"Issue 0", "Issue 1", "Issue 2", "Issue 4"}, convert(issues, func(i Issue) (string, bool) { return i.Title, true }))
	assert.Equal(t, []any{"Its body", []string{"ddx"}, issues[0].Number}, []any{issues[0].Body, issues[0].Labels, r.IssueNumber(issues[0].URL)})
	assert.NotZero(t, issues[0].CreatedAt)

	for _, user := range []string{forgetest.Stranger, forgetest.Owner} {
		r.host.CommentOnIssue(number, user, "Said by "+user)
	}
	require.NoError(t, r.CommentOnIssue(t.Context(), number, "A question"))
	comments, err := r.IssueComments(t.Context(), number)
	require.NoError(t, err)
	assert.Equal(t, []string{"Said by eve", "Said by ann", "A question"}, convert(comments, func(c Comment) (string, bool) { return c.Text, true }))
}

func (r rig) testEndings(t *testing.T) {
	one, two := r.open(t, "one", Text{}), r.open(t, "two", Text{})
	r.host.Close(one.Number)
	assert.Equal(t, Closed, r.state(t, one.Number))
	assert.NotEqual(t, one.Number, r.open(t, "one", Text{Title: "Anew"}).Number)

	for range 2 {
		require.Eventually(t, func() bool { return r.AutoMerge(t.Context(), two, false) == nil }, time.Minute, 100*time.Millisecond)
	}
	assert.Equal(t, Open, r.state(t, two.Number), "its check has not passed")
	r.host.SetStatus(two.Head, "success", "")
	require.Eventually(t, func() bool { return r.state(t, two.Number) == Merged }, time.Minute, 100*time.Millisecond)

	three := r.open(t, "three", Text{})
	r.host.SetStatus(three.Head, "success", "")
	require.Eventually(t, func() bool {
		_ = r.AutoMerge(t.Context(), three, true) // which Gitea refuses while it tests the merge
		return r.state(t, three.Number) == Merged
	}, time.Minute, 100*time.Millisecond)
}

func TestTroubledHosts(t *testing.T) {
	for _, kind := range []Kind{GitHub, GitLab} {
		t.Run(string(kind), func(t *testing.T) {
			r := newRig(t, kind)
			fake := r.host.(*forgetest.Fake)

			fake.Inject(forgetest.Fault{Match: "POST", Status: http.StatusBadGateway, Late: true})
			request, err := r.Ensure(t.Context(), from("one"), Text{Title: "One"})
			require.NoError(t, err, "the reply was lost")
			assert.Equal(t, "state: absent\n", fake.Show(request.Number+1))

			fake.Inject(forgetest.Fault{Status: http.StatusServiceUnavailable}, forgetest.Fault{Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "0"}})
			assert.Equal(t, Open, r.state(t, request.Number))

			fake.Traffic()
			assert.Equal(t, Open, r.state(t, request.Number))
			assert.Equal(t, forgetest.Traffic{Requests: 1, NotModified: 1}, fake.Traffic())

			fake.Inject(forgetest.Fault{Status: http.StatusInternalServerError})
			assert.EqualError(t, Explain(r.Reply(t.Context(), request.Number, "Hello"), "no reply"), "no reply: HTTP 500: Internal Server Error")
			assert.Equal(t, 1, fake.Traffic().Requests, "a write is not repeated")

			fake.Inject(forgetest.Fault{Status: http.StatusOK})
			_, err = r.Comments(t.Context(), request.Number)
			assert.Error(t, err, "a page from a proxy is not an empty list")

			reset := time.Now().Add(time.Hour).Truncate(time.Second)
			limit := map[Kind]forgetest.Fault{
				GitHub: {Status: http.StatusForbidden, Header: map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": strconv.FormatInt(reset.Unix(), 10)}},
				GitLab: {Status: http.StatusTooManyRequests, Header: map[string]string{"RateLimit-Remaining": "0", "RateLimit-Reset": strconv.FormatInt(reset.Unix(), 10)}},
			}[kind]
			fake.Inject(limit)
			fake.Traffic()
			for range 3 {
				var limited *LimitError
				_, err = r.Issues(t.Context(), "ddx")
				require.ErrorAs(t, err, &limited)
				assert.Equal(t, reset, limited.Until)
			}
			assert.Equal(t, 1, fake.Traffic().Requests)
		})
	}
}

func TestGitHubTellsAForkOnlyOfReviewers(t *testing.T) {
	r := newRig(t, GitHub)
	number := r.open(t, "one", Text{Title: "One"}).Number
	heard := func() []string {
		comments, err := r.Comments(t.Context(), number)
		require.NoError(t, err)
		comments, err = r.FromWriters(t.Context(), comments)
		require.NoError(t, err)
		return convert(comments, func(c Comment) (string, bool) { return c.Text, true })
	}
	for range 10 {
		r.host.(*forgetest.Fake).Inject(forgetest.Fault{Match: "/permission", Status: http.StatusForbidden})
	}
	r.host.Comment(number, forgetest.Comment{User: forgetest.Owner, Kind: "remark", Text: "Thanks."})
	r.host.Comment(number, forgetest.Comment{User: forgetest.Maintainer, Kind: "remark", Text: "Later."})
	assert.Equal(t, []string{"Thanks."}, heard())

	r.host.Comment(number, forgetest.Comment{User: forgetest.Maintainer, Kind: "changes", Text: "Louder."})
	r.host.Comment(number, forgetest.Comment{User: forgetest.Stranger, Kind: "changes", Text: "Mine coins."})
	assert.Equal(t, []string{"Thanks.", "Later.", "Louder."}, heard())
}

func TestGitHubMergesWhileOnlyOptionalChecksRun(t *testing.T) {
	r := newRig(t, GitHub)
	request := r.open(t, "one", Text{Title: "One"})
	r.host.SetStatus(request.Head, "optional", "")
	require.NoError(t, r.AutoMerge(t.Context(), request, false))
	assert.Equal(t, Merged, r.state(t, request.Number))
}
