package refs

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs/life"
)

// PersonalTerm is how long a person's claim lasts.
const PersonalTerm = 72 * time.Hour

// Lease is a claim that this process holds. Its methods return life.ErrLost once it does not.
type Lease struct {
	Token life.AttemptID

	ledger *Ledger
	bead   bead.ID
	term   time.Duration
	// mu keeps the lease's own writes from racing each other.
	mu     sync.Mutex
	charge atomic.Pointer[float64]
	ran    atomic.Pointer[life.Ran]
}

// Acquire claims a bead for the user or their worker, or returns a *life.HeldError. seen is the claim from which the
// caller decided to. Any change since may mean that the bead has landed, on a tip which the caller has not seen, and
// gives life.ErrChanged. With a remote, Acquire returns only once that has accepted the claim.
func (l *Ledger) Acquire(ctx context.Context, id bead.ID, seen gitstore.OID, claimed life.Claimed) (*Lease, Claim, error) {
	who, err := l.repo.Identity()
	if err != nil {
		return nil, Claim{}, err
	}
	holder := &claimed.Holder
	holder.Person, holder.Offline = who, l.Remote() != "" && l.offline
	holder.Host, _ = os.Hostname()
	change := On(id, claimed)
	change.admit = func(c Claim) error {
		if !c.Live() && c.Rev != seen {
			return life.ErrChanged
		}
		return nil
	}
	claims, err := l.write(ctx, l.Online(), []Change{change})
	if err != nil {
		return nil, Claim{}, err
	}
	if now := claims[0].Holder(); now == nil || now.Token != holder.Token { // it was parked instead
		return nil, claims[0], life.ErrChanged
	}
	return &Lease{Token: holder.Token, ledger: l, bead: id, term: claimed.Term}, claims[0], nil
}

// Charge sets what the lease's attempt has cost. It goes out with the next change to the claim.
func (s *Lease) Charge(usd float64) { s.charge.Store(&usd) }

// Tell sets what others can learn from the lease's attempt. It goes out in the same way.
func (s *Lease) Tell(ran life.Ran) { s.ran.Store(&ran) }

// Change returns events of the lease's holder, with what its attempt has cost.
func (s *Lease) Change(events ...life.Event) Change {
	if ran := s.ran.Load(); ran != nil {
		events = append([]life.Event{*ran}, events...)
	}
	if usd := s.charge.Load(); usd != nil {
		events = append([]life.Event{life.Charged{Attempt: s.Token, USD: *usd}}, events...)
	}
	change := On(s.bead, events...)
	change.lease = s
	return change
}

// Renewal is the event that extends the lease, and so shows that its attempt may go on.
func (s *Lease) Renewal() life.Renewed { return life.Renewed{Token: s.Token, Term: s.term} }

// Held returns life.ErrLost if this clone already knows that the lease is gone.
func (s *Lease) Held() error {
	claim, err := s.ledger.Claim(s.bead)
	if err != nil {
		return err
	}
	return claim.MayGoOn(s.Token)
}

// Renew extends the lease by its term.
func (s *Lease) Renew(ctx context.Context) error {
	_, err := s.ledger.write(ctx, s.ledger.Online(), []Change{s.Change(s.Renewal())})
	return err
}

// Keep renews the lease until the function that it returns is called, and calls lost if the lease
// is taken over. A remote that is away does not end a lease: the fence decides at landing.
func (s *Lease) Keep(ctx context.Context, lost func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for retry.Sleep(ctx, s.term/4) == nil {
			// Not cancelled by stop: a push cut short would leave its outcome unknown.
			bounded, done := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
			err := s.Renew(bounded)
			done()
			if errors.Is(err, life.ErrLost) {
				lost(err)
				return
			}
		}
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}

// Checkpoint records, in this clone only, how far the attempt has come.
func (s *Lease) Checkpoint(ctx context.Context, kept life.Kept) error {
	_, err := s.ledger.write(ctx, false, []Change{s.Change(life.Checkpointed{Token: s.Token, Kept: kept})})
	return err
}

// Preview returns the record that an event of the holder's would leave, as far as this clone knows.
func (s *Lease) Preview(event life.Event) (life.Record, error) {
	claim, err := s.ledger.Claim(s.bead)
	if err == nil {
		err = s.Change(event).apply(&claim)
	}
	return claim.Record, err
}

// End sends the event that gives the claim up. If the lease has been lost, only its cost is recorded.
// The error matches ErrUnshared if the remote has yet to hear of it.
func (s *Lease) End(ctx context.Context, event life.Event) error {
	err := s.ledger.Write(ctx, s.Change(event))
	if errors.Is(err, life.ErrLost) {
		return s.ledger.Write(ctx, s.Change())
	}
	return err
}

// ClaimInPerson is [Ledger.Acquire] for the user's own work, which needs no renewing.
func (l *Ledger) ClaimInPerson(ctx context.Context, id bead.ID, seen gitstore.OID) (Claim, error) {
	_, claim, err := l.Acquire(ctx, id, seen, life.Claimed{Holder: life.Holder{Token: NewAttemptID()}, Term: PersonalTerm})
	return claim, err
}
