package attempt

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs/life"
)

const (
	// watchEvery is how often an attempt looks for what should end it early.
	watchEvery = time.Second
	// askEvery is how often a worker asks the remote whether a person has stopped or redirected its attempts.
	askEvery = 8 * time.Second
	// freshForReview is how old this clone's knowledge of the remote may be when a review is paid for.
	freshForReview = 250 * time.Millisecond
)

// watchOver ends the attempt, through cancel, once a person has stopped it or its bead no longer wants it.
func (a *Attempt) watchOver(ctx context.Context, cancel func(error)) (stop func()) {
	ctx, end := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for retry.Sleep(ctx, watchEvery) == nil {
			if err := a.stillWanted(ctx, min(time.Duration(a.settings.Config.Lease)/4, askEvery)); err != nil {
				cancel(err)
				return
			}
		}
	})
	return func() {
		end()
		watching.Wait()
	}
}

func (a *Attempt) stillWanted(ctx context.Context, maxAge time.Duration) error {
	// A landing sees to the bead for itself, and closes it.
	if a.journal.Activity().Phase != run.Landing {
		if f := a.watch.Look(ctx, maxAge); f != nil && a.journal.Activity().Phase != run.Landing {
			return f
		}
	}
	if err := a.lease.Held(); errors.Is(err, life.ErrLost) {
		return err
	}
	return nil
}

// beadNow returns the attempt's bead with the comments that have been made since it was claimed.
func (a *Attempt) beadNow() *bead.Bead {
	versions := a.watch.Versions()
	for _, f := range a.filings.Filings {
		if f.Bead.ID == a.plan.Bead.ID {
			versions = append(versions, f.Bead)
		}
	}
	now := *a.plan.Bead
	now.Comments = slices.Clone(now.Comments)
	for _, version := range versions {
		for _, comment := range version.Comments {
			if !slices.ContainsFunc(now.Comments, func(known bead.Fields) bool { return reflect.DeepEqual(known, comment) }) {
				now.Comments = append(now.Comments, comment)
			}
		}
	}
	return &now
}
