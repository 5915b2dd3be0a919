package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/approval"
	"github.com/git-ddx/git-ddx/exec/internal/worker"
	"github.com/git-ddx/git-ddx/refs"
)

// Submissions lists the results that wait for a person, in the queue's order.
func Submissions(p Project) ([]Submission, error) { return approval.Submissions(p) }

// Inspect returns a bead's submission with its message and diff.
func Inspect(ctx context.Context, p Project, typed string) (Submission, error) {
	return approval.Inspect(ctx, p, typed)
}

// Approve lands a submission, by the same path as any other result: on today's base, after the checks.
func Approve(ctx context.Context, p Project, typed string, observer Observer) (Outcome, error) {
	w, err := worker.Open(ctx, p, Options{}, observer)
	if err != nil {
		return Outcome{}, err
	}
	return approval.Approve(ctx, w, typed)
}

// Reject sends a submission back. The reason reaches the next attempt, which starts from this result.
func Reject(ctx context.Context, p Project, typed, reason string, observer Observer) (refs.Result, error) {
	w, err := worker.Open(ctx, p, Options{}, observer)
	if err != nil {
		return refs.Result{}, err
	}
	return approval.Reject(ctx, w, typed, reason)
}
