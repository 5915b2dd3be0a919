package exec

import (
	"context"
	"os"
	"sync"
	"sync/atomic"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/pool"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/internal/secret"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs"
)

// worker is what the attempts of one process share.
type worker struct {
	Project
	options  Options
	observer Observer
	settings atomic.Pointer[settings]
	limits   *route.Limits
	purse    *purse
	masker   *secret.Masker
	noticed  sync.Map

	base *land.Base
	from gitstore.OID // --from
	pool *pool.Pool

	// These are set by start.
	procs    *proc.Supervisor
	identity *refs.Worker
	// holding counts the claims that were taken and not given up.
	holding atomic.Int64
}

// newWorker finds every mistake that it can without changing anything or spending any money.
func newWorker(ctx context.Context, p Project, o Options, observer Observer) (*worker, error) {
	w := &worker{Project: p, options: o, observer: observer, limits: &route.Limits{Lasting: o.PollInterval == 0}, purse: &purse{limit: o.MaxCost}}
	var err error
	if w.base, err = land.Open(ctx, p.Repo, p.Ledger, p.Queue, w.notice); err != nil {
		return nil, err
	}
	if err := w.reload(); err != nil {
		return nil, err
	}
	if o.From != "" {
		if w.from, err = p.Repo.Resolve(ctx, o.From); err != nil {
			return nil, err
		}
	}
	s := w.settings.Load()
	w.masker, w.pool = newMasker(s), pool.Open(p.Repo, s.Worktrees)
	return w, nil
}

func newMasker(s *settings) *secret.Masker {
	environ := os.Environ()
	for _, tier := range s.Tiers {
		for name, value := range tier.Env {
			environ = append(environ, name+"="+value)
		}
	}
	return secret.New(environ, harness.KeyVariables(s.Config)...)
}

func (w *worker) reload() error {
	s, err := loadSettings(w.Project, w.options, w.limits)
	if err == nil && w.base != nil {
		err = w.base.Configured()
	}
	if err != nil {
		return err
	}
	for _, warning := range s.Warnings {
		w.notice(warning)
	}
	if s.noAgent == nil && s.router.Notice != "" {
		w.notice(s.router.Notice)
	}
	w.settings.Store(s)
	return nil
}

// start makes the worker able to claim beads and run programs. The caller must call stop.
func (w *worker) start(ctx context.Context) (err error) {
	if w.procs, err = proc.Guarded(); err != nil {
		return err
	}
	if w.identity, err = w.Ledger.NewWorker(ctx); err != nil {
		w.procs.Close()
	}
	return err
}

func (w *worker) stop() {
	w.procs.Close()
	w.identity.Close(w.holding.Load() == 0)
}

func (w *worker) notice(text string) {
	if _, said := w.noticed.LoadOrStore(text, true); !said {
		w.observer.Notice(text)
	}
}

// takeSlot returns a worktree in which nothing is left that needs saving.
func (w *worker) takeSlot(ctx context.Context, commit gitstore.OID) (*pool.Slot, error) {
	slot, err := w.pool.Take(ctx, commit)
	if err != nil {
		return nil, err
	}
	if slot.Journal() != nil {
		if err := w.salvage(ctx, slot); err != nil {
			slot.Release()
			return nil, err
		}
	}
	if w.procs != nil { // git and its hooks must not go on in the worktree after we have died
		slot.Worktree = slot.WithEnv(w.procs.Adopt())
	}
	return slot, nil
}

// refresh brings the base up to date. Commits are replayed in the given worktree, or in one that is
// taken for the purpose if it is nil.
func (w *worker) refresh(ctx context.Context, policy land.Policy, slot *pool.Slot) (land.Tip, land.Report, error) {
	b := &bench{worker: w, slot: slot}
	policy.Bench = b
	tip, report, err := w.base.Refresh(ctx, policy)
	if slot == nil && b.slot != nil {
		b.slot.Release()
	}
	for _, dropped := range report.Dropped {
		w.notice(string(dropped.Bead) + " was finished here offline, but " + dropped.Reason + "; that result is kept at " + dropped.PreserveRef)
	}
	w.noticeOverruled(report.Claims)
	return tip, report, err
}

func (w *worker) noticeOverruled(exchanged refs.Exchanged) {
	for _, id := range exchanged.Overruled {
		w.notice(string(id) + " was claimed here offline, but another clone claimed it first")
	}
}
