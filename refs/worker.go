package refs

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

func lockOf(w life.WorkerID) string { return "worker-" + bead.ID(w).Encode() }

// Worker is a process that claims beads. It holds a lock for as long as it lives, so that this
// clone's other processes know of its death at once and need not wait for its leases to run out.
type Worker struct {
	ID     life.WorkerID
	repo   *gitstore.Repo
	unlock gitstore.Unlock
}

// NewWorker makes this process a worker.
func (l *Ledger) NewWorker(ctx context.Context) (*Worker, error) {
	id := life.WorkerID(strings.ToLower(rand.Text()[:12]))
	unlock, err := l.repo.Lock(ctx, lockOf(id))
	return &Worker{id, l.repo, unlock}, err
}

// Close ends the worker. Unless it released all of its claims, the trace of its lock stays, and
// marks those claims as dead.
func (w *Worker) Close(released bool) {
	if released {
		_ = w.repo.ForgetLock(lockOf(w.ID))
	}
	w.unlock()
}

// WorksHere reports whether a worker is one of this clone's.
func (l *Ledger) WorksHere(w life.WorkerID) bool { return slices.Contains(l.repo.Locks(), lockOf(w)) }

// ForgetDeadWorkers removes the traces of dead workers that no claim names any longer.
func (l *Ledger) ForgetDeadWorkers() error {
	dead := slices.DeleteFunc(l.repo.Locks(), func(name string) bool {
		return !strings.HasPrefix(name, lockOf("")) || !l.repo.Abandoned(name)
	})
	if len(dead) == 0 {
		return nil
	}
	pairs, err := l.pairs(claimsDir)
	if err != nil {
		return err
	}
	for name, p := range pairs {
		if c, _, err := l.resolve(name, p); err == nil && c.Holder() != nil {
			dead = slices.DeleteFunc(dead, func(name string) bool { return name == lockOf(c.Holder().Worker) })
		}
	}
	for _, name := range dead {
		err = errors.Join(err, l.repo.ForgetLock(name))
	}
	return err
}
