package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Claim reserves a bead for the user, for refs.PersonalTerm. It fails if anybody holds the bead,
// the same user included: two agents under one name must not both succeed.
func (q *Queue) Claim(ctx context.Context, id bead.ID) (claim refs.Claim, err error) {
	if err = q.ledger.Fetch(ctx); err == nil {
		err = retry.Races().Do(ctx, retry.On(life.ErrChanged), func() (err error) {
			claim, err = q.claim(ctx, id)
			return err
		})
	}
	if errors.As(err, new(*life.HeldError)) {
		err = hint.With(err, "run 'git ddx bead ready' to find other work")
	}
	if err != nil {
		return claim, fmt.Errorf("cannot claim '%s': %w", id, err)
	}
	return claim, nil
}

func (q *Queue) claim(ctx context.Context, id bead.ID) (refs.Claim, error) {
	v, err := q.View()
	if err != nil {
		return refs.Claim{}, err
	}
	switch item, err := v.Item(id); {
	case err != nil:
		return refs.Claim{}, err
	case item.State == Closed:
		return refs.Claim{}, alreadyClosed(id)
	case item.State == Review && !item.Claim.Live():
		return refs.Claim{}, hint.With(errors.New(item.Why), "run 'git ddx bead reopen %s' to start it again", id)
	case item.State == InProgress && !item.Claim.Live() && item.Assignee != "" && item.Assignee != q.author():
		return refs.Claim{}, hint.With(errors.New(item.Why), "run 'git ddx bead unclaim %s' if that is no longer so", id)
	default:
		return q.ledger.ClaimInPerson(ctx, id, item.Claim.Rev)
	}
}

// Unclaim releases a bead, and turns a status of in_progress back to open. Without force it refuses
// a live claim that is a worker's or somebody else's. The error may match refs.ErrUnshared.
func (q *Queue) Unclaim(ctx context.Context, id bead.ID, force bool) error {
	if err := q.fetch(ctx); err != nil {
		return err
	}
	unshared := q.ledger.Send(ctx, id, life.Unclaimed{By: q.user(), Force: force})
	if errors.As(unshared, new(*life.HeldError)) {
		return hint.With(fmt.Errorf("cannot unclaim '%s': %w", id, unshared), "run 'git ddx bead unclaim --force %s' to take it from them", id)
	}
	if unshared != nil && !errors.Is(unshared, refs.ErrUnshared) {
		return unshared
	}
	err := q.edit(ctx, []bead.ID{id}, func(v *View, b *bead.Bead) (c bead.Change, _ error) {
		if status := v.status(&b.Head); status == bead.InProgress || status == bead.Hooked {
			c.Set = bead.Fields{bead.KeyStatus: bead.Value(bead.Open)}
		}
		return c, nil
	})
	if err != nil {
		return err
	}
	return unshared
}

// user is the person that git names, or nobody if it names none. Nobody holds no claim.
func (q *Queue) user() gitstore.Person {
	who, _ := q.repo.Identity()
	return who
}

// ClearCooldown lets the loop try beads again at once. The error may match refs.ErrUnshared.
func (q *Queue) ClearCooldown(ctx context.Context, ids ...bead.ID) error {
	if err := q.refresh(ctx, ids); err != nil {
		return err
	}
	return q.send(ctx, ids, life.CooldownCleared{})
}
