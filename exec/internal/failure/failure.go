// Package failure describes why an attempt stops short of closing its bead, and who is to blame.
package failure

import (
	"context"
	"errors"
	"fmt"

	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs"
)

// ErrTimeout is the cause of a run that took longer than the setting 'timeout'.
var ErrTimeout = errors.New("timed out")

// ErrShutdown is the cause of a run's end if its machine, and the disk with it, may be about to go.
var ErrShutdown = errors.New("the machine is shutting down")

var errInterrupted = errors.New("interrupted")

// Failure is the error with which a step ends its attempt.
type Failure struct {
	Status refs.Status
	// Fault is empty if the bead is to blame.
	Fault refs.Fault
	// Cause is one line for the user, and may carry a hint.
	Cause error
	// Output is what the next agent should read besides the cause.
	Output string
	// RedBase is set if the check or hook that failed does so without the change too.
	RedBase *RedBase
	// Collides lists the files of a change that conflicts, first those in which it does.
	Collides []string
}

// RedBase is a base on which a check or a commit hook fails.
type RedBase struct {
	Commit gitstore.OID `json:"commit"`
	Cause  string       `json:"cause"`
}

func (f *Failure) Error() string { return f.Cause.Error() }
func (f *Failure) Unwrap() error { return f.Cause }

// OfBead returns a failure that counts against the bead.
func OfBead(status refs.Status, output, format string, args ...any) *Failure {
	return &Failure{Status: status, Cause: fmt.Errorf(format, args...), Output: output}
}

// External returns a failure that is not the bead's doing.
func External(fault refs.Fault, cause error) *Failure {
	return &Failure{Status: refs.ExecutionFailed, Fault: fault, Cause: cause}
}

// In returns the Failure in an error's chain, or nil.
func In(err error) *Failure {
	f, _ := errors.AsType[*Failure](err)
	return f
}

// Classify turns any error, or the end of ctx, into a Failure.
func Classify(ctx context.Context, err error) *Failure {
	var limit *route.Limit
	var busy *gitstore.BusyError
	var stopped *refs.StoppedError
	switch cause := context.Cause(ctx); {
	case errors.As(cause, &stopped), errors.As(err, &stopped):
		return External(refs.FaultSuperseded, errors.New(stopped.Why))
	case In(cause) != nil:
		return In(cause)
	case errors.Is(cause, refs.ErrLost):
		return External(refs.FaultClaimLost, cause)
	case errors.Is(err, refs.ErrLost):
		return External(refs.FaultClaimLost, err)
	case cause != nil:
		return External(refs.FaultInterrupted, errInterrupted)
	case In(err) != nil:
		return In(err)
	case errors.As(err, &limit):
		return External(limit.Fault, limit)
	case errors.As(err, &busy):
		return External(refs.FaultBusy, fmt.Errorf("approved, but %w", err))
	case errors.Is(err, gitstore.ErrLocked):
		return External(refs.FaultBusy, err)
	case errors.Is(err, gitstore.ErrUnreachable):
		return External(refs.FaultNetwork, err)
	case refs.IsRemoteError(err):
		return External(refs.FaultRefused, err)
	}
	return External(refs.FaultEnvironment, err)
}
