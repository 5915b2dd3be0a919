// Package exchange brings a clone level with its remote, without running any agent.
package exchange

import (
	"context"
	"errors"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/scheduler"
	"github.com/git-ddx/git-ddx/exec/internal/worker"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Synced is what [Sync] did.
type Synced struct {
	// Committed lists the pending files under .ddx/ that were committed.
	Committed []string
	Branch    land.Report
	Refs      refs.Exchanged
	// Results are the attempts that landed, or tried to land, results which were waiting.
	Results []refs.Result
	// Err is what kept the sync from finishing.
	Err error
}

// Sync commits pending beads, brings the base level with its upstream, lands the results that were
// waiting, and exchanges refs/ddx/*. It runs no agent, and never pushes the user's own commits.
// An error means that it could not begin.
func Sync(ctx context.Context, w *worker.Worker) (Synced, error) {
	if err := w.Start(ctx); err != nil {
		return Synced{}, err
	}
	defer w.Stop()
	var s Synced
	s.Err = synchronise(ctx, w, &s)
	return s, nil
}

func synchronise(ctx context.Context, w *worker.Worker, s *Synced) error {
	committed, err := w.Begin(ctx)
	s.Committed = committed
	if err != nil {
		return err
	}
	// The fetch brings results that were approved in other clones, which can then land from here.
	if err := exchangeRefs(ctx, w, s); err != nil {
		return err
	}
	tip, report, err := w.Base.Refresh(ctx, land.Refresh{Purpose: land.ToSync, Settings: w.Settings.Current()})
	s.Branch = report
	if err != nil {
		return err
	}
	if report.Obstacle != "" {
		return errors.New(report.Obstacle)
	}
	if w.Settings.Current().Config.Land == config.LandBranch {
		if tip, _, err = w.Look(ctx); err != nil { // which catches up with the pull requests
			return err
		}
	}
	if err := landWaiting(ctx, w, tip, s); err != nil || len(s.Results)+len(report.Dropped)+report.Replayed+report.Pushed == 0 {
		return err
	}
	return exchangeRefs(ctx, w, s)
}

func exchangeRefs(ctx context.Context, w *worker.Worker, s *Synced) error {
	exchanged, err := w.Project.Ledger.Exchange(ctx)
	s.Refs.Sent, s.Refs.Received = s.Refs.Sent+exchanged.Sent, s.Refs.Received+exchanged.Received
	s.Refs.Withheld, s.Refs.Overruled = exchanged.Withheld, append(s.Refs.Overruled, exchanged.Overruled...)
	w.Base.ReportOverruled(exchanged)
	return err
}

// landWaiting lands the results that have been approved already.
func landWaiting(ctx context.Context, w *worker.Worker, tip land.Tip, s *Synced) error {
	view, err := w.Project.Queue.ViewAt(tip.Commit)
	if err != nil {
		return err
	}
	items, err := view.Workable()
	if err != nil {
		return err
	}
	for _, item := range items {
		if item.State != queue.Review {
			continue
		}
		outcome, err := scheduler.LandApproved(ctx, w, item.ID)
		if errors.As(err, new(*attempt.UnworkableError)) { // another clone was quicker
			continue
		} else if err != nil {
			return err
		}
		s.Results = append(s.Results, outcome.Result)
		if outcome.Err != nil && outcome.Fault != refs.FaultBusy {
			return outcome.Err
		}
	}
	return nil
}

// Replay puts the checked-out branch's unpushed commits on top of its upstream, if they are all
// git-ddx's own, and pushes nothing. It is for hooks, and so runs nothing that the repository
// configures: a landing that would have to pass its checks again is an error.
func Replay(ctx context.Context, w *worker.Worker) error {
	_, report, err := w.Base.Refresh(ctx, land.Refresh{Purpose: land.ToReplay, Settings: w.Settings.Current()})
	switch {
	case err == nil && report.Yours:
		return errors.New("some of the unpushed commits are your own")
	case err == nil && report.Obstacle != "":
		return errors.New(report.Obstacle)
	}
	return err
}
