// Package land moves the base branch, here and on its upstream. It is the only code that does.
package land

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Base is the branch that was checked out when the command started.
type Base struct {
	Branch string
	// Upstream is nil if the branch has none on the remote that claims go through.
	Upstream *gitstore.Upstream

	repo   *gitstore.Repo
	ledger *refs.Ledger
	queue  *queue.Queue
	notice func(string)
}

// Open returns the checked-out branch, or says why nothing could land on it. notice is told of
// whatever keeps a landing from going as far as the user may expect.
func Open(ctx context.Context, repo *gitstore.Repo, ledger *refs.Ledger, q *queue.Queue, notice func(string)) (*Base, error) {
	if op := repo.Unfinished(); op != "" {
		return nil, hint.With(fmt.Errorf("a %s is in progress", op), "finish it with 'git %s --continue', or run 'git %[1]s --abort'", op)
	}
	branch, err := repo.Branch(ctx)
	if err != nil {
		return nil, err
	}
	if branch == "" {
		return nil, hint.With(errors.New("HEAD is detached, so there is no branch to land on"), "run 'git switch BRANCH', or 'git switch -c NEW-BRANCH'")
	}
	b := &Base{Branch: branch, repo: repo, ledger: ledger, queue: q, notice: notice}
	if tip, err := repo.Ref("refs/heads/" + branch); err != nil {
		return nil, err
	} else if tip == "" {
		return nil, hint.With(fmt.Errorf("the branch '%s' has no commits", branch), `run 'git add -A && git commit -m "First commit"'`)
	}
	if err := repo.CanCommit(ctx); err != nil {
		return nil, err
	}
	switch b.Upstream, err = repo.Upstream(branch); {
	case b.Upstream == nil:
	case b.Upstream.Remote != ledger.Remote():
		notice(fmt.Sprintf("landings stay local: '%s' follows %s, but claims go through '%s'", branch, b.Upstream, ledger.Remote()))
		b.Upstream = nil
	case !repo.PushesUpstream(branch, *b.Upstream):
		notice(fmt.Sprintf("landings stay local: '%s' follows %s, but 'git push' would not go there; 'git push -u REMOTE HEAD' gives it an upstream of its own", branch, b.Upstream))
		b.Upstream = nil
	}
	return b, err
}

// Local returns the branch's tip in this clone.
func (b *Base) Local() (gitstore.OID, error) {
	tip, err := b.repo.Ref("refs/heads/" + b.Branch)
	if err == nil && tip == "" {
		return "", hint.With(fmt.Errorf("the branch '%s' has been renamed or deleted", b.Branch), "run 'git ddx work' on the branch that results should land on")
	}
	return tip, err
}

// CheckedOut reports whether the working tree that the command started in is still on the base.
func (b *Base) CheckedOut(ctx context.Context) bool {
	branch, err := b.repo.Branch(ctx)
	return err == nil && branch == b.Branch && b.repo.Unfinished() == ""
}

// Configured returns an error if the base's config is missing from the working tree. Then the user
// is removing git-ddx, or git is halfway to a branch without it: neither is a wish to work without checks.
func (b *Base) Configured() error {
	if _, err := os.Lstat(filepath.Join(b.repo.Root, config.File)); err == nil {
		return nil
	}
	tip, err := b.Local()
	if err != nil {
		return err
	}
	if entry, err := b.repo.Lookup(tip, config.File); err != nil || entry.ID == "" {
		return err
	}
	return hint.With(fmt.Errorf("%s is deleted", config.File), "commit that yourself, or run 'git checkout HEAD -- %s'", config.File)
}

// lock excludes the clone's other processes while the branch is read and moved.
func (b *Base) lock(ctx context.Context) (gitstore.Unlock, error) { return b.repo.Lock(ctx, "base") }

// CommitPending commits the user's changes under .ddx/, and nothing else, and returns their paths.
// It does nothing once the user has left the base.
func (b *Base) CommitPending(ctx context.Context) ([]string, error) {
	if err := b.repo.SettleMove(ctx); err != nil {
		return nil, err
	}
	if pending, _, err := b.pending(ctx); err != nil || len(pending) == 0 {
		return nil, err
	}
	unlock, err := b.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := b.repo.SettleMove(ctx); err != nil { // the lock's last holder may have died in mid-move
		return nil, err
	}
	unlockFiles, err := b.repo.LockFiles(ctx)
	if err != nil {
		return nil, err
	}
	defer unlockFiles()
	ctx = context.WithoutCancel(ctx)
	pending, damaged, err := b.pending(ctx)
	if err != nil || len(pending) == 0 || !b.CheckedOut(ctx) {
		return nil, err
	}
	view, err := b.queue.View()
	if err != nil {
		return nil, err
	}
	if _, err := WriteClosings(b.repo.Root, view, nil); err != nil {
		return nil, err
	}
	before, err := b.Local()
	if err != nil {
		return nil, err
	}
	subject := "chore(ddx): update beads"
	if slices.ContainsFunc(pending, func(path string) bool { return !strings.HasPrefix(path, bead.Folder+"/") }) {
		subject = "chore(ddx): update beads and settings"
	}
	if err := b.repo.CommitDir(ctx, b.Branch, config.Dir, subject, damaged...); err != nil {
		return nil, fmt.Errorf("cannot commit the changes under %s/: %w", config.Dir, err)
	}
	if after, err := b.Local(); err != nil || after == before {
		return nil, err
	}
	return pending, nil
}

// pending lists the changed files under .ddx/, and apart from them the bead files that cannot be
// read, which must not spread to other clones.
func (b *Base) pending(ctx context.Context) (sound, damaged []string, err error) {
	dirty, err := b.repo.Dirty(ctx, config.Dir)
	if deleted := b.Configured(); deleted != nil {
		b.notice(fmt.Sprintf("nothing under %s/ is committed while %v", config.Dir, deleted))
		return nil, nil, err
	}
	for _, path := range dirty {
		var damage *bead.DamagedError
		if id, isBead := bead.IDAt(path); isBead {
			if _, err := bead.InWorkingTree(b.repo).Load(id); errors.As(err, &damage) {
				b.notice("not committed, because it is damaged: " + damage.Error())
				damaged = append(damaged, path)
				continue
			}
		}
		sound = append(sound, path)
	}
	return sound, damaged, err
}

// WriteClosings appends the given lines to bead files in a working tree, and a closing line for
// each bead in view that so far only a commit has closed. It returns the files' paths.
func WriteClosings(root string, view *queue.View, lines map[bead.ID]bead.Change) (paths []string, err error) {
	unwritten := map[bead.ID]bead.Change{}
	if view != nil {
		if unwritten, err = view.Unwritten(); err != nil {
			return nil, err
		}
	}
	err = bead.EditIn(root, func(batch *bead.Batch) error {
		for id, line := range unwritten {
			if batch.Change(id, line) == nil { // it is closed without the line, too
				paths = append(paths, id.Path())
			}
		}
		for id, line := range lines {
			if err := batch.Change(id, line); err != nil {
				return fmt.Errorf("cannot close '%s': %w", id, err)
			}
			paths = append(paths, id.Path())
		}
		return nil
	})
	return paths, err
}
