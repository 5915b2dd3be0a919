package land

import (
	"errors"
	"fmt"

	"github.com/git-ddx/git-ddx/exec/internal/failure"
	"github.com/git-ddx/git-ddx/exec/internal/policy"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// editedInCheckout reports whether the user has blocked, rewritten or otherwise changed a bead in
// their checkout since it was claimed.
func (b *Base) editedInCheckout(claimed *bead.Bead) bool {
	edited, err := bead.InWorkingTree(b.repo).Load(claimed.ID)
	return err == nil && (edited.UpdatedAt.After(claimed.UpdatedAt) || policy.Fingerprint(edited) != policy.Fingerprint(claimed))
}

// stillWanted returns a failure if a bead, as a commit has it, no longer wants the result that was
// made for it as it was claimed.
func (b *Base) stillWanted(claimed *bead.Bead, commit gitstore.OID) error {
	view, err := b.queue.ViewAt(commit)
	if err != nil {
		return err
	}
	why, err := supersededBy(view, claimed)
	if err != nil || why == "" {
		return err
	}
	return failure.External(refs.FaultSuperseded, fmt.Errorf("not landed, because the bead %s meanwhile", why))
}

func supersededBy(view *queue.View, claimed *bead.Bead) (string, error) {
	item, err := view.Item(claimed.ID)
	if errors.Is(err, bead.ErrNotFound) || errors.As(err, new(*bead.DamagedError)) {
		return "was deleted or damaged", nil
	} else if err != nil {
		return "", err
	}
	now, err := view.Load(claimed.ID)
	switch {
	case err != nil:
		return "", err
	case item.State == queue.Closed:
		return "was closed", nil
	case item.Status != claimed.Status && item.Status != bead.Open:
		return "was set to " + string(item.Status), nil
	case len(item.HeldBy) > 0:
		return "came to wait for " + string(item.HeldBy[0]), nil
	case policy.Fingerprint(now) != policy.Fingerprint(claimed):
		return "was rewritten", nil
	}
	return "", nil
}
