package refs

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
)

// FreshFor is how long after a fetch a command that only reads does not ask the remote again.
const FreshFor = 15 * time.Second

func (l *Ledger) fetchedFile() string { return l.repo.StatePath("fetched") }

// FetchedAt returns when [Ledger.CatchUp] last reached the remote, or the zero time.
func (l *Ledger) FetchedAt() time.Time {
	info, err := os.Stat(l.fetchedFile())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Stale reports whether [Ledger.CatchUp] is due: the last was too long ago, or a change waits to be shared.
func (l *Ledger) Stale() bool {
	info, err := os.Stat(l.fetchedFile())
	return l.Online() && (err != nil || info.Size() > 0 || time.Since(info.ModTime()).Abs() > FreshFor)
}

// noteUnshared makes the next command that reads catch up, and keeps the time of the last.
func (l *Ledger) noteUnshared() {
	if at := l.FetchedAt(); !at.IsZero() && gitstore.ReplaceFile(l.fetchedFile(), []byte("unshared\n")) == nil {
		_ = os.Chtimes(l.fetchedFile(), at, at) // at worst the view seems newer than it is
	}
}

// CatchUp fetches refs/ddx/* and the branch that results land on, and pushes what people have decided in this clone.
// It moves no branch.
func (l *Ledger) CatchUp(ctx context.Context) error {
	upstream, err := l.repo.Upstream(l.Branch())
	if err != nil {
		return err
	}
	var branches []gitstore.Upstream
	if upstream != nil {
		branches = append(branches, *upstream)
	} else if target := l.Target(); target != "" {
		branches = append(branches, gitstore.Upstream{Ref: "refs/heads/" + target, Tracking: "refs/remotes/" + l.Remote() + "/" + target})
	}
	if err := l.fetch(ctx, []string{""}, branches); err != nil {
		return err
	}
	if err := gitstore.ReplaceFile(l.fetchedFile(), nil); err != nil {
		return fmt.Errorf("cannot note the time of the fetch: %w", err)
	}
	_, err = l.ShareClaims(ctx)
	return err
}

// SharePending pushes the pending beads and the attachments. If the remote does not take them, the error matches ErrUnshared.
func (l *Ledger) SharePending(ctx context.Context) error {
	_, err := l.exchange(ctx, []string{pendingDir, attachmentsDir}, false, nil)
	if IsRemoteError(err) {
		l.noteUnshared()
		return fmt.Errorf("%w: %w", ErrUnshared, err)
	}
	return err
}
