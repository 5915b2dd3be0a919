package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/failure"
	"github.com/git-ddx/git-ddx/exec/internal/scheduler"
)

// ErrShutdown is a cause for a context's end. A run then also pushes its kept work and its evidence, so
// that another machine can carry on.
var ErrShutdown = failure.ErrShutdown

// Work attempts ready beads until none is left or something stops it. An error means that it could
// not begin, and has changed nothing; what stops it later is in the summary. When ctx ends, it stops
// the agents, keeps their work and releases the claims.
func Work(ctx context.Context, p Project, o Options, observer Observer) (Summary, error) {
	w, err := open(ctx, p, o, observer)
	if err != nil {
		return Summary{}, err
	}
	summary, err := scheduler.Work(ctx, w)
	return summaryOf(summary), err
}

// Check reports what would keep [Work] from beginning, and changes nothing.
func Check(ctx context.Context, p Project, o Options, observer Observer) error {
	w, err := open(ctx, p, o, observer)
	if err != nil {
		return err
	}
	return scheduler.CanWork(ctx, w)
}

// Try makes one attempt at the bead that a user means by typed, even if it is cooling down. An
// error means that no attempt was made.
func Try(ctx context.Context, p Project, typed string, o Options, observer Observer) (Outcome, error) {
	w, err := open(ctx, p, o, observer)
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := scheduler.Try(ctx, w, typed)
	return Outcome(outcome), err
}
