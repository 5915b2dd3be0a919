package exec

import (
	"context"
	"errors"
	"fmt"

	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Outcome is what came of [Try].
type Outcome struct {
	refs.Result
	// Err explains Result.Fault, with a hint, or is a failure to store the result.
	Err error
}

// Try makes one attempt at the bead that a user means by typed, even if it is cooling down. An
// error means that no attempt was made.
func Try(ctx context.Context, p Project, typed string, o Options, observer Observer) (Outcome, error) {
	w, err := newWorker(ctx, p, o, observer)
	if err != nil {
		return Outcome{}, err
	}
	if err := bead.InWorkingTree(p.Repo).Committable(ctx); err != nil {
		return Outcome{}, err
	}
	view, err := p.Queue.View()
	if err != nil {
		return Outcome{}, err
	}
	item, err := view.Find(typed)
	if err != nil {
		return Outcome{}, err
	}
	// What only the remote can settle is left until it has been asked.
	if !p.Ledger.Online() {
		err = requireWorkable(view, item)
	}
	if noAgent := w.settings.Load().noAgent; err == nil && item.State == queue.Ready {
		err = noAgent
	}
	if err != nil {
		return Outcome{}, err
	}
	if err := w.start(ctx); err != nil {
		return Outcome{}, err
	}
	defer w.stop()
	return w.try(ctx, item.ID, true)
}

// try makes one attempt. Unless mayImplement is set, it only lands a result that is approved already.
func (w *worker) try(ctx context.Context, id bead.ID, mayImplement bool) (Outcome, error) {
	if _, err := w.arrive(ctx); err != nil {
		return Outcome{}, err
	}
	for {
		tip, _, err := w.refresh(ctx, land.Policy{Land: w.settings.Load().Land}, nil)
		if err != nil {
			return Outcome{}, err
		}
		view, err := w.Queue.ViewAt(tip.Commit)
		if err != nil {
			return Outcome{}, err
		}
		item, err := view.Item(id)
		if err != nil {
			return Outcome{}, err
		}
		if err := requireWorkable(view, item); err != nil {
			return Outcome{}, err
		}
		if !mayImplement {
			if a, err := w.plan(view, item); err != nil || a.finished == nil || a.finished.Stage != refs.Approved {
				return Outcome{}, &unworkableError{fmt.Errorf("'%s' has no approved result to land", id)}
			}
		}
		a, err := w.claim(ctx, tip, view, item)
		if errors.Is(err, errTaken) {
			continue
		} else if err != nil {
			return Outcome{}, err
		}
		r := a.run(ctx)
		if r.err == nil && r.result.Fault != "" {
			r.err = r.end.cause
		}
		return Outcome{r.result, r.err}, nil
	}
}

func requireWorkable(view *queue.View, item *queue.Item) error {
	why, err := view.Unworkable(item)
	if err != nil || why == "" {
		return err
	}
	next := "run 'git ddx bead show %s'"
	switch kept := item.Claim.Kept; {
	case item.State == queue.Blocked:
		next = "run 'git ddx bead unblock %s' first"
	case item.State == queue.Closed || item.State == queue.Declined:
		next = "run 'git ddx bead reopen %s' first"
	case item.Claim.Live && item.Claim.Holder.Worker == "":
		next = "its holder can run 'git ddx bead unclaim %s'"
	case kept != nil && kept.Stage == refs.Human:
		next = "run 'git ddx review show %s'"
	}
	return &unworkableError{hint.With(fmt.Errorf("cannot try '%s': %s", item.ID, why), next, item.ID)}
}

// unworkableError is something about one bead that rules an attempt out, and stops no other.
type unworkableError struct{ error }

func (e *unworkableError) Unwrap() error { return e.error }
