package exec

import (
	"context"
	"io"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/worker"
)

// Work attempts ready beads until none is left or something stops it. An error means that it could
// not begin, and has changed nothing; what stops it later is in the summary. When ctx ends, it stops
// the agents, keeps their work and releases the claims.
func Work(ctx context.Context, p run.Project, o run.Options, observer run.Observer) (worker.Summary, error) {
	w, err := open(ctx, p, o, observer)
	if err != nil {
		return worker.Summary{}, err
	}
	return worker.Work(ctx, w)
}

// Check reports what would keep [Work] from beginning, and changes nothing.
func Check(ctx context.Context, p run.Project, o run.Options, observer run.Observer) error {
	w, err := open(ctx, p, o, observer)
	if err != nil {
		return err
	}
	return worker.CanWork(ctx, w)
}

// Try makes one attempt at the bead that a user means by typed, even if it is cooling down. An
// error means that no attempt was made.
func Try(ctx context.Context, p run.Project, typed string, o run.Options, observer run.Observer) (worker.Outcome, error) {
	w, err := open(ctx, p, o, observer)
	if err != nil {
		return worker.Outcome{}, err
	}
	return worker.Try(ctx, w, typed)
}

// CheckBase runs 'setup', the commit hooks and the checks on the checked-out branch, in a worktree
// and exactly as an attempt would, with no agent. What they print goes to output, masked.
func CheckBase(ctx context.Context, p run.Project, output io.Writer, observer run.Observer) (worker.BaseReport, error) {
	w, err := open(ctx, p, run.Options{}, observer)
	if err != nil {
		return worker.BaseReport{}, err
	}
	return worker.CheckBase(ctx, w, output)
}
