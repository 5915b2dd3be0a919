package refs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/retry"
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
func (l *Ledger) write(ctx context.Context, name string, share bool, decide func(*Claim) error, with ...BranchPush) (c Claim, err error) {
	err = retry.Races().Do(ctx, retry.On(gitstore.ErrMoved), func() (err error) {
		c, err = l.writeOnce(ctx, name, share, decide, with)
		return err
	})
	return c, err
}

func (l *Ledger) writeOnce(ctx context.Context, name string, share bool, decide func(*Claim) error, with []BranchPush) (Claim, error) {
	p, err := l.pair(name)
	if err != nil {
		return Claim{}, err
	}
	c, heads, err := l.resolve(name, p)
	if err != nil {
		return Claim{}, err
	}
	earlier, err := l.earlierRecords(name, c.Rev, heads)
	if err != nil {
		return Claim{}, err
	}
	if err := decide(&c); errors.Is(err, ErrUnchanged) {
		return c, nil
	} else if err != nil {
		return c, err
	}
	if c.Rev, err = l.commit(c, heads, earlier); err != nil {
		return Claim{}, err
	}
	c.Live = l.live(c.Holder)
	// Nothing can be pushed over junk, so a turn to land that is junk on the remote is taken here alone.
	if !share || l.withoutJunkTurn(name, p).remote != p.remote {
		return c, l.repo.SwapRef(Namespace+name, p.local, c.Rev)
	}
	if err := l.push(ctx, map[string]gitstore.OID{name: c.Rev}, with...); err != nil {
		return c, err
	}
	// The remote has decided. If the local ref cannot follow, the next fetch brings the record.
	_ = l.advance(name, c.Rev)
	return c, nil
}

// earlierRecords returns the records that the next one on a chain follows, first the one in force.
// A chain that has been archived has only its landing left.
func (l *Ledger) earlierRecords(name string, inForce gitstore.OID, heads []gitstore.OID) (records []json.RawMessage, err error) {
	for _, head := range heads {
		commit, err := l.repo.ReadCommit(head)
		if err != nil {
			return nil, err
		}
		records = append(records, recordIn(commit))
	}
	if len(heads) == 2 && heads[1] == inForce {
		slices.Reverse(records)
	}
	if len(heads) > 0 {
		return records, nil
	}
	record, err := l.archiveOf(name)
	if err != nil || record.Landed == nil {
		return nil, err
	}
	return []json.RawMessage{mustEncode(object{"landed": record.Landed.json})}, nil
}

func (l *Ledger) commit(c Claim, parents []gitstore.OID, earlier []json.RawMessage) (gitstore.OID, error) {
	message, err := c.message(earlier)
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
	return retry.Races().Do(context.Background(), retry.On(gitstore.ErrMoved), func() error {
		old, err := l.repo.Ref(Namespace + name)
		if err != nil {
			return err
		}
		if old != "" {
			if forward, err := l.repo.Contains(next, old); err != nil || !forward || old == next {
				return err
			}
		}
		return l.repo.SwapRef(Namespace+name, old, next)
	})
}
