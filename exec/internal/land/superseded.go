package land

import (
	"context"
	"fmt"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// commitEdits commits the user's pending beads if they have blocked, rewritten or otherwise changed
// this one in their checkout since it was claimed.
func (b *Base) commitEdits(ctx context.Context, claimed *bead.Bead) error {
	edited, err := bead.InWorkingTree(b.repo).Load(claimed.ID)
	if err != nil || !edited.UpdatedAt.After(claimed.UpdatedAt) && queue.FingerprintOf(edited) == queue.FingerprintOf(claimed) {
		return nil
	}
	_, err = b.CommitPending(ctx)
	return err
}

// confirm returns an error if a change has lost its claim or, now that the base has moved, its purpose or
// the rules that it was judged by.
func (b *Base) confirm(ctx context.Context, c Change, was gitstore.OID, now Tip) error {
	err := c.Lease.Held()
	if err == nil && (was != now.Commit || b.hasPending(c.Bead.ID)) {
		err = b.StillWanted(c.Bead, now.Commit)
	}
	if err != nil {
		return err
	}
	return b.settings.Unchanged(ctx, c.Checks.Settings, now.Rules)
}

// StillWanted returns a failure if a bead, as a commit has it, no longer wants the result that was
// made for it as it was claimed.
func (b *Base) StillWanted(claimed *bead.Bead, commit gitstore.OID) error {
	view, err := b.queue.ViewAt(commit)
	if err != nil {
		return err
	}
	why, err := view.ChangeSince(claimed)
	if err != nil || why == "" {
		return err
	}
	return run.ExternalFailure(refs.FaultSuperseded, fmt.Errorf("not landed, because the bead %s meanwhile", why))
}

// hasPending reports whether a bead can have changed though no branch has moved.
func (b *Base) hasPending(id bead.ID) bool {
	pending, err := bead.ReadPending(b.repo)
	return err != nil || pending.Has(id)
}
