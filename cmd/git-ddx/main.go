// Command git-ddx works through a repository's beads with coding agents.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/exec/run"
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

func main() { os.Exit(int(execute())) }

// untilSignal returns a context that the first signal ends. A second one kills us, and the next run tidies up.
func untilSignal() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	received := make(chan os.Signal, 1)
	signal.Notify(received, signals...)
	go func() {
		first := <-received
		signal.Stop(received)
		if first == syscall.SIGTERM {
			cancel(run.ErrShutdown)
		}
		cancel(nil)
	}()
	return ctx
}

func execute() exitCode {
	ctx := untilSignal()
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
			err = hint.With(err, "%s", usageHint(cmd, err))
		}
		c.fail(err)
		return exitUsage
	}
	c.fail(err)
	return exitError
}

// usageHint says what to do about a command line that was refused.
func usageHint(cmd *cobra.Command, err error) string {
	help := fmt.Sprintf("run '%s -h' for usage", cmd.CommandPath())
	takesText := strings.Contains(cmd.Use, " TEXT") && !strings.Contains(cmd.Use, "--")
	if takesText && (errors.As(err, new(*pflag.NotExistError)) || errors.As(err, new(*pflag.InvalidSyntaxError))) {
		return "put -- before a TEXT that begins with a dash, or " + help
	}
	return help
}
