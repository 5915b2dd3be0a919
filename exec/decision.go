package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/approval"
	"github.com/git-ddx/git-ddx/refs"
)

// Decision is a person's word on a submission.
type Decision struct {
	// Bead names the bead, as the user typed it.
	Bead string
	// Seen, if set, is the attempt whose result the person looked at. The decision then applies to no other.
	Seen refs.AttemptID
	// Reason and Findings say what must change, and reach the next attempt.
	Reason   string
	Findings []refs.Finding
}

// Approve lands the submission, by the same path as any other result: on today's base, after the checks.
func (d Decision) Approve(ctx context.Context, p Project, observer Observer) (Outcome, error) {
	w, err := open(ctx, p, Options{}, observer)
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := approval.Approve(ctx, w, approval.Decision(d))
	return Outcome(outcome), err
}

// Reject sends the submission back. The next attempt starts from this result.
func (d Decision) Reject(ctx context.Context, p Project, observer Observer) (refs.Result, error) {
	w, err := open(ctx, p, Options{}, observer)
	if err != nil {
		return refs.Result{}, err
	}
	return approval.Reject(ctx, w, approval.Decision(d))
}
