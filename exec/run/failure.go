package run

import (
	"context"
	"errors"
	"fmt"

	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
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
	// Mendable is set if a result that failed validation may be built on.
	Mendable bool
	// Collides lists the files of a change that conflicts, first those in which it does.
	Collides []string
}

// RedBase is a base on which 'setup', a check or a commit hook fails.
type RedBase struct {
	Commit gitstore.OID `json:"commit"`
	Cause  string       `json:"cause"`
	// Setup is set if it is an entry of 'setup' that fails.
	Setup bool `json:"setup,omitempty"`
	// Paths are the patterns of the files whose changes cannot land. Without any, no change can.
	Paths []string `json:"paths,omitempty"`
}

func (f *Failure) Error() string { return f.Cause.Error() }
func (f *Failure) Unwrap() error { return f.Cause }

// ByPerson reports whether somebody stopped the attempt, or changed its bead.
func (f *Failure) ByPerson() bool {
	return f.Fault == refs.FaultStopped || f.Fault == refs.FaultSuperseded
}

// BeadFailure returns a failure that counts against the bead.
func BeadFailure(status refs.Status, output, format string, args ...any) *Failure {
	return &Failure{Status: status, Cause: fmt.Errorf(format, args...), Output: output}
}

// ExternalFailure returns a failure that is not the bead's doing.
func ExternalFailure(fault refs.Fault, cause error) *Failure {
	return &Failure{Status: refs.ExecutionFailed, Fault: fault, Cause: cause}
}

// FailureIn returns the Failure in an error's chain, or nil.
func FailureIn(err error) *Failure {
	f, _ := errors.AsType[*Failure](err)
	return f
}

// Classify turns any error, or the end of ctx, into a Failure.
func Classify(ctx context.Context, err error) *Failure {
	var limit *route.Limit
	var busy *gitstore.BusyError
	var stopped *life.StoppedError
	switch cause := context.Cause(ctx); {
	case errors.As(cause, &stopped), errors.As(err, &stopped):
		if stopped.CarriesOn {
			return &Failure{Status: refs.Redirected, Fault: refs.FaultStopped, Cause: errors.New(stopped.Why)}
		}
		return &Failure{Status: refs.Stopped, Fault: refs.FaultStopped, Cause: errors.New(stopped.Why)}
	case FailureIn(cause) != nil:
		return FailureIn(cause)
	case errors.Is(cause, life.ErrLost):
		return ExternalFailure(refs.FaultClaimLost, cause)
	case errors.Is(err, life.ErrLost):
		return ExternalFailure(refs.FaultClaimLost, err)
	case cause != nil:
		return ExternalFailure(refs.FaultInterrupted, errInterrupted)
	case FailureIn(err) != nil:
		return FailureIn(err)
	case errors.As(err, &limit):
		return ExternalFailure(limit.Fault, limit)
	case errors.As(err, &busy):
		return ExternalFailure(refs.FaultBusy, fmt.Errorf("approved, but %w", err))
	case errors.Is(err, gitstore.ErrLocked):
		return ExternalFailure(refs.FaultBusy, err)
	case errors.Is(err, gitstore.ErrUnreachable):
		return ExternalFailure(refs.FaultNetwork, err)
	case refs.IsRemoteError(err):
		return ExternalFailure(refs.FaultRefused, err)
	}
	return ExternalFailure(refs.FaultEnvironment, err)
}
