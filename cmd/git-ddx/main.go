// Command git-ddx works through a repository's beads with coding agents.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// exitCode is the process's exit status. A command returns one as its error when it has already printed the reason.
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

	c := newCLI(os.Args[0])
	cmd, err := newRootCmd(c).ExecuteContextC(ctx)
	err = errors.Join(err, c.close())
	if err == nil {
		return exitOK
	}
	var code exitCode
	switch {
	case errors.As(err, &code):
		return code
	case ctx.Err() != nil:
		c.notef("interrupted")
		return exitInterrupted
	case !c.started || errors.As(err, new(app.UsageError)):
		if hint.Of(err) == "" {
			err = hint.With(err, "run '%s -h' for usage", cmd.CommandPath())
		}
		c.fail(err)
		return exitUsage
	}
	c.fail(err)
	return exitError
}
