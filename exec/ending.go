package exec

import (
	"context"
	"errors"
	"fmt"

	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs"
)

// ending is why an attempt stops short of closing its bead. Its steps return one as an error.
type ending struct {
	status refs.Status
	fault  refs.Fault
	// cause is one line for the user, and may carry a hint.
	cause error
	// output is what the next agent should read besides the cause.
	output string
	// check is the project's check that failed, if one did, and notFound is set if the shell could not run it.
	check    string
	notFound bool
}

func (e *ending) Error() string { return e.cause.Error() }
func (e *ending) Unwrap() error { return e.cause }

// failed ends an attempt through the bead's own fault.
func failed(status refs.Status, output, format string, args ...any) *ending {
	return &ending{status: status, cause: fmt.Errorf(format, args...), output: output}
}

// faulted ends an attempt through no fault of the bead's.
func faulted(fault refs.Fault, cause error) *ending {
	return &ending{status: refs.ExecutionFailed, fault: fault, cause: cause}
}

var errInterrupted = errors.New("interrupted")

// classify turns any error from a step into an ending.
func classify(ctx context.Context, err error) *ending {
	var end *ending
	var limit *route.Limit
	var busy *gitstore.BusyError
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, refs.ErrLost):
		return faulted(refs.FaultClaimLost, cause)
	case errors.Is(err, refs.ErrLost):
		return faulted(refs.FaultClaimLost, err)
	case cause != nil:
		return faulted(refs.FaultInterrupted, errInterrupted)
	case errors.As(err, &end):
		return end
	case errors.As(err, &limit):
		return faulted(limit.Fault, limit)
	case errors.As(err, &busy):
		return faulted(refs.FaultBusy, fmt.Errorf("approved, but %w", busy))
	case errors.Is(err, gitstore.ErrUnreachable):
		return faulted(refs.FaultNetwork, err)
	case refs.IsRemoteError(err):
		return faulted(refs.FaultRefused, err)
	}
	return faulted(refs.FaultEnvironment, err)
}
