package land

import (
	"context"
	"errors"
	"fmt"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// TargetBranch returns the branch that results land on, or says why nothing could land on it. named is the one that the
// user chose, or "" for the one that is checked out.
func TargetBranch(ctx context.Context, p run.Project, named string) (string, error) {
	if named == "" {
		return checkedOutBranch(ctx, p.Repo)
	}
	if err := p.Repo.EnsureBranch(ctx, named, p.Ledger.Remote()); err != nil {
		return "", err
	}
	return named, p.Repo.CanCommit(ctx)
}

// commitFromElsewhere is [Base.CommitPending] for a checkout that is on another branch than the one which the user named.
// Its beads become pending ones, and those that the base lacks are committed there. Nothing else of that branch goes along.
func (b *Base) commitFromElsewhere(ctx context.Context) (paths []string, err error) {
	if b.repo.Unfinished() == "" {
		if paths, err = b.shelveCheckout(ctx); err != nil {
			return nil, err
		}
	}
	if b.ByRequest() {
		return paths, nil
	}
	local, err := b.Local()
	if err != nil {
		return nil, err
	}
	if unknown, err := b.pendingBeadsNotIn(local); err != nil || len(unknown) == 0 {
		return paths, err
	}
	_, err = b.amendWhenFree(ctx, b.settings.Current(), func(tip gitstore.Commit) (gitstore.OID, string, error) {
		unknown, err := b.pendingBeadsNotIn(tip.ID)
		if err != nil {
			return "", "", err
		}
		tree, err := b.repo.EditTree(tip.Tree, unknown)
		return tree, pendingSubject, err
	})
	return paths, err
}

// shelveCheckout makes pending whatever the checkout has said of beads since it left the base, committed or not.
func (b *Base) shelveCheckout(ctx context.Context) ([]string, error) {
	head, headErr := b.repo.Ref("HEAD")
	local, localErr := b.Local()
	if err := errors.Join(headErr, localErr); err != nil || head == "" {
		return nil, err
	}
	if fork, _ := b.repo.MergeBase(ctx, head, local); fork != "" && fork != head { // the two may have no history in common
		if err := b.shelveChanges(fork, head, local); err != nil {
			return nil, err
		}
	}
	unlock, err := b.repo.LockFiles(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return b.shelveFiles(context.WithoutCancel(ctx), head)
}

// pendingBeadsNotIn returns, by path, the files of the pending beads that a commit does not have.
func (b *Base) pendingBeadsNotIn(id gitstore.OID) (map[string]gitstore.Entry, error) {
	pending, pendingErr := bead.ReadPending(b.repo)
	commit, commitErr := b.repo.ReadCommit(id)
	if err := errors.Join(pendingErr, commitErr); err != nil {
		return nil, err
	}
	files := map[string]gitstore.Entry{}
	err := b.eachPending(pending, commit, func(id bead.ID, file, whole []byte) error {
		if len(file) > 0 {
			return nil
		}
		blob, err := b.repo.WriteObject(gitstore.KindBlob, whole)
		files[id.Path()] = gitstore.Entry{Mode: gitstore.ModeFile, ID: blob}
		return err
	})
	return files, err
}

// checkedOutBranch returns the checked-out branch, or says why nothing could land on it.
func checkedOutBranch(ctx context.Context, repo *gitstore.Repo) (string, error) {
	if op := repo.Unfinished(); op != "" {
		return "", hint.With(fmt.Errorf("a %s is in progress", op), "finish it with 'git %s --continue', or run 'git %[1]s --abort'", op)
	}
	branch, err := repo.Branch(ctx)
	if err != nil {
		return "", err
	}
	if branch == "" {
		return "", hint.With(errors.New("HEAD is detached, so there is no branch to land on"), "run 'git switch BRANCH', or 'git switch -c NEW-BRANCH'")
	}
	if tip, err := repo.Ref("refs/heads/" + branch); err != nil {
		return "", err
	} else if tip == "" {
		return "", hint.With(fmt.Errorf("the branch '%s' has no commits", branch), `run 'git add -A && git commit -m "First commit"'`)
	}
	return branch, repo.CanCommit(ctx)
}
