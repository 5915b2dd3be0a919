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

// recordChange is a change to the record on one ref.
type recordChange struct {
	name   string
	decide func(*Claim) error
}

func (l *Ledger) write(ctx context.Context, name string, share bool, decide func(*Claim) error) (Claim, error) {
	claims, err := l.writeAll(ctx, share, []recordChange{{name, decide}})
	return claims[0], err
}

// writeAll is the one way in which claims change. The records, and a branch update given in with,
// reach the remote together or not at all. If that branch has moved the error is ErrBehind.
func (l *Ledger) writeAll(ctx context.Context, share bool, changes []recordChange, with ...BranchPush) ([]Claim, error) {
	claims := make([]Claim, len(changes))
	return claims, retry.Races().Do(ctx, retry.On(gitstore.ErrMoved), func() error {
		outgoing := map[string]gitstore.OID{}
		for i, change := range changes {
			p, err := l.pair(change.name)
			if err == nil {
				claims[i], err = l.nextRecord(change, p)
			}
			switch {
			case errors.Is(err, ErrUnchanged):
			case err != nil:
				return err
			case share && l.withoutJunkTurn(change.name, p).remote == p.remote: // nothing can be pushed over junk
				outgoing[change.name] = claims[i].Rev
			default:
				if err := l.repo.SwapRef(Namespace+change.name, p.local, claims[i].Rev); err != nil {
					return err
				}
			}
		}
		if len(outgoing) == 0 {
			return nil
		}
		if err := l.push(ctx, outgoing, with...); err != nil {
			return err
		}
		for name, rev := range outgoing {
			_ = l.advance(name, rev) // the remote has decided, and the next fetch would bring the record too
		}
		return nil
	})
}

// nextRecord stores the record that follows from a change, and moves no ref.
func (l *Ledger) nextRecord(change recordChange, p pair) (Claim, error) {
	c, heads, err := l.resolve(change.name, p)
	if err != nil {
		return Claim{}, err
	}
	earlier, err := l.earlierRecords(change.name, c.Rev, heads)
	if err != nil {
		return Claim{}, err
	}
	if err := change.decide(&c); err != nil {
		return c, err
	}
	c.Rev, err = l.commit(c, heads, earlier)
	c.Live = l.live(c.Holder)
	return c, err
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
	// A result in a shared queue travels as its claim's tree, so that other clones can build on it.
	if h := c.Holder; h != nil && h.Queued != nil && !h.Queued.Local && l.repo.Has(h.Queued.Patch) {
		return l.repo.WriteCommit(h.Queued.Patch, message, parents...)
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
