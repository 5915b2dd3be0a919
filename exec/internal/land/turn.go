package land

import (
	"context"
	"errors"
	"time"

	"github.com/git-ddx/git-ddx/refs"
)

// turnTerm is how long a dead machine can hold up the others' landings.
const turnTerm = time.Minute

// Turn keeps landings from starving. Within a clone they queue on a lock. Between clones they just
// race, which costs nothing while races are rare; a worker that loses twice takes a short lease on
// the remote, for which the others wait.
type Turn struct {
	base   *Base
	terms  refs.Terms
	lost   int
	finish []func()
	lease  *refs.Lease
}

// Queue waits for this clone's other landings. The caller must call Done.
func (b *Base) Queue(ctx context.Context, worker refs.WorkerID, attempt refs.AttemptID) (*Turn, error) {
	unlock, err := b.repo.Lock(ctx, "landing")
	if err != nil {
		return nil, err
	}
	return &Turn{base: b, terms: refs.Terms{Worker: worker, Token: attempt, Term: turnTerm}, finish: []func(){unlock}}, nil
}

// Ours reports whether to try landing on a tip that has just been fetched. If not, it has waited a
// little, and the caller should refresh and ask again.
func (t *Turn) Ours(ctx context.Context, tip Tip) (bool, error) {
	if !tip.Push || t.lease != nil {
		return true, nil
	}
	claim, err := t.base.ledger.Landing(tip.Upstream.Ref)
	switch {
	case err != nil:
		return false, err
	case claim.Live:
		return false, refs.Backoff(ctx, 5)
	case t.lost < 2:
		return true, nil
	}
	if t.lease, err = t.base.ledger.AcquireLanding(ctx, tip.Upstream.Ref, t.terms); errors.As(err, new(*refs.HeldError)) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	t.finish = append(t.finish, t.lease.Keep(ctx, func(error) {}))
	return false, nil
}

// Lost notes a lost race, and backs off.
func (t *Turn) Lost(ctx context.Context) error {
	t.lost++
	return refs.Backoff(ctx, t.lost-1)
}

// Done ends the turn.
func (t *Turn) Done(ctx context.Context) {
	if t.lease != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), turnTerm)
		defer cancel()
		_ = t.lease.Release(ctx, refs.Progress{}) // otherwise it runs out
	}
	for _, finish := range t.finish {
		finish()
	}
}
