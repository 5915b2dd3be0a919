// Command git-ddx works through a repository's beads with coding agents.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// exitCode is the process's exit status. As an error, it ends a command that has said all there is to say.
type exitCode int

const (
	exitOK          exitCode = 0
	exitError       exitCode = 1
	exitUsage       exitCode = 2
	exitUnfinished  exitCode = 3
	exitLimit       exitCode = 4
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// usageError is a command line that makes no sense.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() { os.Exit(int(run())) }

func run() exitCode {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	// After the first signal a second one kills us, and the next run tidies up.
	context.AfterFunc(ctx, stop)

	a := newApp(os.Args[0])
	cmd, err := newRootCmd(a).ExecuteContextC(ctx)
	if err = errors.Join(err, a.close()); err == nil {
		return exitOK
	}
	var code exitCode
	switch {
	case errors.As(err, &code):
		return code
	case ctx.Err() != nil:
		a.notef("interrupted")
		return exitInterrupted
	case !a.started || errors.As(err, new(usageError)):
		if hint.Of(err) == "" {
			err = hint.With(err, "run '%s -h' for usage", cmd.CommandPath())
		}
		a.fail(err)
		return exitUsage
	}
	a.fail(err)
	return exitError
}
