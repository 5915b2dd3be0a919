package refs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// PersonalTerm is how long a person's claim lasts.
const PersonalTerm = 72 * time.Hour

// ErrLost reports a lease that somebody else has taken over or cancelled.
var ErrLost = errors.New("the claim was taken over")

// StoppedError reports a lease whose holder a person has told to stop. All that is left to do with it
// is to release it. It matches ErrLost.
type StoppedError struct{ Why string }

func (e *StoppedError) Error() string { return e.Why }
func (e *StoppedError) Unwrap() error { return ErrLost }

// HeldError reports a bead that has a live claim.
type HeldError struct {
	Holder Holder
}

func (e *HeldError) Error() string { return "held by " + e.Holder.String() }

// WorkerID names one worker process.
type WorkerID string

func (w WorkerID) lock() string { return "worker-" + bead.ID(w).Encode() }

// Worker is a process that claims beads. It holds a lock for as long as it lives, so that this
// clone's other processes know of its death at once and need not wait for its leases to run out.
type Worker struct {
	ID     WorkerID
	repo   *gitstore.Repo
	unlock gitstore.Unlock
}

// NewWorker makes this process a worker.
func (l *Ledger) NewWorker(ctx context.Context) (*Worker, error) {
	id := WorkerID(strings.ToLower(rand.Text()[:12]))
	unlock, err := l.repo.Lock(ctx, id.lock())
	return &Worker{id, l.repo, unlock}, err
}

// Close ends the worker. Unless it released all of its claims, the trace of its lock stays, and
// marks those claims as dead.
func (w *Worker) Close(released bool) {
	if released {
		_ = w.repo.ForgetLock(w.ID.lock())
	}
	w.unlock()
}

// WorksHere reports whether a worker is one of this clone's.
func (l *Ledger) WorksHere(w WorkerID) bool { return slices.Contains(l.repo.Locks(), w.lock()) }

// ForgetDeadWorkers removes the traces of dead workers that no claim names any longer.
func (l *Ledger) ForgetDeadWorkers() error {
	dead := slices.DeleteFunc(l.repo.Locks(), func(name string) bool {
		return !strings.HasPrefix(name, WorkerID("").lock()) || !l.repo.Abandoned(name)
	})
	if len(dead) == 0 {
		return nil
	}
	for _, dir := range []string{claimsDir, landingDir} {
		pairs, err := l.pairs(dir)
		if err != nil {
			return err
		}
		for name, p := range pairs {
			if c, _, err := l.resolve(name, p); err == nil && c.Holder != nil {
				dead = slices.DeleteFunc(dead, func(name string) bool { return name == c.Holder.Worker.lock() })
			}
		}
	}
	var err error
	for _, name := range dead {
		err = errors.Join(err, l.repo.ForgetLock(name))
	}
	return err
}

// Lease is a claim that this process holds. Its methods return ErrLost once it does not.
type Lease struct {
	ledger *Ledger
	name   string
	token  AttemptID
	term   time.Duration
	mu     sync.Mutex
	charge atomic.Pointer[float64]
}

// Terms say who claims, and for how long.
type Terms struct {
	Worker WorkerID // empty for a person
	Token  AttemptID
	Term   time.Duration
	// ExpectedUSD is what the attempt is charged until it has a cost of its own.
	ExpectedUSD float64
	// Admit may refuse a claim that is free, or amend its progress. It runs again after a lost race.
	Admit func(*Claim) error
}

// Acquire claims a bead, or returns a *HeldError. With a remote, it returns only once the remote
// has accepted the claim.
func (l *Ledger) Acquire(ctx context.Context, id bead.ID, terms Terms) (*Lease, Claim, error) {
	return l.acquire(ctx, claimName(id), terms)
}

// AcquireLanding takes the turn to land on a remote branch, or returns a *HeldError. Only workers of
// the first release wait for it; later ones use the [MergeQueue].
func (l *Ledger) AcquireLanding(ctx context.Context, branch string, terms Terms) (*Lease, error) {
	lease, _, err := l.acquire(ctx, landingName(branch), terms)
	return lease, err
}

// Landing returns the claim on the turn to land on a remote branch.
func (l *Ledger) Landing(branch string) (Claim, error) { return l.read(landingName(branch)) }

func landingName(branch string) string {
	return landingDir + bead.ID(strings.TrimPrefix(branch, "refs/heads/")).Encode()
}

