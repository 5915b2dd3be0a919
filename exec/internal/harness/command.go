package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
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

// usageReport is what a command may write to $DDX_USAGE_FILE.
type usageReport struct {
	CostUSD      *float64 `json:"cost_usd"`
	InputTokens  int      `json:"input_tokens"`
	OutputTokens int      `json:"output_tokens"`
	Error        Cause    `json:"error"`
	RetrySeconds float64  `json:"retry_after_seconds"`
}

func (c command) Account() string { return account(c.tier.Harness, c.tier) }

func (c command) Run(ctx context.Context, req Request) Outcome {
	scratch, err := os.MkdirTemp(req.TempDir, "ddx-usage-")
	if err != nil {
		return Outcome{Failure: &Failure{Cause: Missing, Message: err.Error()}}
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	usageFile := filepath.Join(scratch, "usage.json")

	argv := proc.Shell(c.Command)
	if len(c.tier.Args) > 0 {
		argv = slices.Concat(proc.Shell(strings.TrimSpace(c.Command)+` "$@"`), []string{"sh"}, c.tier.Args)
	}
	answer, complaints := clip.NewBuffer(maxAnswer), clip.NewBuffer(4096)
	var latest narrator
	defer latest.narrate(req.Progress)()
	code, err := req.Procs.Run(ctx, proc.Command{
		Argv:   argv,
		Dir:    req.Dir,
		Env:    append(environment(c.tier, req), "DDX_USAGE_FILE="+usageFile),
		Stdin:  req.Prompt,
		Stdout: io.MultiWriter(answer, req.Log, &latest),
		Stderr: io.MultiWriter(complaints, req.Log, &latest),
	})

	report, reportErr := readUsage(usageFile)
	outcome := Outcome{Answer: answer.String(), Usage: c.usage(report, reportErr)}
	said := clip.LastLine(complaints.String())
	switch {
	case err != nil:
		outcome.Failure = &Failure{Cause: Missing, Message: err.Error()}
	case slices.Contains([]Cause{Overflow, Credentials, RateLimit, Quota, UnknownModel, Server}, report.Error):
		outcome.Failure = &Failure{Cause: report.Error, Message: cmp.Or(said, string(report.Error))}
		if report.RetrySeconds > 0 {
			outcome.Failure.ResetAt = time.Now().Add(time.Duration(report.RetrySeconds * float64(time.Second)))
		}
	case code == 126 || code == 127: // the shell's "cannot execute" and "not found"
		outcome.Failure = &Failure{Cause: Missing, Message: cmp.Or(said, "command not found")}
	case code != 0:
		outcome.Failure = &Failure{Cause: Crash, Message: strings.TrimSuffix(fmt.Sprintf("exit status %d: %s", code, said), ": ")}
	}
	if outcome.Failure != nil && outcome.Failure.Cause != Crash && ctx.Err() == nil && report.InputTokens == 0 {
		outcome.Usage.Unpriced = "" // it was refused, or never started
	}
	return outcome
}

func readUsage(file string) (report usageReport, err error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return report, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &report)
	}
	if report.CostUSD != nil && *report.CostUSD < 0 {
		return usageReport{}, errors.New("cost_usd is negative")
	}
	return report, err
}

func (c command) usage(report usageReport, unreadable error) Usage {
	usage := Usage{InputTokens: report.InputTokens, OutputTokens: report.OutputTokens, Billing: cmp.Or(c.Billing, config.Metered)}
	listed, priced := priceList{prices: c.Prices, model: c.tier.Model}.cost(tokens{input: report.InputTokens, output: report.OutputTokens})
	switch {
	case unreadable != nil:
		usage.Unpriced = fmt.Sprintf("the cost of harness '%s' is unknown: its $DDX_USAGE_FILE is unreadable: %v", c.tier.Harness, unreadable)
	case report.CostUSD != nil:
		usage.CostUSD = *report.CostUSD
	case priced && report.InputTokens+report.OutputTokens > 0:
		usage.CostUSD = listed
	case usage.Billing == config.Metered:
		usage.Unpriced = fmt.Sprintf(`the cost of harness '%s' is unknown: have it write {"cost_usd":…} to $DDX_USAGE_FILE, or set 'billing: local'`, c.tier.Harness)
	}
	return usage
}
