package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/exchange"
	"github.com/git-ddx/git-ddx/exec/internal/gc"
	"github.com/git-ddx/git-ddx/exec/internal/observe"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/project"
	"github.com/git-ddx/git-ddx/exec/internal/worker"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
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

// Collected is what [GC] did, or would do.
type Collected gc.Collected

// Sync commits pending beads, brings the base level with its upstream, lands the results that were
// waiting, and exchanges refs/ddx/*. It runs no agent, and never pushes the user's own commits.
// An error means that it could not begin.
func Sync(ctx context.Context, p Project, observer Observer) (Synced, error) {
	w, err := open(ctx, p, Options{}, observer)
	if err != nil {
		return Synced{}, err
	}
	done, err := exchange.Sync(ctx, w)
	if err != nil {
		return Synced{}, err
	}
	s := Synced{
		Remote: p.Ledger.Remote(), Branch: w.Base.Branch, Committed: append([]string{}, done.Committed...), Shelved: w.Base.ByRequest(),
		Pulled: done.Branch.Pulled, Replayed: done.Branch.Replayed, Pushed: done.Branch.Pushed, Unpushed: done.Branch.Unpushed,
		RefsSent: done.Refs.Sent, RefsReceived: done.Refs.Received, ResultsWithheld: done.Refs.Withheld,
		Results: append([]refs.Result{}, done.Results...), Dropped: []Dropped{}, Overruled: append([]bead.ID{}, done.Refs.Overruled...), Err: done.Err,
	}
	for _, dropped := range done.Branch.Dropped {
		s.Dropped = append(s.Dropped, Dropped{dropped.Bead, dropped.Reason, dropped.PreserveRef})
	}
	if upstream := w.Base.Upstream(); upstream != nil {
		s.Upstream = upstream.String()
	}
	if s.Err != nil {
		s.Error = s.Err.Error()
	}
	return s, nil
}

// Replay puts the checked-out branch's unpushed commits on top of its upstream, if they are all
// git-ddx's own, and pushes nothing. It is for hooks, and so runs nothing that the repository
// configures: a landing that would have to pass its checks again is an error.
func Replay(ctx context.Context, p Project, observer Observer) error {
	w, err := open(ctx, p, Options{}, observer)
	if err != nil {
		return err
	}
	return exchange.Replay(ctx, w)
}

// GC moves closed beads' records into the archive, here and on the remote, drops their logs and kept
// results once those are older than the retention, and trims the pool to one worktree. It never
// touches what belongs to an open bead. A dry run changes nothing but this clone's copy of the remote.
func GC(ctx context.Context, p Project, dryRun bool, observer Observer) (Collected, error) {
	w, err := open(ctx, p, Options{}, observer)
	if err != nil {
		return Collected{}, err
	}
	collected, err := gc.Collect(ctx, w, dryRun)
	return Collected(collected), err
}

// Salvage saves what dead workers left in their worktrees, as [Work] does first. It calls no agent.
func Salvage(ctx context.Context, p Project) error {
	w, err := worker.Open(ctx, project.Project(p), project.Options{}, observe.Nobody{})
	if err != nil {
		return err
	}
	return w.Recover(ctx)
}

// ReapCommand is the name of a hidden subcommand that must call [Reap] with its arguments. It is
// started when a worker has been killed.
const ReapCommand = proc.ReapCommand

// Reap kills the processes that a dead worker left.
func Reap(worker string, groups ...string) { proc.Reap(worker, groups...) }
