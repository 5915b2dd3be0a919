package worker

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/budget"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
)

const (
	// maxPause is the longest that a polling worker waits before it tries something again.
	maxPause = 5 * time.Minute
	// maxLocalFaults is how many polls in a row git or the file system may fail before a worker gives up.
	maxLocalFaults = 5
)

// setbacks decides what a run does about failures that are no bead's doing: go on with the other
// beads, wait, or stop. It reads no clock and touches nothing.
type setbacks struct {
	once  bool
	polls retry.Policy // its First is 0 in a run that does not poll

	// failedPolls counts the dispatches in a row that failed.
	failedPolls int
	// lastFault is what the latest attempt met, if it may be that bead's alone or every bead's.
	lastFault *run.Failure
	lastBead  bead.ID
	deferred  map[bead.ID]deferral
}

// deferral keeps a bead from being tried again at once.
type deferral struct {
	// until is when to try again; the zero time is not in this run.
	until time.Time
	// checkout, if set, is the state of the user's uncommitted work. The bead waits for it to change.
	checkout string
	count    int
	cause    *run.Failure
}

func newSetbacks(o run.Options) *setbacks {
	return &setbacks{once: o.Once, polls: retry.Policy{First: o.PollInterval, Max: max(maxPause, o.PollInterval)}, deferred: map[bead.ID]deferral{}}
}

func (s *setbacks) polling() bool { return s.polls.First > 0 }

func (s *setbacks) untilNextPoll() time.Duration {
	return max(s.polls.First, s.polls.Delay(s.failedPolls+1))
}

// afterDispatch takes what kept beads from being handed out, or nil, and reports whether to stop.
func (s *setbacks) afterDispatch(obstacle *run.Failure) (stop bool) {
	if obstacle == nil || obstacle.Fault == refs.FaultBusy || obstacle.Fault == refs.FaultBase ||
		errors.Is(obstacle, gate.ErrRedBase) || errors.As(obstacle, new(*route.Limit)) ||
		errors.Is(obstacle, budget.ErrDaySpent) {
		s.failedPolls = 0
		return false
	}
	s.failedPolls++
	switch obstacle.Fault {
	case refs.FaultNetwork:
		return false
	case refs.FaultEnvironment:
		return s.failedPolls >= maxLocalFaults
	}
	return true
}

// afterAttempt takes how a bead's attempt failed, or nil if it landed, and reports whether to stop.
func (s *setbacks) afterAttempt(id bead.ID, f *run.Failure, now time.Time, checkout func() string) (stop bool) {
	earlier := s.deferred[id]
	delete(s.deferred, id)
	if f == nil {
		s.lastFault = nil
		return false
	}
	later := deferral{count: earlier.count + 1}
	if s.polling() {
		later.until = now.Add(s.polls.Delay(later.count + 1))
	}
	switch f.Fault {
	case "", refs.FaultClaimLost, refs.FaultSuperseded, refs.FaultStopped:
		return false
	case refs.FaultBase, refs.FaultRules:
		return s.once
	case refs.FaultSetup: // a bead may yet mend it
		return s.once || !errors.Is(f, gate.ErrRedBase)
	case refs.FaultCostCap:
		return s.once || !errors.Is(f, budget.ErrDaySpent)
	case refs.FaultOffline:
		s.deferred[id] = deferral{}
		return false
	case refs.FaultOutpaced:
		s.deferred[id] = later
		return false
	case refs.FaultBusy:
		if !errors.Is(f, gitstore.ErrLocked) {
			later = deferral{checkout: checkout()}
		}
		s.deferred[id] = later
		return false
	case refs.FaultRefused, refs.FaultEnvironment: // it may be this change or all; the next bead tells which
		twice := s.lastFault != nil && s.lastFault.Fault == f.Fault && s.lastBead != id
		later.cause = f
		s.deferred[id], s.lastFault, s.lastBead = later, f, id
		return twice || s.once
	case refs.FaultRateLimit, refs.FaultQuota, refs.FaultServer: // another account may serve
		return s.once
	case refs.FaultNetwork:
		return s.once || !s.polling()
	}
	return true
}

// holds reports whether a bead must not be tried now.
func (s *setbacks) holds(id bead.ID, now time.Time, checkout func() string) bool {
	switch d, deferred := s.deferred[id]; {
	case !deferred:
		return false
	case d.checkout != "":
		return d.checkout == checkout()
	default:
		return d.until.IsZero() || now.Before(d.until)
	}
}

// unsettled returns the fault to report when a run has nothing left to start, or nil. A refusal is
// that one change's if another has landed since.
func (s *setbacks) unsettled() *run.Failure {
	for _, id := range slices.Sorted(maps.Keys(s.deferred)) {
		if f := s.deferred[id].cause; f != nil && f.Fault == refs.FaultEnvironment {
			return f
		}
	}
	return s.lastFault
}
