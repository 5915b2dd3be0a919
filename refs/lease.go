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

// Bid asks for a bead.
type Bid struct {
	Bead bead.ID
	// Seen is the claim from which the bidder decided to. Any change since may mean that the bead has landed, on a
	// tip which the bidder has not seen, and gives life.ErrChanged.
	Seen    gitstore.OID
	Claimed life.Claimed
}

// Grant is what came of a [Bid]. Err may be a *life.HeldError.
type Grant struct {
	Lease *Lease
	Claim Claim
	Err   error
}

// Acquire claims beads for the user or their worker, each by itself but in one push. With a remote, it returns
// only once that has decided.
func (l *Ledger) Acquire(ctx context.Context, bids ...Bid) []Grant {
	grants, writes := make([]Grant, len(bids)), make([]*write, len(bids))
	who, whoErr := l.repo.Identity()
	host, _ := os.Hostname()
	for i, bid := range bids {
		holder := &bid.Claimed.Holder
		holder.Person, holder.Host, holder.Offline = who, host, l.Remote() != "" && l.offline
		change := On(bid.Bead, bid.Claimed)
		change.admit = func(c Claim) error {
			if whoErr == nil && !c.Live() && c.Rev != bid.Seen {
				return life.ErrChanged
			}
			return whoErr
		}
		writes[i] = newWrite(ctx, nil, change)
	}
	l.write(l.Online(), 0, writes...)
	for i, w := range writes {
		token := bids[i].Claimed.Holder.Token
		grants[i] = Grant{Claim: w.claims[0], Err: w.err}
		switch holder := w.claims[0].Holder(); {
		case w.err != nil:
		case holder == nil || holder.Token != token: // it was parked instead
			grants[i].Err = life.ErrChanged
		default:
			grants[i].Lease = &Lease{Token: token, ledger: l, bead: bids[i].Bead, term: bids[i].Claimed.Term}
		}
	}
	return grants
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
func (s *Lease) Renew(ctx context.Context) error { return s.renew(ctx, 0) }

func (s *Lease) renew(ctx context.Context, linger time.Duration) error {
	w := newWrite(ctx, nil, s.Change(s.Renewal()))
	s.ledger.write(s.ledger.Online(), linger, w)
	return w.err
}

// Keep renews the lease until the function that it returns is called, and calls lost if the lease
// is taken over. A remote that is away does not end a lease: the fence decides at landing. A worker's leases
// are renewed at the same moments, and so in one push.
func (s *Lease) Keep(ctx context.Context, lost func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		period := max(s.term/4, time.Millisecond)
		for retry.Sleep(ctx, period-time.Since(s.ledger.opened)%period) == nil {
			// Not cancelled by stop: a push cut short would leave its outcome unknown.
			bounded, done := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
			err := s.renew(bounded, min(period/10, 100*time.Millisecond))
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
	return s.ledger.WriteHere(ctx, s.Change(life.Checkpointed{Token: s.Token, Kept: kept}))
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
	grant := l.Acquire(ctx, Bid{id, seen, life.Claimed{Holder: life.Holder{Token: NewAttemptID()}, Term: PersonalTerm}})[0]
	return grant.Claim, grant.Err
}
