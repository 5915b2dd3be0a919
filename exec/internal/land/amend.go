package land

import (
	"context"
	"strings"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
)

// Amendment makes the tree and the message of a commit that follows another. It runs again after a lost race.
type Amendment func(tip gitstore.Commit) (tree gitstore.OID, message string, err error)

// Amend adds a commit of beads, which needs no checks and no place in the queue. It goes as far as a landing would. It returns
// "" if the tree is unchanged, or if the base cannot be pushed, and the beads have gone to the pending ref.
func (b *Base) Amend(ctx context.Context, s *run.Settings, amendment Amendment) (gitstore.OID, error) {
	err := WaitForUser().Do(ctx, retry.On(gitstore.ErrLocked), func() error {
		_, err := b.CommitPending(ctx) // they may be to the same files
		return err
	})
	if err != nil {
		return "", err
	}
	return b.amendWhenFree(ctx, s, amendment)
}

func (b *Base) amendWhenFree(ctx context.Context, s *run.Settings, amendment Amendment) (commit gitstore.OID, err error) {
	err = WaitForUser().Do(ctx, retry.On(gitstore.ErrLocked, gitstore.ErrMoved, refs.ErrBehind), func() error {
		return b.locked(ctx, func() (err error) {
			commit, err = b.amend(context.WithoutCancel(ctx), s, amendment)
			return err
		})
	})
	return commit, err
}

func (b *Base) amend(ctx context.Context, s *run.Settings, amendment Amendment) (gitstore.OID, error) {
	tip, _, err := b.refreshLocked(ctx, Refresh{Settings: s})
	if err != nil {
		return "", err
	}
	parent, err := b.repo.ReadCommit(tip.Commit)
	if err != nil {
		return "", err
	}
	tree, message, err := amendment(parent)
	if err != nil || tree == parent.Tree {
		return "", err
	}
	if b.ByRequest() {
		next, err := b.derived(tree, nil, message, parent)
		if err != nil {
			return "", err
		}
		return "", b.shelveChanges(parent.ID, next, parent.ID)
	}
	who, err := b.repo.Identity()
	if err != nil {
		return "", err
	}
	commit, err := b.repo.Rewrite(ctx, gitstore.Commit{Author: who, Message: strings.TrimSpace(b.SignedOff(message))}, tree, parent.ID)
	if err != nil {
		return "", err
	}
	tip.Onto = parent.ID
	move := tip.moveOf(b.Branch)
	move.to = commit
	return commit, b.publish(ctx, move)
}
