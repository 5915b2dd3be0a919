package harness

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

const maxAnswer = 1 << 20

// command is a harness that the project defines: a line of shell with the prompt on its stdin.
type command struct {
	tier config.Tier
	config.Harness
}

func (c command) Account() string { return account(c.tier.Harness, c.tier) }

func (c command) Run(ctx context.Context, req Request) Outcome {
	scratch, err := os.MkdirTemp(req.TempDir, usageFolder)
	if err != nil {
		return Outcome{Failure: &Failure{Cause: Missing, Message: err.Error()}}
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	usageFile := filepath.Join(scratch, usageName)

	answer, complaints := clip.NewBuffer(maxAnswer), clip.NewBuffer(4096)
	var latest narrator
	defer latest.narrate(req.Progress, func() Usage { return c.usage(readUsage(usageFile)) })()
	code, err := req.Procs.Run(ctx, proc.Command{
		Argv:   shellLine(c.Command, c.tier.Args),
		Dir:    req.Dir,
		Env:    append(environment(c.tier, req), "DDX_USAGE_FILE="+usageFile),
		Stdin:  strings.NewReader(req.Prompt),
		Stdout: io.MultiWriter(answer, req.Log, &latest),
		Stderr: io.MultiWriter(complaints, req.Log, &latest),
	})

	report := readUsage(usageFile)
	outcome := Outcome{Answer: answer.String(), Usage: c.usage(report)}
	said := clip.LastLine(complaints.String())
	switch {
	case err != nil:
		outcome.Failure = &Failure{Cause: Missing, Message: err.Error()}
	case slices.Contains([]Cause{Overflow, Credentials, RateLimit, Quota, UnknownModel, Server}, report.cause):
		outcome.Failure = &Failure{Cause: report.cause, Message: cmp.Or(said, string(report.cause))}
		if report.retrySeconds > 0 {
			outcome.Failure.ResetAt = time.Now().Add(time.Duration(float64(report.retrySeconds) * float64(time.Second)))
		}
	case code == 126 || code == 127: // the shell's "cannot execute" and "not found"
		outcome.Failure = &Failure{Cause: Missing, Message: cmp.Or(said, "command not found")}
	case code != 0:
		outcome.Failure = &Failure{Cause: Crash, Message: strings.TrimSuffix(fmt.Sprintf("exit status %d: %s", code, said), ": ")}
	}
	if outcome.Failure != nil && outcome.Failure.Cause != Crash && ctx.Err() == nil && outcome.Usage.CostUSD == 0 {
		outcome.Usage.Unreported, outcome.Usage.Unpriced = false, "" // it was refused, or never started
	}
	return outcome
}

// shellLine returns the Argv that runs a line of shell with further arguments after it.
func shellLine(line string, args []string) []string {
	if len(args) == 0 {
		return proc.Shell(line)
	}
	return slices.Concat(proc.Shell(strings.TrimSpace(line)+` "$@"`), []string{"sh"}, args)
}
