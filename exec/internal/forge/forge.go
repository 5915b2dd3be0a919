// Package forge speaks to the host of a repository about pull requests and issues.
package forge

import (
	"context"
	"errors"
	"time"
)

// Forge is one repository on GitHub, GitLab or Gitea. It is safe for concurrent use. An error that
// the host gave matches *StatusError or *LimitError.
type Forge interface {
	// Access says who the token belongs to, and whether they may push.
	Access(ctx context.Context) (Access, error)
	// Audit returns a *Caveat if the token can follow requests only in part.
	Audit(ctx context.Context) error
	// MayWrite reports whether a user has write access.
	MayWrite(ctx context.Context, user User) (bool, error)

	// Find returns the open request from a branch, or nil.
	Find(ctx context.Context, from Branches) (*Request, error)
	Create(ctx context.Context, from Branches, text Text) (Request, error)
	Request(ctx context.Context, number int) (Request, error)
	// Update replaces a request's title and body, and takes it out of draft unless text is a draft.
	Update(ctx context.Context, r Request, text Text) error
	// AutoMerge asks the host to merge r.Head once its own rules are met. With keepCommits it
	// avoids a squash, where the client has the choice. The error may match ErrNoPipeline.
	AutoMerge(ctx context.Context, r Request, keepCommits bool) error

	// Comments returns what people have said on a request, less what is pending, dismissed or resolved.
	Comments(ctx context.Context, number int) ([]Comment, error)
	Reply(ctx context.Context, number int, text string) error
	// FailedChecks returns the checks whose latest run on a commit of a request, or on the host's trial merge
	// of that commit, has failed. With a *Caveat, it still returns those that it could see.
	FailedChecks(ctx context.Context, r Request, commit string) ([]Check, error)
	// Log returns the end of a check's log, or "" if the host does not have it.
	Log(ctx context.Context, check Check) (string, error)

	// Issues returns the open issues that have a label.
	Issues(ctx context.Context, label string) ([]Issue, error)
	IssueComments(ctx context.Context, number int) ([]Comment, error)
	CommentOnIssue(ctx context.Context, number int, text string) error
}

// Caveat is something that a person should know, and that does not spoil what else was read.
type Caveat struct{ text string }

func (c *Caveat) Error() string { return c.text }

// IsCaveat reports whether an error is only a *Caveat.
func IsCaveat(err error) bool {
	_, is := errors.AsType[*Caveat](err)
	return is
}

// User is an account on the host.
type User struct {
	ID    int64
	Login string
}

// Access is what a token allows.
type Access struct {
	User     User
	CanWrite bool
}

// Branches are the two ends of a request.
type Branches struct {
	// Fork is the path of the repository that has Head, or "" if that is this one.
	Fork       string
	Head, Base string
}

// Text is what a request says.
type Text struct {
	Title, Body string
	Draft       bool
}

// State is where a request stands.
type State string

// The kinds of State.
const (
	Open   State = "open"
	Merged State = "merged"
	Closed State = "closed" // without being merged
)

// Request is a pull request, which GitLab calls a merge request.
type Request struct {
	Number int
	URL    string
	State  State
	Draft  bool
	// Head is the commit at the tip of its branch.
	Head string

	nodeID string // GitHub's name for it in GraphQL
	// GitLab's latest pipeline for it, and when it last changed there.
	pipeline pipeline
	updated  time.Time
}

// CommentKind tells apart the ways of saying something.
type CommentKind string

// The kinds of comment.
const (
	Remark           CommentKind = "remark"
	OnLine           CommentKind = "line"
	ChangesRequested CommentKind = "changes"
	Approval         CommentKind = "approval"
)

// Comment is something that a person has said.
type Comment struct {
	// ID is unique among comments of its Kind.
	ID     int64
	Kind   CommentKind
	Author User
	Text   string
	At     time.Time
	Path   string
	Line   int
}

// Check is a failed run of CI.
type Check struct {
	Name, Summary, URL string

	job int64 // that has the log, or 0
}

// Issue is an open issue.
type Issue struct {
	Number               int
	URL, Title, Body     string
	Author               User
	Labels               []string
	CreatedAt, UpdatedAt time.Time
}

// pageSize is the most that GitHub and GitLab give at once. Gitea gives less, and says so in its links.
const pageSize = 100

// allPages gathers a list. get returns one page and the number of the next, or 0.
func allPages[T any](get func(page int) (items []T, next int, err error)) (all []T, err error) {
	for page := 1; ; {
		items, next, err := get(page)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		if next <= page || len(items) == 0 {
			return all, nil
		}
		page = next
	}
}

// convert turns a host's items into ours, and leaves out those for which it gives false.
func convert[From, To any](items []From, each func(From) (To, bool)) (converted []To) {
	for _, item := range items {
		if to, ok := each(item); ok {
			converted = append(converted, to)
		}
	}
	return converted
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		return *pointer
	}
	return value
}
