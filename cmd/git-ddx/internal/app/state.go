package app

import (
	"context"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// Claim reserves a bead for the user, and warns if the remote was not told.
func (t Tracker) Claim(ctx context.Context, id bead.ID) error {
	p := t.Project
	claim, err := p.Queue.Claim(ctx, id)
	if err == nil && claim.Holder.Offline {
		p.notifier.Warn("'" + p.Ledger.Remote() + "' does not know of this claim, so another clone may take the bead too")
		p.notifier.Hint("run 'git ddx sync' when you are back online")
	}
	return err
}

// Unclaim releases a bead. With force it releases somebody else's claim, or a worker's.
func (t Tracker) Unclaim(ctx context.Context, id bead.ID, force bool) error {
	return t.warnUnshared(t.Project.Queue.Unclaim(ctx, id, force))
}

// Close closes beads by hand. The reason is optional.
func (t Tracker) Close(ctx context.Context, reason string, ids ...bead.ID) error {
	return t.warnUnshared(t.Project.Queue.Close(ctx, reason, ids...))
}

// Reopen opens beads afresh, deleted ones included. The reason is optional.
func (t Tracker) Reopen(ctx context.Context, reason string, ids ...bead.ID) error {
	return t.warnUnshared(t.Project.Queue.Reopen(ctx, reason, ids...))
}

// Block sets beads aside. It needs a reason.
func (t Tracker) Block(ctx context.Context, reason string, ids ...bead.ID) error {
	if strings.TrimSpace(reason) == "" {
		return Usagef("missing --reason")
	}
	return t.warnUnshared(t.Project.Queue.Block(ctx, reason, ids...))
}

// Unblock lifts a block set by hand or by the loop.
func (t Tracker) Unblock(ctx context.Context, ids ...bead.ID) error {
	return t.warnUnshared(t.Project.Queue.Unblock(ctx, ids...))
}

// Delete marks beads as deleted. The reason is optional.
func (t Tracker) Delete(ctx context.Context, reason string, ids ...bead.ID) error {
	return t.warnUnshared(t.Project.Queue.Delete(ctx, reason, ids...))
}

// ClearCooldown lets the loop try beads again at once.
func (t Tracker) ClearCooldown(ctx context.Context, ids ...bead.ID) error {
	return t.warnUnshared(t.Project.Queue.ClearCooldown(ctx, ids...))
}
