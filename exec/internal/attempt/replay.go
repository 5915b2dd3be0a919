package attempt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// replayKept is how long a run is remembered. A name such as "sonnet" comes to mean another model.
const replayKept = 7 * 24 * time.Hour

// Replay has tiers do a landed bead again, and judges them by the tests that landed.
type Replay struct {
	// Bead is as it was before it landed.
	Bead *bead.Bead

	runner  *Runner
	plan    Plan
	request harness.Request
	landing gitstore.Commit
	parent  gitstore.Commit
}

// Replayed is one tier's run. It is stored as soon as it is paid for.
type Replayed struct {
	// Tree is what the agent left.
	Tree        gitstore.OID `json:"tree"`
	CostUSD     float64      `json:"cost_usd"`
	UnbilledUSD float64      `json:"unbilled_usd"`
	CostUnknown bool         `json:"cost_unknown"`
	// Passed means something once JudgedBy names the checks.
	Passed   bool   `json:"passed"`
	JudgedBy string `json:"judged_by"`
}

// Replay prepares that of a bead which a commit closes. The prompt has nothing that was said after the bead's parent
// commit, and no lesson, since those may have come from its own reviews.
func (r *Runner) Replay(s *run.Settings, now *queue.View, item *queue.Item) (_ *Replay, err error) {
	repo, replay := r.Project.Repo, &Replay{runner: r, plan: Plan{Settings: s}}
	if replay.Bead, err = now.Load(item.ID); err != nil {
		return nil, err
	}
	if replay.landing, err = repo.ReadCommit(item.Closing.Commit); err != nil {
		return nil, err
	}
	if len(replay.landing.Parents) == 0 || !repo.Has(replay.landing.Parents[0]) {
		return replay, nil
	}
	if replay.parent, err = repo.ReadCommit(replay.landing.Parents[0]); err != nil {
		return nil, err
	}
	then, err := r.Project.Queue.ViewAt(replay.parent.ID)
	if err != nil {
		return nil, err
	}
	if earlier, err := then.Load(item.ID); err == nil {
		replay.Bead = earlier
	}
	replay.plan.Bead, replay.Bead.Comments = replay.Bead, nil // earlier attempts wrote some
	if err := replay.plan.choosePersona(); err != nil {
		return nil, err
	}
	if replay.plan.Attachments, err = r.Project.Ledger.Attachments(item.ID); err != nil {
		return nil, err
	}
	envelope, _ := envelopeFor(repo, replay.plan, then)
	replay.request = harness.Request{
		Prompt: envelope.Replay(), Attachments: envelope.Files(), Role: replay.plan.Role, BeadID: string(item.ID),
		Log: io.Discard,
	}
	return replay, nil
}

