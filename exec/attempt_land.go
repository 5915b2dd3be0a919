package exec

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/clip"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// build makes the very commit that would land on a.tip: the change, the closing line, the user's
// hooks and signature. Checks and review then judge that commit and nothing else.
func (a *attempt) build(ctx context.Context) error {
	message, reason, err := a.describeChange()
	if err != nil {
		return err
	}
	if !a.staged || a.tip.Onto != a.journal.Start.Base {
		if err := a.restage(ctx); err != nil {
			return err
		}
	}
	a.staged = false
	if err := a.stageClosing(ctx, reason); err != nil {
		return err
	}
	limited, cancel := context.WithTimeoutCause(ctx, time.Duration(a.Timeout), errTimeout)
	defer cancel()
	a.candidate, err = a.slot.Commit(limited, withTrailers(message, a.bead.ID, a.journal.Result.AttemptID))
	a.onto = a.tip.Onto
	var refusal *gitstore.GitError
	switch {
	case gitstore.Vetoed(err) && errors.As(err, &refusal):
		output := a.masker.Mask(refusal.Output())
		if err := a.evidence.write(refs.ChecksFile, "$ git commit\n"+output+"\n"); err != nil {
			return err
		}
		return failed(refs.CheckFailed, clip.Text(output, maxSetback), "the project's commit hook refused it: %s", clip.LastLine(output))
	case errors.Is(err, errTimeout):
		return failed(refs.CheckFailed, "", "the project's commit hook timed out")
	}
	return hint.With(err, "make sure that 'git commit' works here without a prompt")
}

// describeChange returns the commit's message, without trailers, and the bead's closing reason.
func (a *attempt) describeChange() (message, reason string, err error) {
	if a.finished == nil {
		return commitMessage(a.bead.ID, a.journal.Result.Title, "Already satisfied: this commit only closes the bead.", nil), "already satisfied", nil
	}
	snapshot, err := a.Repo.ReadCommit(a.finished.Commit)
	return withoutTrailers(snapshot.Message, a.bead.ID), "landed", err
}

// restage applies the result to the tip, in a worktree that is set up for the two together.
func (a *attempt) restage(ctx context.Context) error {
	shop := a.workshop()
	if err := a.slot.Renew(ctx, a.tip.Onto); err != nil {
		return err
	}
	if a.finished != nil {
		var conflict *gitstore.ConflictError
		if err := a.slot.Apply(ctx, a.finished.Commit); errors.As(err, &conflict) {
			return failed(refs.LandConflict, "", "it does not apply to %s: %s", a.base.Branch, clip.LastLine(conflict.Error()))
		} else if err != nil {
			return err
		}
	}
	_, err := shop.furnish(ctx)
	return shop.blameSetup(ctx, err, a.tip.Onto)
}

func (a *attempt) stageClosing(ctx context.Context, reason string) error {
	view, err := a.Queue.ViewAt(a.tip.Commit)
	if err != nil {
		return err
	}
	if a.Land == config.LandBranch {
		// A pull request carries its own bead, which the upstream may lack, and no other.
		file, err := a.Repo.ReadFile(a.tip.Commit, a.bead.ID.Path())
		if err == nil {
			err = gitstore.ReplaceFile(filepath.Join(a.slot.Root, a.bead.ID.Path()), file)
		}
		if view = nil; err != nil {
			return err
		}
	}
	closing := bead.Closing(time.Now(), reason, string(a.journal.Result.AttemptID))
	paths, err := land.WriteClosings(a.slot.Root, view, map[bead.ID]bead.Change{a.bead.ID: closing})
	if errors.Is(err, bead.ErrNotFound) || errors.As(err, new(*bead.DamagedError)) {
		return failed(refs.ValidationFailed, "", "%v", err)
	} else if err != nil {
		return err
	}
	return a.slot.Stage(ctx, paths)
}

// check runs the project's checks and the bead's own on the candidate.
func (a *attempt) check(ctx context.Context) error {
	commands := checksFor(a.settings, a.bead)
	if len(commands) == 0 {
		return nil
	}
	if a.journal.Activity.Phase != Landing {
		a.enter(Checking)
	}
	shop := a.workshop()
	return shop.blameCheck(ctx, shop.check(ctx, a.candidate, commands), a.onto)
}

