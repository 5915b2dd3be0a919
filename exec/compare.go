package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/worker"
)

// Compare has each tier do landed beads again, and judges them by the tests that landed, with no reviewer.
func Compare(
	ctx context.Context, p run.Project, c worker.Comparison, o run.Options, observer run.Observer,
) (worker.Compared, error) {
	o.NoReview = true
	w, err := worker.Open(ctx, p, o, observer)
	if err != nil {
		return worker.Compared{}, err
	}
	return worker.Compare(ctx, w, c)
}
