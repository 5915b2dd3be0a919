package exec

import (
	"context"
	"errors"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/worker"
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
	// Shelved is set if they went to the pending ref, and not to the branch.
	Shelved bool `json:"-"`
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
func Sync(ctx context.Context, p run.Project, observer run.Observer) (Synced, error) {
	if err := p.Ledger.Share(ctx); err != nil {
		return Synced{}, err
	}
	w, err := open(ctx, p, run.Options{}, observer)
	if err != nil {
		return Synced{}, err
	}
	if err := w.Start(ctx); err != nil {
		return Synced{}, err
	}
	defer w.Stop()
	s := Synced{
		Remote: p.Ledger.Remote(), Branch: w.Base.Branch,
		Committed: []string{}, Results: []refs.Result{}, Dropped: []Dropped{}, Overruled: []bead.ID{},
	}
	s.Err = synchronise(ctx, w, &s)
	if s.Err != nil {
		s.Error = s.Err.Error()
	}
	s.Shelved = w.Base.ByRequest()
	if upstream := w.Base.Upstream(); upstream != nil {
		s.Upstream = upstream.String()
	}
	return s, nil
}

func synchronise(ctx context.Context, w *worker.Worker, s *Synced) error {
	committed, err := w.Begin(ctx)
	s.Committed = append(s.Committed, committed...)
	if err != nil {
		return err
	}
	// The fetch brings results that were approved in other clones, which can then land from here.
	if err := exchangeRefs(ctx, w, s); err != nil {
		return err
	}
	tip, report, err := w.Base.Refresh(ctx, land.Refresh{Purpose: land.ToSync, Settings: w.Settings.Current()})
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
	exchanged, err := w.Project.Ledger.Exchange(ctx, w.Store.NoCredentials)
	s.RefsSent += exchanged.Sent
	s.RefsReceived += exchanged.Received
	s.ResultsWithheld = exchanged.Withheld
	s.Overruled = append(s.Overruled, exchanged.Overruled...)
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
		outcome, err := worker.LandApproved(ctx, w, item.ID)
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
func Replay(ctx context.Context, p run.Project, observer run.Observer) error {
	w, err := open(ctx, p, run.Options{}, observer)
	if err != nil {
		return err
	}
	_, report, err := w.Base.Refresh(ctx, land.Refresh{Purpose: land.ToReplay, Settings: w.Settings.Current()})
	switch {
	case err == nil && report.Yours:
		return errors.New("some of the unpushed commits are your own")
	case err == nil && report.Obstacle != "":
		return errors.New(report.Obstacle)
	}
	return err
}
