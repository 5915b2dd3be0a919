package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/forge"
	"github.com/git-ddx/git-ddx/gitstore"
)

// Issues returns the open issues that have a label on the repository's host, as 'gh issue list --json'
// prints them, and the repository's address. Only the comments of people with write access are in it.
func Issues(ctx context.Context, repo *gitstore.Repo, label string) (list []byte, address string, err error) {
	location, err := forge.LocateProject(ctx, repo)
	if err != nil {
		return nil, "", err
	}
	client, err := forge.Connect(ctx, location)
	if err != nil {
		return nil, "", err
	}
	list, err = client.IssueList(ctx, label)
	return list, location.String(), forge.Explain(err, "cannot read the issues of "+location.String())
}
