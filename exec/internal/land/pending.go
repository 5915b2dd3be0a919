package land

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// CommitPending commits the user's changes under .ddx/, and nothing else, and returns their paths.
// It does nothing once the user has left a base that they did not name, and uses the pending ref if the base cannot be pushed.
func (b *Base) CommitPending(ctx context.Context) ([]string, error) {
	if err := b.repo.SettleMove(ctx); err != nil {
		return nil, err
	}
	if b.Named && !b.CheckedOut(ctx) {
		return b.commitFromElsewhere(ctx)
	}
	if due, err := b.anyPending(ctx); err != nil || !due {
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
	if b.ByRequest() && b.CheckedOut(ctx) {
		return b.shelve(ctx)
	}
	pending, excluded, err := b.pending(ctx)
	if err != nil || len(pending) == 0 || !b.CheckedOut(ctx) {
		return nil, err
	}
	view, err := b.queue.View()
	if err != nil {
		return nil, err
	}
	if _, err := writeClosings(b.repo.Root, view, nil); err != nil {
		return nil, err
	}
	before, err := b.Local()
	if err != nil {
		return nil, err
	}
	dir, subject := bead.Folder, pendingSubject
	if slices.ContainsFunc(pending, func(path string) bool { return !strings.HasPrefix(path, bead.Folder+"/") }) {
		dir, subject = config.Dir, pendingSubject+" and settings"
	}
	if err := b.repo.CommitDir(ctx, b.Branch, dir, b.SignedOff(subject), excluded...); err != nil {
		return nil, fmt.Errorf("cannot commit the changes under %s/: %w", config.Dir, err)
	}
	if after, err := b.Local(); err != nil || after == before {
		return nil, err
	}
	return pending, nil
}

// anyPending says, without the base's lock, whether CommitPending may have something to do.
func (b *Base) anyPending(ctx context.Context) (bool, error) {
	if b.ByRequest() {
		if err := bead.MarkByRequest(b.repo); err != nil {
			return false, err
		}
		if tip, below, err := b.ownCommits(); err != nil || tip != below {
			return true, err
		}
	} else if err := b.unshelve(ctx); err != nil {
		return false, err
	}
	pending, _, err := b.pending(ctx)
	return len(pending) > 0, err
}

// pending lists the changed files under .ddx/ that are to be committed, and apart from them those
// that are not: settings in quarantine, and damaged beads, which must not spread to other clones.
func (b *Base) pending(ctx context.Context) (sound, excluded []string, err error) {
	dirty, err := b.repo.Dirty(ctx, config.Dir)
	if err != nil {
		return nil, nil, err
	}
	if deleted := b.Configured(); deleted != nil {
		b.notices.Condition(fmt.Sprintf("nothing under %s/ is committed while %v", config.Dir, deleted))
		return nil, nil, nil
	}
	if excluded, err = run.Quarantined(ctx, b.repo); len(excluded) > 0 {
		b.notices.Condition(run.ExplainQuarantine(excluded))
	}
	for _, path := range dirty {
		var damage *bead.DamagedError
		if id, isBead := bead.IDAt(path); isBead {
			if _, err := bead.InWorkingTree(b.repo).Load(id); errors.As(err, &damage) {
				b.notices.Condition("not committed, because it is damaged: " + damage.Error())
				excluded = append(excluded, path)
			}
		}
		if !slices.Contains(excluded, path) {
			sound = append(sound, path)
		}
	}
	return sound, excluded, err
}
