package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/approval"
	"github.com/git-ddx/git-ddx/exec/internal/project"
	"github.com/git-ddx/git-ddx/refs"
)

// Submission is a result that waits for a person's review.
type Submission approval.Submission

// Submissions lists the results that wait for a person, in the queue's order.
func Submissions(p Project) ([]Submission, error) {
	found, err := approval.Submissions(project.Project(p))
	return convert(found, func(s approval.Submission) Submission { return Submission(s) }), err
}

// Inspect returns a bead's submission with its message and diff.
func Inspect(ctx context.Context, p Project, typed string) (Submission, error) {
	s, err := approval.Inspect(ctx, project.Project(p), typed)
	return Submission(s), err
}

// Approve lands a submission, by the same path as any other result: on today's base, after the checks.
func Approve(ctx context.Context, p Project, typed string, observer Observer) (Outcome, error) {
	return Decision{Bead: typed}.Approve(ctx, p, observer)
}

// Reject sends a submission back. The reason reaches the next attempt, which starts from this result.
func Reject(ctx context.Context, p Project, typed, reason string, observer Observer) (refs.Result, error) {
	return Decision{Bead: typed, Reason: reason}.Reject(ctx, p, observer)
}
