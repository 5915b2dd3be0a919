package forge

import (
	"context"
	"encoding/json"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// KeyIssue is the field of a bead that has the address of its issue.
const KeyIssue bead.Key = "external_ref"

// AtOnce is how many requests are made of a host at a time.
const AtOnce = 4

type listedUser struct {
	Login string `json:"login"`
}

type listedComment struct {
	Author    listedUser `json:"author"`
	Body      string     `json:"body"`
	CreatedAt time.Time  `json:"createdAt"`
}

type listedIssue struct {
	Number    int             `json:"number"`
	URL       string          `json:"url"`
	State     string          `json:"state"`
	Title     string          `json:"title"`
	Body      string          `json:"body"`
	Author    listedUser      `json:"author"`
	Labels    []string        `json:"labels,omitempty"`
	Comments  []listedComment `json:"comments,omitempty"`
	CreatedAt time.Time       `json:"createdAt"`
	UpdatedAt time.Time       `json:"updatedAt"`
}

// IssueList returns the open issues with a label in the form of 'gh issue list --json', whatever the
// host, so that one reader makes beads of both. It has only the comments that [Client.FromWriters] keeps.
func (c *Client) IssueList(ctx context.Context, label string) ([]byte, error) {
	issues, err := c.Issues(ctx, label)
	if err != nil {
		return nil, err
	}
	list := make([]listedIssue, len(issues))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(AtOnce)
	for i, issue := range issues {
		group.Go(func() error {
			comments, err := c.IssueComments(ctx, issue.Number)
			if err == nil {
				comments, err = c.FromWriters(ctx, comments)
			}
			list[i] = listedIssue{
				Number: issue.Number, URL: issue.URL, State: "open", Title: issue.Title, Body: issue.Body, Author: listedUser{issue.Author.Login},
				Labels: issue.Labels, CreatedAt: issue.CreatedAt, UpdatedAt: issue.UpdatedAt,
				Comments: convert(comments, func(c Comment) (listedComment, bool) {
					return listedComment{listedUser{c.Author.Login}, c.Text, c.At}, c.Text != ""
				}),
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return json.Marshal(list)
}