func (l *Ledger) acquire(ctx context.Context, name string, terms Terms) (*Lease, Claim, error) {
	who, err := l.repo.Identity()
	if err != nil {
		return nil, Claim{}, err
	}
	host, _ := os.Hostname()
	c, err := l.write(ctx, name, l.Online(), func(c *Claim) error {
		if c.Live && c.Holder.Token == terms.Token { // our own push, whose reply was lost
			return ErrUnchanged
		}
		if c.Live {
			return &HeldError{*c.Holder}
		}
		if terms.Admit != nil {
			if err := terms.Admit(c); err != nil {
				return err
			}
		}
		c.Charges = c.Charges.with(terms.Token, terms.ExpectedUSD)
		now := time.Now().UTC()
		c.Holder = &Holder{
			Person: who, Host: host, Worker: terms.Worker, Token: terms.Token,
			Since: now, Expires: now.Add(terms.Term), Offline: l.Remote() != "" && l.offline,
		}
		return nil
	})
	if err != nil {
		return nil, c, err
	}
	return &Lease{ledger: l, name: name, token: terms.Token, term: terms.Term}, c, nil
}

// held wraps a change in the fence: it applies only while the claim still carries our token. The
// clock plays no part, so a lease that ran out unnoticed is still good, and one that was taken over
// is not, whatever this machine believes the time to be.
func (s *Lease) held(change func(*Claim)) func(*Claim) error {
	return func(c *Claim) error {
		if c.Holder != nil && c.Holder.Token == s.token && c.Holder.Worker != "" && c.Parked != "" {
			return &StoppedError{c.Parked}
		}
		return s.heldEvenIfStopped(change)(c)
	}
}

func (s *Lease) heldEvenIfStopped(change func(*Claim)) func(*Claim) error {
	return func(c *Claim) error {
		switch {
		case c.Holder == nil:
			return ErrLost
		case c.Holder.Token != s.token:
			return fmt.Errorf("%w by %s", ErrLost, c.Holder)
		}
		if usd := s.charge.Load(); usd != nil {
			c.Charges = c.Charges.with(s.token, *usd)
		}
		change(c)
		return nil
	}
}

// Held returns ErrLost if this clone already knows that the lease is gone.
func (s *Lease) Held() error {
	claim, err := s.ledger.read(s.name)
	if err != nil {
		return err
	}
	return s.held(func(*Claim) {})(&claim)
}

// Renew extends the lease by its term.
func (s *Lease) Renew(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.ledger.write(ctx, s.name, s.ledger.Online(), s.held(func(c *Claim) {
		c.Holder.Expires = time.Now().UTC().Add(s.term)
	}))
	return err
}

// Keep renews the lease until the function that it returns is called, and calls lost if the lease
// is taken over. A remote that is away does not end a lease: the fence decides at landing.
func (s *Lease) Keep(ctx context.Context, lost func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for Sleep(ctx, s.term/4) == nil {
			// Not cancelled by stop: a push cut short would leave its outcome unknown.
			bounded, done := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
			err := s.Renew(bounded)
			done()
			if errors.Is(err, ErrLost) {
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

// Checkpoint records, in this clone only, how far the attempt has come, so that a crash loses none of it.
func (s *Lease) Checkpoint(ctx context.Context, kept Kept) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.ledger.write(ctx, s.name, false, s.held(func(c *Claim) {
		c.Kept, c.Holder.Reviewing = &kept, kept.Stage != Rework
	}))
	return err
}

// Release gives the claim up and leaves progress for the next holder. Its error matches ErrUnshared
// if the remote has yet to hear of it.
func (s *Lease) Release(ctx context.Context, progress Progress) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.ledger.writeOrKeep(ctx, s.name, s.heldEvenIfStopped(func(c *Claim) {
		stopped := c.Parked
		c.Holder, c.Progress = nil, progress
		if stopped != "" && progress.Landed == nil {
			c.Parked = cmp.Or(progress.Parked, stopped)
		}
	}))
	return err
}

// Land pushes a branch and releases the claim in one atomic push, so that a worker which has lost
// its lease cannot land. It returns ErrBehind, with the lease still held, if the branch has moved.
func (s *Lease) Land(ctx context.Context, branch BranchPush, landed Landed) error {
	return s.ledger.writeLeased(ctx, true, []*Lease{s}, []recordChange{s.landing(landed)}, branch)
}

func (s *Lease) landing(landed Landed) recordChange {
	return s.change(func(c *Claim) { c.Holder, c.Progress = nil, Progress{Landed: &landed} })
}

func (s *Lease) change(change func(*Claim)) recordChange { return recordChange{s.name, s.held(change)} }

// writeLeased is writeAll while the leases' own writes wait. Only one goroutine may pass several leases.
func (l *Ledger) writeLeased(ctx context.Context, share bool, leases []*Lease, changes []recordChange, with ...BranchPush) error {
	for _, lease := range leases {
		lease.mu.Lock()
		defer lease.mu.Unlock()
	}
	_, err := l.writeAll(ctx, share, changes, with...)
	return err
}
