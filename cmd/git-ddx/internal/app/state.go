package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Claim reserves a bead for the user, and warns if the remote was not told.
func (t Tracker) Claim(ctx context.Context, id bead.ID) error {
	p := t.Project
	claim, err := p.Queue.Claim(ctx, id)
	if err == nil && claim.Holder().Offline {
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
	return t.abandoning(ids, func() error { return t.Project.Queue.Close(ctx, reason, ids...) })
}

// LostByClosing says what work would be given up if a bead were closed, or returns "".
func (t Tracker) LostByClosing(id bead.ID) string {
	switch item, err := t.View.Item(id); {
	case err != nil:
		return ""
	case item.Claim.Running():
		return "the attempt that is running will not land"
	case item.State == queue.Review:
		return "the result that waits will not land from here"
	}
	return ""
}

// StillAsSeen refuses to go on if a bead does not stand as it did when a person decided.
func (t Tracker) StillAsSeen(id bead.ID, seen queue.Situation) error {
	item, err := t.View.Item(id)
	if err != nil || item.Situation() == seen {
		return err
	}
	now := strings.TrimSuffix(fmt.Sprintf("it is now %s: %s", item.State, item.Why), ": ")
	if question := item.Claim.Context.Question; question != "" {
		now = "its question is now: " + question
	}
	return hint.With(fmt.Errorf("'%s' has changed since you saw it, and %s", id, now),
		"nothing was done; look again, and repeat it if you still mean it")
}

// Reopen opens beads afresh, deleted ones included. The reason is optional.
func (t Tracker) Reopen(ctx context.Context, reason string, ids ...bead.ID) error {
	leaving := slices.DeleteFunc(slices.Clone(ids), t.View.CarriesOn)
	return t.abandoning(leaving, func() error { return t.Project.Queue.Reopen(ctx, reason, ids...) })
}

// Block sets beads aside. It needs a reason.
func (t Tracker) Block(ctx context.Context, reason string, ids ...bead.ID) error {
	if strings.TrimSpace(reason) == "" {
		return UsageError{missingError{"missing --reason", "say why it is blocked"}}
	}
	return t.warnUnshared(t.Project.Queue.Block(ctx, reason, ids...))
}

// Unblock lifts a block set by hand or by the loop.
func (t Tracker) Unblock(ctx context.Context, ids ...bead.ID) error {
	return t.warnUnshared(t.Project.Queue.Unblock(ctx, ids...))
}

// Delete marks beads as deleted. The reason is optional.
func (t Tracker) Delete(ctx context.Context, reason string, ids ...bead.ID) error {
	return t.abandoning(ids, func() error { return t.Project.Queue.Delete(ctx, reason, ids...) })
}

// ClearCooldown lets the loop try beads again at once.
func (t Tracker) ClearCooldown(ctx context.Context, ids ...bead.ID) error {
	return t.warnUnshared(t.Project.Queue.ClearCooldown(ctx, ids...))
}

// abandoning makes a change after which beads no longer wait for their pull requests or reviews, and says so.
func (t Tracker) abandoning(ids []bead.ID, change func() error) error {
	var warnings []string
	for _, id := range ids {
		if warning := t.openRequest(id); warning != "" {
			warnings = append(warnings, warning)
		} else if item, err := t.View.Item(id); err == nil && item.Claim.Reviewable() && item.State == queue.Review {
			warnings = append(warnings, fmt.Sprintf("the result that waited for %s will not land as it is; it is "+
				"kept at %s", id, refs.IterationRef(id, item.Claim.Kept.Attempt)))
		}
	}
	if err := t.warnUnshared(change()); err != nil {
		return err
	}
	for _, warning := range warnings {
		t.Project.notifier.Warn(warning)
	}
	return nil
}

// openRequest says which request can still merge a bead's result, or returns "".
func (t Tracker) openRequest(id bead.ID) string {
	item, err := t.View.Item(id)
	if err != nil {
		return ""
	}
	owner, text := item, "the pull request for %s is still open, and is no longer followed: close %s"
	if landed := item.Claim.Landing(); landed != nil && landed.Epic != "" && item.State == queue.Review {
		if owner, err = t.View.Item(landed.Epic); err != nil {
			return ""
		}
		text = "the commit for %s is still in its epic's pull request: revert it on the branch of %s"
	}
	p := t.View.Request(owner)
	if p == nil || p.URL == "" {
		return ""
	}
	if p.AutoMerge != "" {
		text += ", or the host will merge it by itself"
	}
	return fmt.Sprintf(text, id, p.URL)
}
