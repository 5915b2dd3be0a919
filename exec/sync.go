package exec

import (
	"context"
	"errors"

	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Synced is what [Sync] did.
type Synced struct {
	Remote   string `json:"remote"`
	Branch   string `json:"branch"`
	Upstream string `json:"upstream"`
	// Committed lists the pending files under .ddx/ that were committed.
	Committed []string `json:"committed"`
	// These count commits of the branch. Unpushed ones are the user's own, or could not be replayed.
	Pulled   int `json:"pulled"`
	Replayed int `json:"replayed"`
	Pushed   int `json:"pushed"`
	Unpushed int `json:"unpushed"`
	// These count refs under refs/ddx/.
	RefsSent     int `json:"refs_sent"`
	RefsReceived int `json:"refs_received"`
	// ResultsWithheld counts the kept results that were not sent: they hold a secret, a huge file or the
	// user's unpushed commits, or the remote refused them.
	ResultsWithheld int `json:"results_withheld"`
	// Results are the attempts that landed, or tried to land, results which were waiting.
	Results []refs.Result `json:"results"`
	// Dropped are the landings made offline that lost to another clone's.
	Dropped []Dropped `json:"dropped"`
	// Overruled are the beads claimed offline that another clone had claimed first.
	Overruled []bead.ID `json:"overruled"`
	// Error is what kept the sync from finishing, or "".
	Error string `json:"error"`

	Err error `json:"-"`
}

// Dropped is a landing that was taken off the branch again.
type Dropped struct {
	BeadID      bead.ID `json:"bead_id"`
	Reason      string  `json:"reason"`
	PreserveRef string  `json:"preserve_ref"`
}

// Sync commits pending beads, brings the base level with its upstream, lands the results that were
// waiting, and exchanges refs/ddx/*. It runs no agent, and never pushes the user's own commits.
// An error means that it could not begin.
func Sync(ctx context.Context, p Project, observer Observer) (Synced, error) {
	w, err := newWorker(ctx, p, Options{}, observer)
	if err != nil {
		return Synced{}, err
	}
	if err := w.start(ctx); err != nil {
		return Synced{}, err
	}
	defer w.stop()
	s := Synced{Remote: p.Ledger.Remote(), Branch: w.base.Branch, Committed: []string{}, Results: []refs.Result{}, Dropped: []Dropped{}, Overruled: []bead.ID{}}
	if w.base.Upstream != nil {
		s.Upstream = w.base.Upstream.String()
	}
	if s.Err = w.sync(ctx, &s); s.Err != nil {
		s.Error = s.Err.Error()
	}
	return s, nil
}

func (w *worker) sync(ctx context.Context, s *Synced) error {
	committed, err := w.arrive(ctx)
	if s.Committed = append(s.Committed, committed...); err != nil {
		return err
	}
	// The fetch brings results that were approved in other clones, which can then land from here.
	if err := w.exchange(ctx, s); err != nil {
		return err
	}
	tip, report, err := w.refresh(ctx, land.Policy{Land: w.settings.Load().Land, RebaseUser: true}, nil)
	s.Pulled, s.Replayed, s.Pushed, s.Unpushed = report.Pulled, report.Replayed, report.Pushed, report.Unpushed
	for _, dropped := range report.Dropped {
		s.Dropped = append(s.Dropped, Dropped{dropped.Bead, dropped.Reason, dropped.PreserveRef})
	}
	if err != nil {
		return err
	}
	if report.Obstacle != "" {
		return errors.New(report.Obstacle)
	}
	if err := w.landWaiting(ctx, tip, s); err != nil || len(s.Results)+len(s.Dropped)+s.Replayed+s.Pushed == 0 {
		return err
	}
	return w.exchange(ctx, s)
}

func (w *worker) exchange(ctx context.Context, s *Synced) error {
	exchanged, err := w.Ledger.Exchange(ctx)
	s.RefsSent, s.RefsReceived = s.RefsSent+exchanged.Sent, s.RefsReceived+exchanged.Received
	s.ResultsWithheld, s.Overruled = exchanged.Withheld, append(s.Overruled, exchanged.Overruled...)
	w.noticeOverruled(exchanged)
	return err
}

// landWaiting lands the results that have been approved already.
func (w *worker) landWaiting(ctx context.Context, tip land.Tip, s *Synced) error {
	view, err := w.Queue.ViewAt(tip.Commit)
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
		outcome, err := w.try(ctx, item.ID, false)
		if errors.As(err, new(*unworkableError)) { // another clone was quicker
			continue
		} else if err != nil {
			return err
		}
		if s.Results = append(s.Results, outcome.Result); outcome.Err != nil && outcome.Fault != refs.FaultBusy {
			return outcome.Err
		}
	}
	return nil
}

// Replay puts the checked-out branch's unpushed commits on top of its upstream, if they are all
// git-ddx's own, and pushes nothing. It is for hooks, and so runs nothing that the repository
// configures: a landing that would have to pass its checks again is an error.
func Replay(ctx context.Context, p Project, observer Observer) error {
	w, err := newWorker(ctx, p, Options{}, observer)
	if err != nil {
		return err
	}
	_, report, err := w.refresh(ctx, land.Policy{Land: config.LandAuto, NoPush: true}, nil)
	switch {
	case err == nil && report.Yours:
		return errors.New("some of the unpushed commits are your own")
	case err == nil && report.Obstacle != "":
		return errors.New(report.Obstacle)
	}
	return err
}
