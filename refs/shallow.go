package refs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// firstDeepening is how many commits a shallow clone asks for at first. Each further request is for four times as many.
const firstDeepening = 64

// deepen makes a shallow clone's history reach back to before its oldest unfinished bead was written,
// since any commit after that may have closed the bead. It looks once for each branch and depth.
func (l *Ledger) deepen(ctx context.Context) error {
	if len(l.repo.ShallowState()) == 0 || !l.Online() {
		return nil
	}
	branch, err := l.repo.Branch(ctx)
	if err != nil {
		return err
	}
	file := l.repo.StatePath("cache", "deep-enough")
	state := func() []byte { return append([]byte(branch+"\n"), l.repo.ShallowState()...) }
	if known, _ := os.ReadFile(file); bytes.Equal(known, state()) {
		return nil
	}
	if err := l.deepenBranch(ctx, branch); err != nil {
		return err
	}
	_ = gitstore.ReplaceFile(file, state()) // it only saves time
	return nil
}

func (l *Ledger) deepenBranch(ctx context.Context, branch string) error {
	head, err := l.repo.Ref("HEAD")
	if err != nil || head == "" {
		return err
	}
	beads := bead.InCommits(l.repo)
	for commits := firstDeepening; ; commits *= 4 {
		older, err := l.beadOlderThanHistory(beads, head)
		if err != nil || older == "" {
			return err
		}
		before := l.repo.ShallowState()
		if err := l.repo.Deepen(ctx, branch, l.Remote(), commits); err != nil && !errors.Is(err, gitstore.ErrNoRemoteRef) {
			return l.explain(err)
		}
		if bytes.Equal(before, l.repo.ShallowState()) {
			l.repo.Warn(hint.With(fmt.Errorf("this shallow clone cannot fetch the history since '%s' was written, and may miss commits that closed beads", older),
				"run 'git fetch --unshallow' from a remote that has the whole history"))
			return nil
		}
	}
}

// beadOlderThanHistory returns a bead that is unfinished by its file at tip, and is already there where
// the history is cut. It returns "" if there is none.
func (l *Ledger) beadOlderThanHistory(beads *bead.Commits, tip gitstore.OID) (bead.ID, error) {
	ends, err := l.repo.ShallowEnds(tip)
	if err != nil || len(ends) == 0 {
		return "", err
	}
	now, err := beads.At(tip)
	if err != nil {
		return "", err
	}
	listing, err := now.List()
	if err != nil {
		return "", err
	}
	unfinished := map[bead.ID]bool{}
	for _, head := range listing.Heads {
		unfinished[head.ID] = head.Status != bead.Closed && head.Status != bead.Deleted
	}
	for _, end := range ends {
		then, err := beads.At(end)
		if err != nil {
			return "", err
		}
		ids, err := then.IDs()
		if err != nil {
			return "", err
		}
		if i := slices.IndexFunc(ids, func(id bead.ID) bool { return unfinished[id] }); i >= 0 {
			return ids[i], nil
		}
	}
	return "", nil
}
