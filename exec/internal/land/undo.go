package land

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Revert is one bead's landing, and the commit that takes it back.
type Revert struct {
	BeadID  bead.ID      `json:"bead_id"`
	Title   string       `json:"title"`
	Landing gitstore.OID `json:"landing"`
	// Commit is empty in a plan.
	Commit gitstore.OID `json:"revert"`
}

// Undo reverts landings in the order given, with one commit each that also blocks the bead, so that no worker sees it open
// in between. The last commit must pass the gate. If only requests change the base, the commits go on a branch,
// whose name it returns.
func (b *Base) Undo(ctx context.Context, reverts []Revert, reason string) (branch string, err error) {
	err = WaitForUser().Do(ctx, retry.On(gitstore.ErrLocked, gitstore.ErrMoved, refs.ErrBehind), func() error {
		if _, err := b.CommitPending(ctx); err != nil { // they may be to the same files
			return err
		}
		tip, _, err := b.Refresh(ctx, Refresh{Settings: b.settings.Current()})
		if err != nil {
			return err
		}
		move := tip.moveOf(b.Branch)
		move.to = tip.Onto
		for i := range reverts {
			if move.to, err = b.revert(ctx, move.to, reverts[i], reason); err != nil {
				return err
			}
			reverts[i].Commit = move.to
		}
		if err := b.judgeUndoing(ctx, tip, move.to); err != nil {
			return err
		}
		if b.ByRequest() {
			if !tip.Push {
				return fmt.Errorf("'%s' changes only through pull requests, and none can be opened offline", b.Branch)
			}
			branch = life.BranchPrefix + "undo-" + reverts[0].BeadID.Encode() + "-" + move.to.Short()
			move.branch, move.upstream = branch, new(b.onRemote(branch))
		}
		return b.locked(ctx, func() error { return b.publish(ctx, move) })
	})
	return branch, err
}

func (b *Base) judgeUndoing(ctx context.Context, tip Tip, commit gitstore.OID) error {
	s, err := b.settings.At(ctx, tip.Rules)
	if err != nil {
		return err
	}
	runner := gate.Runner{Repo: b.repo, Memory: b.checks, Settings: s, Output: io.Discard, Doing: func(string) {}}
	if !runner.HasCommands() {
		return nil
	}
	if runner.Workspace, err = b.store.TakeWorkspace(ctx, s, commit); err != nil {
		return err
	}
	defer runner.Workspace.Release()
	_, err = runner.Judge(ctx, gate.Subject{Commit: commit, Base: tip.Onto})
	if f := run.FailureIn(err); f != nil && f.Status == refs.CheckFailed {
		return hint.With(fmt.Errorf("nothing was undone, because '%s' would then fail its checks: %w", b.Branch, f.Cause),
			"undo what was built on it too: name those beads, or add --with-dependents")
	}
	return err
}

// revert returns the commit, on a parent, that takes back one landing. Other beads' files stay as they are.
func (b *Base) revert(ctx context.Context, onto gitstore.OID, r Revert, reason string) (gitstore.OID, error) {
	view, err := b.queue.ViewAt(onto)
	if err != nil {
		return "", err
	}
	item, err := view.Item(r.BeadID)
	if err != nil {
		return "", err
	}
	if item.Closing == nil || item.Closing.Commit != r.Landing {
		return "", hint.With(fmt.Errorf("the landing of '%s' has changed meanwhile", r.BeadID), "run the command again")
	}
	parent, parentErr := b.repo.ReadCommit(onto)
	landing, landingErr := b.repo.ReadCommit(r.Landing)
	who, whoErr := b.repo.Identity()
	if err := errors.Join(parentErr, landingErr, whoErr); err != nil {
		return "", err
	}
	tree, err := b.reverted(ctx, parent.Tree, landing)
	if err == nil {
		tree, err = b.blocked(tree, r.BeadID, item.Closing.Key, reason)
	}
	if err != nil {
		return "", err
	}
	message := fmt.Sprintf("Revert \"%s\"\n\nThis reverts commit %s.\n\n%s", landing.Subject(), landing.ID, queue.Defuse(strings.TrimSpace(reason)))
	return b.repo.Rewrite(ctx, gitstore.Commit{Author: who, Message: strings.TrimSpace(b.SignedOff(message))}, tree, onto)
}

func (b *Base) reverted(ctx context.Context, tree gitstore.OID, commit gitstore.Commit) (gitstore.OID, error) {
	changes, err := b.repo.ChangesIn(commit)
	if err != nil {
		return "", err
	}
	var reverse []gitstore.Change
	for _, c := range changes {
		if _, isBead := bead.IDAt(c.Path); !isBead {
			reverse = append(reverse, gitstore.Change{Path: c.Path, Old: c.New, New: c.Old})
		}
	}
	tree, err = (&stacker{repo: b.repo}).applyChanges(ctx, tree, reverse)
	if errors.As(err, new(*gitstore.GitError)) || errors.Is(err, gitstore.ErrPathClash) {
		err = hint.With(fmt.Errorf("cannot revert %s by itself, because later commits change the same lines", commit.ID.Short()),
			"undo those first, or run 'git revert %s' and resolve the conflicts", commit.ID.Short())
	}
	return tree, err
}

func (b *Base) blocked(tree gitstore.OID, id bead.ID, closing, reason string) (gitstore.OID, error) {
	who, err := b.repo.Identity()
	if err != nil {
		return "", err
	}
	file, err := b.repo.Finder(tree)(id.Path())
	if err != nil {
		return "", err
	}
	file, err = change.Appended(b.repo, file, bead.Change{
		By: who.Name, Reopens: []string{closing}, Unset: []bead.Key{bead.KeyClosedAt, bead.KeyCloseReason, bead.KeyClosedVia},
		Set: bead.Fields{bead.KeyStatus: bead.Value(bead.Blocked), bead.KeyBlockReason: bead.Value(reason)},
	})
	if err != nil {
		return "", err
	}
	return b.repo.EditTree(tree, map[string]gitstore.Entry{id.Path(): file})
}
