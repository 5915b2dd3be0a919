package refs

import (
	"errors"
	"fmt"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// pendingDir is the folder of [bead.PendingRef].
const pendingDir = "pending/"

func (l *Ledger) checkPending(id gitstore.OID) error {
	_, err := bead.PendingAt(l.repo, id)
	if errors.Is(err, bead.ErrNotPending) {
		return fmt.Errorf("%w: %w", junk("pending beads"), err)
	}
	return asJunk("pending beads", err)
}

// joinedPending returns the commit that has the pending lines of both sides.
func (l *Ledger) joinedPending(p pair) (gitstore.OID, error) {
	heads, err := l.heads(p)
	if err != nil {
		return "", err
	}
	if len(heads) == 1 {
		return heads[0], nil
	}
	theirs, theirErr := bead.PendingAt(l.repo, p.remote)
	ours, ourErr := bead.PendingAt(l.repo, p.local)
	if err := errors.Join(theirErr, ourErr); err != nil {
		return "", err
	}
	return theirs.Join(ours)
}
