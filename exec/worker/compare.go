package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Comparison asks for landed beads to be done again by each tier.
type Comparison struct {
	// Beads are as the user typed them. Without any, the Last to land are taken.
	Beads []string
	Last  int
	// Again has runs that are remembered paid for anew.
	Again bool
	// Confirm is asked before anything is spent, if anything is left to run. Its error ends the comparison.
	Confirm func(Outlook) error
	// Progress is told of each run as it ends.
	Progress func(Replay)
}

// Replay is a run that has ended: number Done of All.
type Replay struct {
	Done, All int
	Bead      bead.ID
	Tier      config.Tier
	attempt.Replayed
}

// Outlook is what a comparison is about to do.
type Outlook struct {
	Beads, Tiers, Runs int
	// Remembered counts the further runs that an earlier comparison has paid for.
	Remembered  int
	ExpectedUSD float64
}

// Compared is how each tier did.
type Compared struct {
	Tiers   []ComparedTier `json:"tiers"`
	Skipped []Skipped      `json:"skipped"`
}

// ComparedTier covers the beads on which one tier has been judged.
type ComparedTier struct {
	Harness     string       `json:"harness"`
	Model       string       `json:"model"`
	Effort      string       `json:"effort,omitempty"`
	Power       config.Power `json:"power"`
	Tasks       int          `json:"tasks"`
	Passed      int          `json:"passed"`
	CostUSD     float64      `json:"cost_usd"`
	UnbilledUSD float64      `json:"unbilled_usd"`
	CostUnknown bool         `json:"cost_unknown"`
}

// Skipped is a bead whose tests cannot tell a right change from a wrong one.
type Skipped struct {
	BeadID bead.ID `json:"bead_id"`
	Reason string  `json:"reason"`
}

// Compare carries a comparison out. It lands nothing, and changes no bead. After an error, the result has the runs that
// had ended.
func Compare(ctx context.Context, w *Worker, c Comparison) (Compared, error) {
	s := *w.Settings.Current()
	if s.NoAgent != nil {
		return Compared{}, s.NoAgent
	}
	cfg := *s.Config
	cfg.Cache, s.Config = nil, &cfg // what was built from the landed code would give it away
	replays, err := landings(w, &s, c)
	if err != nil {
		return Compared{}, err
	}
	if err := w.Start(ctx); err != nil {
		return Compared{}, err
	}
	defer w.Stop()
	if kind, _ := sandbox.Choose(cfg.Sandbox); kind == sandbox.Off || kind == sandbox.Seatbelt {
		w.Notices.Once("agents can read your checkout here, so one that looks there can find the landed change")
	}
	compared, tiers := Compared{Tiers: []ComparedTier{}}, s.Router.Distinct()
	if replays, compared.Skipped, err = telling(ctx, w, replays); err != nil {
		return compared, err
	}
	if len(replays) == 0 {
		return compared, hint.With(errors.New("none of those beads has tests that failed before its change"),
			"name others, or raise --last")
	}
	if outlook := outlookOf(w, replays, tiers, c.Again); outlook.Runs > 0 {
		if err := c.Confirm(outlook); err != nil {
			return compared, err
		}
	}
	compared.Tiers, err = replayAll(ctx, w, c, replays, tiers)
	return compared, err
}

// landings returns the chosen beads' landings on the branch, the latest first.
func landings(w *Worker, s *run.Settings, c Comparison) (replays []*attempt.Replay, err error) {
	view, err := w.Project.Queue.View()
	if err != nil {
		return nil, err
	}
	var items []*queue.Item
	for _, typed := range c.Beads {
		item, err := view.Find(typed)
		if err != nil {
			return nil, err
		}
		if item.Closing == nil {
			return nil, fmt.Errorf("no commit of this branch closes '%s'", item.ID)
		}
		if !slices.ContainsFunc(items, func(other *queue.Item) bool { return other.ID == item.ID }) {
			items = append(items, item)
		}
	}
	if len(c.Beads) == 0 {
		if items, err = view.Items(); err != nil {
			return nil, err
		}
		items = slices.DeleteFunc(items, func(item *queue.Item) bool { return item.Closing == nil })
		slices.SortStableFunc(items, func(a, b *queue.Item) int {
			return cmp.Or(b.Closing.Time.Compare(a.Closing.Time), cmp.Compare(b.ID, a.ID))
		})
		items = items[:min(len(items), c.Last)]
	}
	if len(items) == 0 {
		return nil, hint.With(errors.New("no bead has landed on this branch"), "run 'git ddx work' first")
	}
	for _, item := range items {
		replay, err := w.Attempts.Replay(s, view, item)
		if err != nil {
			return nil, err
		}
		replays = append(replays, replay)
	}
	return replays, nil
}

