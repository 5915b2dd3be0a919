// Package harness runs coding agents behind one interface.
package harness

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// Agent is one tier's model, ready to run.
type Agent interface {
	// Run makes one call. It returns when the agent has finished or ctx has ended; in the second
	// case the caller judges the run by ctx and not by Failure.
	Run(ctx context.Context, req Request) Outcome
	// Account names what a rate limit applies to. Tiers with the same Account share their limits.
	Account() string
	// Needs is what the agent must be given in the sandbox.
	Needs() sandbox.Needs
}

// Request is one call to an agent.
type Request struct {
	Prompt string
	Dir    string
	// ReadOnly denies the agent every tool that could change a file.
	ReadOnly bool
	// Sandboxed says that the agent runs inside our sandbox, and so needs no limits of its own.
	Sandboxed bool
	// SeenAt is the path that Dir has in the sandbox, and TempDir a folder that has the same path there.
	// Outside it, SeenAt is empty, and TempDir may be.
	SeenAt, TempDir string
	// Attachments are files, by name, for the agent to read. They are written to AttachmentsDir, and Images are the paths of the pictures.
	Attachments    map[string][]byte
	AttachmentsDir string
	Images         []string
	// Schema is the JSON Schema of the answer, for agents that can be held to one, or "".
	Schema string
	// BudgetUSD is the most that a metered run should spend, where the agent can enforce it; 0 is no limit.
	BudgetUSD float64

	Role      config.Role
	BeadID    string
	AttemptID string
	// Env holds further variables for the agent's process.
	Env []string

	// Procs starts every process.
	Procs proc.Runner
	// Log receives the agent's whole output as it arrives. It is safe for concurrent use.
	Log io.Writer
	// Progress is told what the agent is doing, in a few words, and what the run has used so far. It may be nil.
	Progress func(activity string, used Usage)
}

// seenDir is Dir as the agent's programs know it.
func (r Request) seenDir() string { return cmp.Or(r.SeenAt, r.Dir) }

// Outcome is what came of a Request. Usage is filled in as far as it is known, even after a failure.
type Outcome struct {
	Answer  string
	Usage   Usage
	Failure *Failure
	// Denied lists the tool calls that the CLI's own permissions refused.
	Denied []string
}

// Usage is what a run consumed.
type Usage struct {
	InputTokens  int // including cached ones
	OutputTokens int // including reasoning
	CostUSD      float64
	Billing      config.Billing
	// CoveredUSD is what a subscription covered before the run went over to paid usage. CostUSD leaves it out.
	CoveredUSD float64
	// Unpriced is set when the cost of a run that may be metered is a guess. It says so, and how to make it exact.
	Unpriced string
	// Unreported is set when a metered run has reported nothing for some of its work.
	Unreported bool
}

// Cause is a kind of failure. It comes from an agent's structured errors, never from its prose.
type Cause string

// The causes of failure. Only Crash, Overflow and Blocked can be the task's doing.
const (
	Crash        Cause = "crash"
	Overflow     Cause = "context_overflow"
	Credentials  Cause = "credentials"
	RateLimit    Cause = "rate_limit"
	Quota        Cause = "quota"
	UnknownModel Cause = "unknown_model"
	Server       Cause = "server"           // the provider is down or cannot be reached
	Budget       Cause = "cost_cap"         // the run used up Request.BudgetUSD
	Missing      Cause = "missing"          // the agent's program could not be started
	Blocked      Cause = "blocked"          // a filter of the provider's stopped the request or the reply
	Unsuitable   Cause = "unsuitable_model" // the model exists, but cannot be used as it is set up
)

// Failure is a run that did not finish.
type Failure struct {
	Cause   Cause
	Message string
	ResetAt time.Time // when a RateLimit or a Quota ends, if known
	Hint    string    // what to do about an Unsuitable model
}

func (f *Failure) Error() string { return f.Message }
