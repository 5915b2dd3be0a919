package exec

import (
	"context"
	"errors"

	"github.com/git-ddx/git-ddx/exec/worker"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// rejectBranch sends back a result that is on a branch already. It returns nil for a bead that has no such result.
func rejectBranch(ctx context.Context, w *worker.Worker, d Decision) (*refs.Result, error) {
	view, err := w.Project.Queue.View()
	if err != nil {
		return nil, err
	}
	item, err := view.Find(d.Bead)
	if err != nil || d.Seen != "" { // whoever names a result means one that has not been pushed
		return nil, err
	}
	_, findings := d.request(w.Settings.Current().Masker)
	result, next, err := w.Requests.Reject(ctx, view, item, findings)
	if errors.Is(err, life.ErrDecided) {
		return nil, decidedAlready(err, item.ID)
	} else if err != nil || result == nil {
		return nil, err
	}
	w.Observer.Finished(*result, next)
	return result, nil
}
