package setup

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/exec/internal/budget"
	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/refs"
)

// maxTrialUSD is the cost cap of one tier's trial.
const maxTrialUSD = 1

// maxTimeout limits each of a trial's two calls.
const maxTimeout = config.Duration(5 * time.Minute)

const (
	greetingFile, misspelt, corrected = "greeting.txt", "helo\n", "hello\n"
	// The task's command writes the hash of random text, which a model cannot work out by itself.
	seedFile, stampFile = "seed.txt", "stamp.txt"

	task = "This is a short test of your tools, in a scratch repository. Do these two things, and then answer 'Done.'\n\n" +
		"1. Edit " + greetingFile + " so that it says `hello`.\n" +
		"2. Run this shell command: git hash-object " + seedFile + " >" + stampFile + "\n"
)

// trialResult is what a tier did in its trial.
type trialResult struct {
	Edited     bool         `json:"edited"`
	RanCommand bool         `json:"ran_command"`
	Verdict    refs.Verdict `json:"verdict"` // empty if it gave none
	// CostUSD is what was spent or, unless Billing is metered, what would have been.
	CostUSD     float64        `json:"cost_usd"`
	CostUnknown bool           `json:"cost_unknown"`
	Billing     config.Billing `json:"billing"`
}

// trial is one tier in one scratch repository.
type trial struct {
	errands   attempt.Errands
	call      attempt.Call
	repo      *gitstore.Repo
	workspace *workspace.Workspace
	result    trialResult
}

// runTrial tries a tier. The result holds what the tier did before any error.
func runTrial(
	ctx context.Context, payer run.Project, settings run.Settings, tier config.Tier, notices *run.Notices,
) (trialResult, error) {
	runner, err := harness.Open(settings.Config, tier)
	if err != nil {
		return trialResult{}, err
	}
	dir, err := os.MkdirTemp("", "git-ddx-trial-")
	if err != nil {
		return trialResult{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	cfg := *settings.Config
	cfg.Worktrees, cfg.Timeout = filepath.Join(dir, "worktrees"), min(cfg.Timeout, maxTimeout)
	settings.Config = &cfg
	repo, err := gitstore.OpenScratch(ctx, filepath.Join(dir, "trial"))
	if err != nil {
		return trialResult{}, err
	}
	defer func() { _ = repo.Close() }()
	t := &trial{
		errands: attempt.Errands{
			Caller: &attempt.Caller{Limits: &route.Limits{}, Notices: notices},
			Budget: budget.New(maxTrialUSD, 1), Project: payer, Command: "doctor",
		},
		call: attempt.Call{Settings: &settings, Tier: route.Tier{Tier: tier, Agent: runner}},
		repo: repo,
	}
	err = t.run(ctx)
	return t.result, err
}

func (t *trial) run(ctx context.Context) error {
	seed := []byte(rand.Text())
	before, err := t.commit(map[string][]byte{greetingFile: []byte(misspelt), seedFile: seed})
	if err != nil {
		return err
	}
	after, err := t.commit(map[string][]byte{greetingFile: []byte(corrected), seedFile: seed}, before)
	if err != nil {
		return err
	}
	if err := t.repo.SwapRef("refs/heads/main", "", before); err != nil {
		return err
	}
	cfg := t.call.Settings.Config
	workspaces := workspace.Open(t.repo, cfg, "main", t.errands.Caller.Notices)
	if err := workspaces.Verify(ctx, cfg); err != nil {
		return err
	}
	if err := workspaces.Start(); err != nil {
		return err
	}
	defer workspaces.Close()
	if t.workspace, err = workspaces.Take(ctx, cfg, before); err != nil {
		return err
	}
	defer t.workspace.Release()
	if err := t.implement(ctx, before); err != nil {
		return err
	}
	if t.result.CostUnknown { // what was charged is a guess at a whole attempt, which would use up the cap
		t.errands.Budget = budget.New(maxTrialUSD, 1)
	}
	return t.review(ctx, before, after)
}

func (t *trial) commit(files map[string][]byte, parents ...gitstore.OID) (gitstore.OID, error) {
	tree, err := t.repo.WriteFiles(files)
	if err != nil {
		return "", err
	}
	return t.repo.WriteCommit(tree, "Greet\n", parents...)
}

func (t *trial) implement(ctx context.Context, base gitstore.OID) error {
	seed, err := t.repo.Lookup(base, seedFile)
	if err != nil {
		return err
	}
	_, err = t.ask(ctx, base, harness.Request{Role: config.Implementer, Prompt: task})
	t.result.Edited, t.result.RanCommand = t.holds(greetingFile, corrected), t.holds(stampFile, string(seed.ID))
	return err
}

func (t *trial) holds(file, text string) bool {
	data, _ := os.ReadFile(filepath.Join(t.workspace.Root, file)) // a missing file holds nothing
	return bytes.EqualFold(bytes.TrimSpace(data), bytes.TrimSpace([]byte(text)))
}

// review shows the tier the right change, so that its verdict does not depend on how it implemented.
func (t *trial) review(ctx context.Context, before, after gitstore.OID) error {
	diff, err := t.repo.Diff(ctx, before, after)
	if err != nil {
		return err
	}
	envelope := personas.Envelope{Bead: &bead.Bead{Head: bead.Head{ID: "trial-1", Title: "Make " + greetingFile + " say hello"}}}
	answer, err := t.ask(ctx, after, harness.Request{Role: config.Reviewer, Prompt: envelope.Review(diff, nil, nil), ReadOnly: true, Schema: attempt.ReviewSchema})
	if err != nil {
		return err
	}
	if verdict, err := attempt.ParseReview(answer); err == nil {
		t.result.Verdict = verdict.Verdict
	}
	return nil
}

func (t *trial) ask(ctx context.Context, commit gitstore.OID, request harness.Request) (string, error) {
	if _, _, err := t.workspace.Prepare(ctx, commit, t.call.Settings); err != nil {
		return "", err
	}
	request.Log = io.Discard
	call := t.call
	call.Place, call.Request, call.Review = t.workspace, request, request.ReadOnly
	answer, err := t.errands.Call(ctx, call)
	t.result.CostUSD += answer.MeteredUSD + answer.UnbilledUSD
	t.result.CostUnknown = t.result.CostUnknown || answer.CostUnknown
	t.result.Billing = cmp.Or(answer.Billing, t.result.Billing)
	return answer.Text, err
}
