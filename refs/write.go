package refs

import (
	"context"
	"errors"
	"fmt"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// ErrUnchanged is how the function given to [Ledger.Update] says that nothing need be written.
var ErrUnchanged = errors.New("nothing to change")

// Update changes a bead's claim. decide runs again after each lost race, on the rival's record, and
// its error ends the update. If the remote does not take the record it is kept in this clone, for
// the next exchange; the error then matches ErrUnshared.
func (l *Ledger) Update(ctx context.Context, id bead.ID, decide func(*Claim) error) (Claim, error) {
	return l.writeOrKeep(ctx, claimName(id), decide)
}

// UpdateHere is [Ledger.Update] without the network: the record goes out with the next exchange.
func (l *Ledger) UpdateHere(ctx context.Context, id bead.ID, decide func(*Claim) error) (Claim, error) {
	return l.write(ctx, claimName(id), false, decide)
}

// ErrUnshared reports a record that was written in this clone but has not reached the remote.
var ErrUnshared = errors.New("kept in this clone until the next sync")

func (l *Ledger) writeOrKeep(ctx context.Context, name string, decide func(*Claim) error) (Claim, error) {
	c, err := l.write(ctx, name, l.Online(), decide)
	if !IsRemoteError(err) {
		return c, err
	}
	c, localErr := l.write(context.WithoutCancel(ctx), name, false, decide)
	if localErr != nil {
		return c, localErr
	}
	return c, fmt.Errorf("%w: %w", ErrUnshared, err)
}

// write is the one way in which a claim changes. A branch update given in with reaches the remote
// atomically with the record; if that branch has moved the error is ErrBehind.
func (l *Ledger) write(ctx context.Context, name string, share bool, decide func(*Claim) error, with ...BranchPush) (Claim, error) {
	for races := 0; ; races++ {
		p, err := l.pair(name)
		if err != nil {
			return Claim{}, err
		}
		c, heads, err := l.resolve(name, p)
		if err != nil {
			return Claim{}, err
		}
		if err := decide(&c); errors.Is(err, ErrUnchanged) {
			return c, nil
		} else if err != nil {
			return c, err
		}
		if c.Rev, err = l.commit(c, heads); err != nil {
			return Claim{}, err
		}
		c.Live = l.live(c.Holder)
		if share {
			if err = l.push(ctx, map[string]gitstore.OID{name: c.Rev}, with...); err == nil {
				// The remote has decided. If the local ref cannot follow, the next fetch brings the record.
				_ = l.advance(name, c.Rev)
			}
		} else {
			err = l.repo.SwapRef(Namespace+name, p.local, c.Rev)
		}
		if !errors.Is(err, gitstore.ErrMoved) {
			return c, err
		}
		if err := Backoff(ctx, races); err != nil {
			return Claim{}, err
		}
	}
}

func (l *Ledger) commit(c Claim, parents []gitstore.OID) (gitstore.OID, error) {
	message, err := c.message()
	if err != nil {
		return "", err
	}
	empty, err := l.repo.WriteTree(nil)
	if err != nil {
		return "", err
	}
	return l.repo.WriteCommit(empty, message, parents...)
}

// advance fast-forwards a local ref, and leaves alone one that is ahead or has diverged.
func (l *Ledger) advance(name string, next gitstore.OID) error {
	for {
		old, err := l.repo.Ref(Namespace + name)
		if err != nil {
			return err
		}
		if old != "" {
			if forward, err := l.repo.Contains(next, old); err != nil || !forward || old == next {
				return err
			}
		}
		if err := l.repo.SwapRef(Namespace+name, old, next); !errors.Is(err, gitstore.ErrMoved) {
			return err
		}
	}
}
