package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/pool"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// clockGrain is how far a file's time can lag behind the clock.
const clockGrain = 10 * time.Millisecond

// attempt is one try at one bead, from its claim to the claim's release.
type attempt struct {
	*worker
	*settings
	cast
	// reviewSeat is the tier that was free to review when the bead was claimed.
	reviewSeat route.Seat
	bead       *bead.Bead
	envelope   personas.Envelope
	tip        land.Tip
	lease      *refs.Lease
	progress   refs.Progress // as it was when the bead was claimed

	slot     *pool.Slot
	evidence evidence

	mu        sync.Mutex // guards the journal, which an agent's progress also writes
	journal   journal
	journaled time.Time

	// finished is the implementer's result, once there is one, at the stage that it has reached.
	finished *refs.Kept
	// misdeeds are reasons to refuse the result that its snapshot does not show.
	misdeeds []string
	// ignored are the files that the implementer wrote and git ignores.
	ignored []string
	// staged is set while the worktree's index holds the result on top of its own parent.
	staged bool
	// candidate is the commit that would land, and onto its parent.
	candidate, onto gitstore.OID
	landed          *refs.Landed
	released        bool
}

// run makes the attempt. Whatever happens, it writes the evidence and releases the claim.
func (a *attempt) run(ctx context.Context) report {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stopRenewing := a.lease.Keep(ctx, cancel)

	steps := []func(context.Context) error{a.begin, a.prepare, a.implement, a.validate, a.build, a.check, a.review, a.land}
	if a.finished != nil { // an earlier attempt's result needs no more work
		steps = []func(context.Context) error{a.begin, a.validate, a.build, a.check, a.review, a.land}
	}
	var end *ending
	for _, step := range steps {
		if err := step(ctx); err != nil {
			end = classify(ctx, err)
			break
		}
	}
	stopRenewing()
	return a.finish(context.WithoutCancel(ctx), end)
}

// begin takes a worktree and opens the evidence.
func (a *attempt) begin(ctx context.Context) (err error) {
	a.enter(Preparing)
	if a.evidence, err = openEvidence(a.Repo, a.journal.Result.AttemptID); err != nil {
		return err
	}
	if a.slot, err = a.takeSlot(ctx, a.tip.Commit); err != nil {
		return err
	}
	return a.writeJournal()
}

// prepare puts the worktree at the base, with all that the project needs to build.
func (a *attempt) prepare(ctx context.Context) (err error) {
	start := pool.Start{Base: a.journal.Result.BaseRev}
	if start.Included, err = a.workshop().prepare(ctx, start.Base); err != nil {
		return err
	}
	if a.Setup != "" {
		err = a.slot.MarkSetUp(ctx, &start)
	}
	a.journal.Start = start
	return err
}

// implement runs the agent, and keeps whatever it left before anything else is decided.
func (a *attempt) implement(ctx context.Context) error {
	retry, err := a.resumeRework(ctx)
	if err != nil {
		return err
	}
	stash, err := a.Repo.Ref(gitstore.StashRef)
	if err != nil {
		return err
	}
	began := time.Now().Add(-clockGrain)
	a.journal.Unsaved = true
	a.enter(Implementing)
	if err := a.writeJournal(); err != nil {
		return err
	}
	answer, runErr := a.ask(ctx, a.seat, a.role, a.envelope.Implement(retry))

	snapshot, err := a.save(context.WithoutCancel(ctx), a.slot, &a.journal, answer)
	if err != nil {
		return fmt.Errorf("cannot save the agent's work, which is still in %s: %w", a.slot.Root, err)
	}
	result := &a.journal.Result
	if a.misdeeds, err = a.inspect(context.WithoutCancel(ctx), snapshot, stash); err != nil || runErr != nil {
		return cmp.Or(runErr, err)
	}
	if a.staged = true; result.ResultRev == "" {
		if len(a.misdeeds) > 0 {
			return nil
		}
		return a.changedNothing(ctx, answer)
	}
	if a.Review == config.ReviewAgent {
		if a.ignored, err = a.newlyIgnored(ctx, began); err != nil {
			return err
		}
	}
	a.finished = &refs.Kept{
		Attempt: result.AttemptID, Commit: result.ResultRev, Stage: refs.Unreviewed, Brief: brief(a.bead),
		Harness: result.Harness, Model: result.Model, Power: result.Power,
	}
	return nil
}

// resumeRework applies the result that review or a check rejected, and returns what the
// implementer should know of earlier attempts.
func (a *attempt) resumeRework(ctx context.Context) (personas.Retry, error) {
	retry, err := retryOf(ctx, a.Project, a.progress)
	if err != nil || !retry.Applied {
		return retry, err
	}
	var stopped *gitstore.GitError
	if err = a.slot.Apply(ctx, a.progress.Kept.Commit); !errors.As(err, new(*gitstore.ConflictError)) && !errors.As(err, &stopped) {
		return retry, err
	}
	if retry, err = retryOf(ctx, a.Project, conflicted(a.progress)); err != nil {
		return retry, err
	}
	return retry, a.prepare(ctx)
}

func conflicted(p refs.Progress) refs.Progress {
	kept := *p.Kept
	kept.Stage, p.Kept = refs.Conflicted, &kept
	return p
}

func (a *attempt) workshop() workshop {
	return workshop{worker: a.worker, settings: a.settings, slot: a.slot, evidence: a.evidence, doing: a.doing, env: []string{
		"DDX_BEAD_ID=" + string(a.bead.ID), "DDX_ATTEMPT_ID=" + string(a.journal.Result.AttemptID),
	}}
}

// brief fingerprints what a bead asks for. A result made for another brief has not been judged by this one.
func brief(b *bead.Bead) string {
	return queue.Fingerprint(b.Title, b.Text(bead.KeyDescription), b.Text(bead.KeyAcceptance), b.Text(bead.KeyVerify))
}

// resumable returns the earlier result that an attempt can finish without an implementer, or nil.
func resumable(p Project, b *bead.Bead, progress refs.Progress) *refs.Kept {
	kept := progress.Kept
	if kept == nil || kept.Stage != refs.Unreviewed && kept.Stage != refs.Approved || kept.Brief != brief(b) || !p.Ledger.Has(kept.Commit) {
		return nil
	}
	resumed := *kept
	return &resumed
}

// newResult is an attempt's record before anything has happened.
func (a *attempt) newResult(id refs.AttemptID, holder refs.Holder) refs.Result {
	result := refs.Result{
		Version: refs.Version, BeadID: a.bead.ID, AttemptID: id, Title: a.masker.Mask(a.bead.Title), BaseRev: cmp.Or(a.from, a.tip.Commit),
		Harness: a.seat.Harness, Model: a.seat.Model, Power: a.seat.Power,
		By: holder.Name, Host: holder.Host, StartedAt: time.Now().UTC(),
	}
	if kept := a.finished; kept != nil {
		result.Harness, result.Model, result.Power = kept.Harness, kept.Model, kept.Power
		result.Resumed, result.ResultRev, result.PreserveRef = kept.Attempt, kept.Commit, refs.IterationRef(a.bead.ID, kept.Attempt)
		if kept.ApprovedBy != "" && kept.Stage == refs.Approved {
			result.Review = &refs.Review{Verdict: refs.Approve, Findings: []refs.Finding{}, By: kept.ApprovedBy}
		}
	}
	return result
}
