package land

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Undo reverts the commit that closed a bead and blocks the bead, in one commit, so that no worker
// sees it open in between. Other beads' files stay as they are.
func (b *Base) Undo(ctx context.Context, s *run.Settings, id bead.ID, reason string) (landing, revert gitstore.OID, err error) {
	if s.Config.Land == config.LandBranch && b.Upstream() != nil {
		return "", "", hint.With(fmt.Errorf("'%s' changes only through pull requests", b.Branch),
			"revert the request on its host, then run 'git pull' and 'git ddx bead block %s --reason TEXT'", id)
	}
	revert, err = b.Amend(ctx, s, func(tip gitstore.Commit) (gitstore.OID, string, error) {
		closing, commit, err := b.closingOf(tip.ID, id)
		if err != nil {
			return "", "", err
		}
		landing = commit.ID
		tree, err := b.reverted(ctx, tip.Tree, commit)
		if err != nil {
			return "", "", err
		}
		tree, err = b.blocked(tree, id, closing.Key, reason)
		return tree, fmt.Sprintf("Revert \"%s\"\n\nThis reverts commit %s.\n\n%s", commit.Subject(), commit.ID, queue.Defuse(strings.TrimSpace(reason))), err
	})
	return landing, revert, err
}

func (b *Base) closingOf(tip gitstore.OID, id bead.ID) (*queue.Closing, gitstore.Commit, error) {
	view, err := b.queue.ViewAt(tip)
	if err != nil {
		return nil, gitstore.Commit{}, err
	}
	item, err := view.Item(id)
	switch {
	case err != nil:
		return nil, gitstore.Commit{}, err
	case item.State != queue.Closed:
		return nil, gitstore.Commit{}, hint.With(fmt.Errorf("'%s' has no landing on '%s' to undo: it is %s", id, b.Branch, item.State), "run 'git ddx bead show %s'", id)
	case item.Closing == nil:
		return nil, gitstore.Commit{}, hint.With(fmt.Errorf("'%s' was closed by hand, and not by a commit", id), "run 'git ddx bead reopen %s'", id)
	}
	commit, err := b.repo.ReadCommit(item.Closing.Commit)
	if closes := queue.Closes(commit.Message); err == nil && len(closes) > 1 {
		err = hint.With(fmt.Errorf("the commit %s closes %d beads", commit.ID.Short(), len(closes)), "run 'git revert %s' to undo them all", commit.ID.Short())
	}
	return item.Closing, commit, err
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
