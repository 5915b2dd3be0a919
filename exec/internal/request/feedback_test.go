package request

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/exec/forgetest"
	"github.com/git-ddx/git-ddx/exec/internal/forge"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
	"github.com/git-ddx/git-ddx/refs/life"
)

// TestIdleTraffic counts the calls of a sweep over 50 open requests on which nothing has happened.
func TestIdleTraffic(t *testing.T) {
	const open = 50
	for kind, callsEach := range map[forge.Kind]int{forge.GitHub: 7, forge.GitLab: 3} {
		t.Run(string(kind), func(t *testing.T) {
			root := gittest.NewRepo(t)
			host := forgetest.StartFake(t, string(kind), filepath.Dir(root))
			push := []string{"push", "--quiet", host.Site().Remote}
			for i := range open {
				push = append(push, fmt.Sprintf("HEAD:refs/heads/ddx/%d", i))
			}
			gittest.Git(t, root, push...)
			client, err := forge.New(forge.Location{Kind: kind, URL: host.Site().URL, Path: forgetest.Path}, host.Site().Token)
			require.NoError(t, err)
			var proposals []*proposal
			for i := range open {
				request, err := client.Create(t.Context(), forge.Branches{Head: fmt.Sprint("ddx/", i), Base: "main"}, forge.Text{Title: "A change"})
				require.NoError(t, err)
				proposals = append(proposals, &proposal{Request: &life.Request{Number: request.Number}, head: gitstore.OID(request.Head)})
			}
			var traffic forgetest.Traffic
			for range 2 {
				for _, p := range proposals {
					s, err := look(t.Context(), client, p, func(gitstore.OID) bool { return true })
					require.NoError(t, err)
					require.Empty(t, s.feedback.causes)
				}
				traffic = host.Traffic()
			}
			t.Logf("%+v a sweep, %d calls an hour", traffic, time.Duration(traffic.Requests)*time.Hour/(open*pacePerRequest))
			assert.Equal(t, forgetest.Traffic{Requests: open * callsEach, NotModified: open * callsEach}, traffic)
		})
	}
}

func TestLongReviewTakesSeveralRounds(t *testing.T) {
	var comments []forge.Comment
	for id := range int64(100) {
		comments = append(comments, forge.Comment{ID: id, Kind: forge.OnLine, Text: "This.", Path: "a.go"})
	}
	var heard []string
	for fb := fromComments(comments, nil); len(fb.causes) > 0; fb = fromComments(comments, heard) {
		require.LessOrEqual(t, len(fb.findings), maxComments)
		heard = append(heard, fb.keys...)
	}
	assert.Len(t, heard, len(comments))
}

// secretive is a host with one request, which has a comment and a failed check.
type secretive struct{ forge.Forge }

func (secretive) Access(context.Context) (forge.Access, error) { return forge.Access{}, nil }

func (secretive) MayWrite(context.Context, forge.User) (bool, error) {
	return false, new(forge.Caveat)
}

func (secretive) Request(context.Context, int) (forge.Request, error) {
	return forge.Request{State: forge.Open}, nil
}

func (secretive) Comments(context.Context, int) ([]forge.Comment, error) {
	return []forge.Comment{{Kind: forge.OnLine, Author: forge.User{Login: "ann"}, Text: "Louder."}}, nil
}

func (secretive) FailedChecks(context.Context, forge.Request, string) ([]forge.Check, error) {
	return []forge.Check{{Name: "ci"}}, nil
}

func (secretive) Log(context.Context, forge.Check) (string, error) { return "", nil }

func TestChecksCountWhereCommentsCannot(t *testing.T) {
	client := &forge.Client{Forge: secretive{}}
	s, err := look(t.Context(), client, &proposal{Request: &life.Request{Number: 1}, head: "abc"}, nil)
	require.NoError(t, err)
	assert.True(t, forge.IsCaveat(s.unheard))
	assert.Equal(t, []string{"a failed check"}, s.feedback.causes)
}