// telling keeps the landings whose tests can judge. It runs checks, and no agent.
func telling(
	ctx context.Context, w *Worker, all []*attempt.Replay,
) (kept []*attempt.Replay, skipped []Skipped, err error) {
	var group errgroup.Group
	group.SetLimit(max(w.Options.Jobs, 1))
	reasons := make([]string, len(all))
	for i, replay := range all {
		group.Go(func() (err error) {
			reasons[i], err = replay.Unfit(ctx)
			return err
		})
	}
	skipped, err = []Skipped{}, group.Wait()
	for i, replay := range all {
		if reasons[i] == "" {
			kept = append(kept, replay)
			continue
		}
		skipped = append(skipped, Skipped{replay.Bead.ID, reasons[i]})
		w.Notices.Event(fmt.Sprintf("skipping %s: %s", replay.Bead.ID, reasons[i]))
	}
	return kept, skipped, err
}

func outlookOf(w *Worker, replays []*attempt.Replay, tiers []route.Tier, again bool) Outlook {
	o := Outlook{Beads: len(replays), Tiers: len(tiers)}
	for _, replay := range replays {
		for _, tier := range tiers {
			if !again && replay.Remembers(tier) {
				o.Remembered++
				continue
			}
			if o.Runs++; w.Settings.Current().Metered(tier.Tier) {
				o.ExpectedUSD += w.Attempts.Budget.Expected(attempt.JobOf(tier.Tier, false))
			}
		}
	}
	return o
}

// replayAll goes bead by bead, so that the tiers can be compared wherever it stops. After an error it starts no
// further run, and lets those under way end.
func replayAll(
	ctx context.Context, w *Worker, c Comparison, replays []*attempt.Replay, tiers []route.Tier,
) ([]ComparedTier, error) {
	compared := make([]ComparedTier, len(tiers))
	for i, tier := range tiers {
		compared[i] = ComparedTier{Harness: tier.Harness, Model: tier.Model, Effort: tier.Effort, Power: tier.Power}
	}
	var mu sync.Mutex
	var done int
	// While others hold money in reserve, a run may be refused that could start after them.
	var turns sync.RWMutex
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(max(w.Options.Jobs, 1))
	for n := range len(replays) * len(tiers) {
		replay, tier, sum := replays[n/len(tiers)], tiers[n%len(tiers)], &compared[n%len(tiers)]
		group.Go(func() error {
			if failed.Err() != nil {
				return context.Cause(failed)
			}
			replayed, err := replayInTurn(ctx, &turns, replay, tier, c.Again)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			sum.add(replayed)
			done++
			c.Progress(Replay{done, len(replays) * len(tiers), replay.Bead.ID, tier.Tier, replayed})
			return nil
		})
	}
	return compared, group.Wait()
}

// replayInTurn tries a run that the limits refused again, once it is alone.
func replayInTurn(
	ctx context.Context, turns *sync.RWMutex, r *attempt.Replay, tier route.Tier, again bool,
) (attempt.Replayed, error) {
	turns.RLock()
	replayed, err := r.Run(ctx, tier, again)
	turns.RUnlock()
	if f := run.FailureIn(err); f == nil || f.Fault != refs.FaultCostCap || replayed.CostUSD > 0 {
		return replayed, err
	}
	turns.Lock()
	defer turns.Unlock()
	return r.Run(ctx, tier, again)
}

func (t *ComparedTier) add(r attempt.Replayed) {
	t.Tasks++
	if r.Passed {
		t.Passed++
	}
	t.CostUSD += r.CostUSD
	t.UnbilledUSD += r.UnbilledUSD
	t.CostUnknown = t.CostUnknown || r.CostUnknown
}