// Unfit says why the landed tests cannot judge a run, or returns "".
func (r *Replay) Unfit(ctx context.Context) (reason string, err error) {
	if r.parent.ID == "" {
		return "this clone does not have the commit before it", nil
	}
	file := r.file(r.checks())
	if stored, ok := recent(file); ok {
		return string(stored), nil
	}
	err = r.inWorkspace(ctx, func(g gate.Runner) error {
		if !g.HasCommands() {
			reason = "there are no checks, and it has no 'verify'"
		} else if before, err := r.judge(ctx, g, r.parent.Tree); err != nil || before {
			reason = "its tests did not fail before its change"
			return err
		} else if after, err := r.judge(ctx, g, r.landing.Tree); err != nil || !after {
			reason = "the change that landed does not pass today's checks"
			return err
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return reason, gitstore.ReplaceFile(file, []byte(reason))
}

// Remembers reports whether a tier's run has been paid for already.
func (r *Replay) Remembers(tier route.Tier) bool { return r.remembered(tier).Tree != "" }

func (r *Replay) remembered(tier route.Tier) (replayed Replayed) {
	stored, _ := recent(r.fileOf(tier))
	if json.Unmarshal(stored, &replayed) != nil || !r.runner.Project.Repo.Has(replayed.Tree) {
		return Replayed{}
	}
	return replayed
}

// Run has a tier do the bead, unless it is remembered to have and again is not set. An error is not the tier's doing.
func (r *Replay) Run(ctx context.Context, tier route.Tier, again bool) (replayed Replayed, err error) {
	if !again {
		replayed = r.remembered(tier)
	}
	if replayed.JudgedBy == r.checks() {
		return replayed, nil
	}
	store := func() error {
		data, err := json.Marshal(replayed)
		return errors.Join(err, gitstore.ReplaceFile(r.fileOf(tier), data))
	}
	err = r.inWorkspace(ctx, func(g gate.Runner) (err error) {
		if replayed.Tree == "" {
			if replayed, err = r.implement(ctx, g, tier); err != nil {
				return err
			}
			if err := store(); err != nil {
				return err
			}
		}
		if replayed.Passed, err = r.judge(ctx, g, replayed.Tree); err != nil {
			return err
		}
		replayed.JudgedBy = r.checks()
		return store()
	})
	return replayed, err
}

func (r *Replay) inWorkspace(ctx context.Context, use func(gate.Runner) error) error {
	ws, err := r.runner.Store.TakeWorkspace(ctx, r.plan.Settings, r.parent.ID)
	if err != nil {
		return err
	}
	defer ws.Release()
	// A memory of its own, since what old commits do says nothing of the branch.
	return use(gate.Runner{
		Repo: r.runner.Project.Repo, Settings: r.plan.Settings, Memory: gate.NewMemory(), Workspace: ws,
		Bead: r.Bead, Output: io.Discard, Doing: func(string) {},
	})
}

// implement keeps what an agent left even if it crashed or ran out of time, which is its own doing.
func (r *Replay) implement(ctx context.Context, g gate.Runner, tier route.Tier) (Replayed, error) {
	prepared, err := g.Prepare(ctx, r.parent.ID, mentionedPaths(r.Bead))
	if err != nil {
		return Replayed{}, err
	}
	errands := Errands{Caller: r.runner.Agents, Budget: r.runner.Budget, Project: r.runner.Project, Command: "compare"}
	answer, err := errands.Call(ctx, Call{
		Settings: r.plan.Settings, Tier: tier, Place: workspace.InThePast{Workspace: g.Workspace}, Request: r.request,
	})
	replayed := Replayed{CostUSD: answer.MeteredUSD, UnbilledUSD: answer.UnbilledUSD, CostUnknown: answer.CostUnknown}
	if f := run.FailureIn(err); err != nil && (f == nil || f.Fault != "") {
		return replayed, err
	}
	snapshot, err := g.Workspace.Snapshot(context.WithoutCancel(ctx), prepared.Start)
	replayed.Tree = snapshot.Tree
	return replayed, err
}

// judge takes a tree through the gate, with the tests and the checks' own files as they landed.
func (r *Replay) judge(ctx context.Context, g gate.Runner, tree gitstore.OID) (passed bool, err error) {
	commit, err := r.withLandedTests(&g, tree)
	if errors.Is(err, gitstore.ErrPathClash) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	for range 1 + r.plan.Settings.Config.CheckRetries {
		afresh := g
		_, err = afresh.Judge(ctx, gate.Subject{Commit: commit, Base: r.parent.ID, Speculative: true})
		if f := run.FailureIn(err); f == nil || f.Status != refs.CheckFailed {
			return err == nil, err
		}
	}
	return false, nil
}

func (r *Replay) withLandedTests(g *gate.Runner, tree gitstore.OID) (gitstore.OID, error) {
	repo := g.Repo
	own, err := repo.WriteCommit(tree, "Replay "+string(r.Bead.ID), r.parent.ID)
	if err != nil {
		return "", err
	}
	files, landed := map[string]gitstore.Entry{}, repo.Finder(r.landing.Tree)
	for _, commit := range []gitstore.OID{own, r.landing.ID} {
		changes, err := g.TestChanges(gate.Subject{Commit: commit, Base: r.parent.ID})
		if err != nil {
			return "", err
		}
		for _, path := range slices.Concat(changes.Tests, changes.Own) {
			if files[path], err = landed(path); err != nil {
				return "", err
			}
		}
	}
	if tree, err = repo.EditTree(tree, files); err != nil {
		return "", err
	}
	return repo.WriteCommit(tree, "Judge a replay of "+string(r.Bead.ID), r.parent.ID)
}

// checks identifies the rules that runs are judged by.
func (r *Replay) checks() string {
	cfg := r.plan.Settings.Config
	return queue.Fingerprint(fmt.Sprint(cfg.Setup, cfg.Checks, cfg.Tests, cfg.Sandbox))
}

func (r *Replay) fileOf(t route.Tier) string {
	return r.file(t.Harness, t.Provider, t.Model, t.Effort, fmt.Sprint(t.Power, t.Args),
		r.plan.Settings.Config.Harnesses[t.Harness].Command)
}

func (r *Replay) file(about ...string) string {
	return r.runner.Project.Repo.StatePath("compare",
		queue.Fingerprint(append(about, string(r.landing.ID), string(r.Bead.ID))...))
}

func recent(file string) (content []byte, ok bool) {
	if info, err := os.Stat(file); err != nil || time.Since(info.ModTime()) > replayKept {
		return nil, false
	}
	content, err := os.ReadFile(file)
	return content, err == nil
}