// land lands the candidate. Each time the base turns out to have moved, the change is built on the
// new tip and checked again.
func (a *attempt) land(ctx context.Context) error {
	if a.Land == config.LandBranch && a.base.Upstream != nil && !a.Ledger.Online() {
		return faulted(refs.FaultOffline, errors.New("approved; 'sync' will push its branch"))
	}
	a.enter(Landing)
	turn, err := a.base.Queue(ctx, a.identity.ID, a.journal.Result.AttemptID)
	if err != nil {
		return err
	}
	defer turn.Done(ctx)
	for {
		if err := a.catchUp(ctx); err != nil {
			return err
		}
		if ours, err := turn.Ours(ctx, a.tip); err != nil {
			return err
		} else if !ours {
			continue
		}
		if a.onto != a.tip.Onto {
			if err := a.build(ctx); err != nil {
				return err
			}
			if err := a.check(ctx); err != nil {
				return err
			}
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		// With one job the next attempt starts from this commit. Included files stay for salvage, which masks what they hold.
		if a.options.Jobs <= 1 && len(a.journal.Start.Included) == 0 {
			a.slot.RenewAhead(ctx, a.candidate)
		}
		landed, err := a.base.Land(ctx, a.Land, a.tip, land.Candidate{Bead: a.bead.ID, Attempt: a.journal.Result.AttemptID, Commit: a.candidate, Lease: a.lease})
		switch {
		case err == nil:
			a.landed, a.released = &landed, a.tip.Push
			return nil
		case errors.Is(err, land.ErrRace):
			err = turn.Lost(ctx)
		case errors.As(err, new(*gitstore.BusyError)): // perhaps only a bead's file is in the way
			if committed, commitErr := a.base.CommitPending(ctx); commitErr == nil && len(committed) > 0 {
				err = nil
			}
		}
		if err != nil {
			return err
		}
	}
}

// catchUp moves a.tip to where the base is now, and makes sure that the bead still wants this result.
func (a *attempt) catchUp(ctx context.Context) error {
	// The user may have blocked or rewritten the bead in their checkout since it was claimed.
	if edited, err := bead.InWorkingTree(a.Repo).Load(a.bead.ID); err == nil && (edited.UpdatedAt.After(a.bead.UpdatedAt) || brief(edited) != brief(a.bead)) {
		if _, err := a.base.CommitPending(ctx); err != nil {
			return err
		}
	}
	tip, _, err := a.refresh(ctx, land.Policy{Land: a.Land}, a.slot)
	if err != nil {
		return err
	}
	if err := a.lease.Held(); err != nil || tip == a.tip {
		return err
	}
	a.tip = tip
	view, err := a.Queue.ViewAt(tip.Commit)
	if err != nil {
		return err
	}
	why, err := a.supersededBy(view)
	if err != nil || why == "" {
		return err
	}
	return faulted(refs.FaultSuperseded, fmt.Errorf("not landed, because the bead %s meanwhile", why))
}

func (a *attempt) supersededBy(view *queue.View) (string, error) {
	item, err := view.Item(a.bead.ID)
	if errors.Is(err, bead.ErrNotFound) || errors.As(err, new(*bead.DamagedError)) {
		return "was deleted or damaged", nil
	} else if err != nil {
		return "", err
	}
	now, err := view.Load(a.bead.ID)
	switch {
	case err != nil:
		return "", err
	case item.State == queue.Closed:
		return "was closed", nil
	case item.Status != a.bead.Status && item.Status != bead.Open:
		return "was set to " + string(item.Status), nil
	case len(item.HeldBy) > 0:
		return "came to wait for " + string(item.HeldBy[0]), nil
	case brief(now) != brief(a.bead):
		return "was rewritten", nil
	}
	return "", nil
}

// reviewPrompt shows the reviewer all that the candidate changes, less the closing lines that we added.
func (a *attempt) reviewPrompt(ctx context.Context) (string, error) {
	changes, err := changesIn(a.Repo, a.candidate)
	if err != nil {
		return "", err
	}
	byAgent, err := changesIn(a.Repo, a.journal.Result.ResultRev)
	if err != nil {
		return "", err
	}
	var shown, ours []string
	for _, change := range changes {
		if strings.HasPrefix(change.Path, bead.Folder+"/") && !slices.ContainsFunc(byAgent, func(c gitstore.Change) bool { return c.Path == change.Path }) {
			ours = append(ours, change.Path)
		} else {
			shown = append(shown, change.Path)
		}
	}
	diff, err := a.Repo.Diff(ctx, a.onto, a.candidate, ours...)
	envelope := a.envelope
	envelope.Persona, envelope.Patterns = a.reviewer, a.library.Patterns(a.bead.Labels, shown)
	return envelope.Review(diff, a.ignored, a.progress.Findings), err
}
