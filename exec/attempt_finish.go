package exec

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/clip"
	"github.com/git-ddx/git-ddx/exec/internal/policy"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
)

// windUpTimeout bounds the network's part in finishing an attempt, which no interrupt cuts short.
const windUpTimeout = 2 * time.Minute

// report is what the loop learns of an attempt.
type report struct {
	result refs.Result
	// end is nil if the result landed.
	end *ending
	// err is a failure to store the evidence or to release the claim.
	err error
}

// finish writes the evidence and releases the claim. The journal is cleared last, so that if this
// fails or the process dies, the next user of the worktree finishes in its place.
func (a *attempt) finish(ctx context.Context, end *ending) report {
	ctx, cancel := context.WithTimeout(ctx, windUpTimeout)
	defer cancel()
	result, pin := a.journal.Result, gitstore.OID("")
	if end != nil {
		end = a.conclude(&result, end)
	} else {
		if result.Resumed == "" && !a.landed.Proposed {
			pin = result.ResultRev
		}
		a.concludeLanded(ctx, &result)
	}
	outcome := policy.Outcome{Result: result, Finished: a.finished, Landed: a.landed}
	if end != nil {
		outcome.Setback = strings.TrimSpace(result.Detail + "\n\n" + a.masker.Mask(end.output))
	}
	progress := policy.Next(a.progress, outcome, a.rules(), time.Now())
	if !progress.RetryAfter.IsZero() {
		result.RetryAfter = &progress.RetryAfter
	}
	result.DurationMS = time.Since(result.StartedAt).Milliseconds()

	var err error
	if !a.journal.Unsaved { // otherwise the record waits for the work to be salvaged
		err = a.record(ctx, a.settings, a.evidence, result, pin)
	}
	err = errors.Join(err, a.release(ctx, progress))
	if a.slot != nil {
		if err == nil && !a.journal.Unsaved {
			err = a.slot.ClearJournal()
		}
		a.slot.Release()
	}
	a.observer.Finished(result, progress)
	return report{result, end, err}
}

// conclude fills in the result of an attempt that did not land.
func (a *attempt) conclude(result *refs.Result, end *ending) *ending {
	switch {
	case a.finished == nil && result.Detail != "" && end.fault == "" && end.status != refs.NoChanges:
		end = failed(refs.NoChanges, end.output, "%s; nor is the bead satisfied already: %v", result.Detail, end)
	case a.finished != nil && a.finished.Stage == refs.Approved && end.fault != "" &&
		end.fault != refs.FaultClaimLost && end.fault != refs.FaultSuperseded:
		end.status = refs.AwaitingReview
	}
	result.Status, result.Fault, result.Detail = end.status, end.fault, a.masker.Mask(clip.Text(end.Error(), 2000))
	return end
}

func (a *attempt) concludeLanded(ctx context.Context, result *refs.Result) {
	result.BaseRev, result.ResultRev = a.onto, a.candidate
	switch {
	case a.landed.Proposed:
		result.Status, result.Detail = refs.AwaitingReview, "waits for the branch "+a.landed.Branch+" to be merged"
		if url := a.openPullRequest(ctx); url != "" {
			result.Detail += ": " + url
		}
	case a.finished == nil:
		result.Status, result.Detail = refs.AlreadySatisfied, "already satisfied; closed on "+a.base.Branch
	default:
		result.Status, result.Detail, result.PreserveRef = refs.Success, "landed on "+a.base.Branch, ""
		if a.tip.Push {
			result.Detail = "landed on " + a.base.Upstream.String()
		}
	}
}

// openPullRequest returns the address of a new pull request, or "" if gh is not set up to make one.
func (a *attempt) openPullRequest(ctx context.Context) string {
	commit, err := a.Repo.ReadCommit(a.candidate)
	if _, missing := exec.LookPath("gh"); missing != nil || err != nil || !a.tip.Push {
		return ""
	}
	stdout, stderr := clip.NewBuffer(4096), clip.NewBuffer(4096)
	code, err := a.procs.Run(ctx, proc.Command{
		Argv: []string{
			"gh", "pr", "create", "--head=" + a.landed.Branch, "--base=" + strings.TrimPrefix(a.base.Upstream.Ref, "refs/heads/"),
			"--title=" + commit.Subject(), "--body-file=-",
		},
		Dir: a.Repo.Root, Stdin: strings.TrimSpace(strings.TrimPrefix(commit.Message, commit.Subject())), Stdout: stdout, Stderr: stderr,
	})
	if err != nil || code != 0 {
		a.notice("gh opened no pull request: " + clip.LastLine(stderr.String()))
		return ""
	}
	return clip.LastLine(stdout.String())
}

func (a *attempt) release(ctx context.Context, progress refs.Progress) error {
	if !a.released {
		switch err := a.lease.Release(ctx, progress); {
		case errors.Is(err, refs.ErrUnshared):
			a.notice(fmt.Sprintf("the release of %s is %v", a.bead.ID, refs.ErrUnshared))
		case err != nil && !errors.Is(err, refs.ErrLost):
			return fmt.Errorf("cannot release the claim on '%s': %w", a.bead.ID, err)
		}
	}
	a.holding.Add(-1)
	return nil
}

// record turns an attempt's files into its evidence ref. landedPin is the snapshot of a result that
// has landed, whose iteration ref is then dropped.
func (w *worker) record(ctx context.Context, s *settings, e evidence, result refs.Result, landedPin gitstore.OID) error {
	if result.PreserveRef != "" && result.Resumed == "" {
		problems, err := w.problemsIn(result.ResultRev, true)
		result.Private = err != nil || len(problems) > 0 || result.Status == refs.ValidationFailed
	}
	files, copyErr := e.seal(result, w.masker)
	if err := w.Ledger.Record(result, files, landedPin); err != nil {
		return fmt.Errorf("cannot store the evidence of attempt %s: %w", result.AttemptID, errors.Join(err, copyErr))
	}
	if s.Share == config.ShareAll {
		if err := w.Ledger.ShareEvidence(ctx, result.BeadID); err != nil {
			w.notice(fmt.Sprintf("evidence is %v: %v", refs.ErrUnshared, err))
		}
	}
	return copyErr
}
