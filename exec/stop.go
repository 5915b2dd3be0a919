package exec

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// stopWait is how long to wait for an attempt of this clone's to save its work and end.
const stopWait = time.Minute

// Stopped is what [Stop] did.
type Stopped struct {
	BeadID bead.ID `json:"bead_id"`
	// Holder is the worker that was told to stop, or nil if none held the bead.
	Holder *life.Holder `json:"holder"`
	// Ended is set if its attempt is over. One on another machine ends when it next renews its claim.
	Ended bool `json:"ended"`
	// PreserveRef has the bead's last result, if this clone has one.
	PreserveRef string `json:"preserve_ref"`
}

// Stop ends the attempt at the bead that a user means by typed, if there is one, and blocks the bead.
func Stop(ctx context.Context, p run.Project, typed, reason string, observer run.Observer) (Stopped, error) {
	item, err := findOpen(ctx, p, typed)
	if err != nil {
		return Stopped{}, err
	}
	why, err := stoppedBy(p, reason)
	if err != nil {
		return Stopped{}, err
	}
	// The claim comes first, so that the attempt's record says who stopped it.
	stopped, err := halt(ctx, p, item, why, observer.Notice)
	if err != nil {
		return stopped, err
	}
	if strings.TrimSpace(reason) == "" {
		reason = why
	}
	if err = p.Queue.Block(ctx, reason, item.ID); errors.Is(err, refs.ErrUnshared) {
		observer.Notice("the block is " + err.Error())
		return stopped, nil
	}
	return stopped, err
}

func stoppedBy(p run.Project, reason string) (string, error) {
	who, err := p.Repo.Identity()
	return strings.TrimSuffix("stopped by "+who.Name+": "+strings.TrimSpace(reason), ": "), err
}

// findOpen returns a bead that is not closed, with its claim as the remote has it if that can be reached.
func findOpen(ctx context.Context, p run.Project, typed string) (*queue.Item, error) {
	if err := p.Ledger.Fetch(ctx); err != nil && !refs.IsRemoteError(err) {
		return nil, err
	}
	view, err := p.Queue.View()
	if err != nil {
		return nil, err
	}
	item, err := view.Find(typed)
	if err == nil && item.State == queue.Closed {
		err = landedAlready(item.ID)
	}
	return item, err
}

func landedAlready(id bead.ID) error {
	return hint.With(fmt.Errorf("'%s' is closed", id), "run 'git ddx undo %s --reason TEXT' to revert what it landed", id)
}

// halt tells the worker that holds a bead to stop and, if that is one of this clone's, waits for it.
func halt(ctx context.Context, p run.Project, item *queue.Item, why string, warn func(string)) (Stopped, error) {
	stopped := Stopped{BeadID: item.ID}
	if err := p.Ledger.Send(ctx, item.ID, life.Stopped{Why: why}); errors.Is(err, refs.ErrUnshared) {
		warn("the order to stop is " + err.Error())
	} else if err != nil {
		return stopped, err
	}
	if claim := item.Claim; claim.Running() {
		stopped.Holder = claim.Holder()
	}
	for deadline := time.Now().Add(stopWait); ; {
		claim, err := p.Ledger.Claim(item.ID)
		if err != nil {
			return stopped, err
		}
		if stopped.Holder != nil && claim.Landing() != nil && claim.Landing().Key == string(stopped.Holder.Token) {
			return stopped, fmt.Errorf("too late: %w", landedAlready(item.ID))
		}
		running := claim.Running()
		if !running || !p.Ledger.WorksHere(claim.Holder().Worker) || time.Now().After(deadline) {
			stopped.Ended = stopped.Holder != nil && !running
			if kept := claim.Kept; kept != nil && p.Ledger.Has(kept.Commit) {
				stopped.PreserveRef = refs.IterationRef(item.ID, kept.Attempt)
			}
			return stopped, nil
		}
		if err := retry.Sleep(ctx, 100*time.Millisecond); err != nil {
			return stopped, err
		}
	}
}
