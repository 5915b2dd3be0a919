package refs

import (
	"crypto/rand"
	"encoding/hex"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/life"
)

// NewAttemptID returns "<UTC date and time>-<8 random hex digits>".
func NewAttemptID() life.AttemptID {
	var random [4]byte
	_, _ = rand.Read(random[:])
	return life.AttemptAt(time.Now(), hex.EncodeToString(random[:]))
}

// Status is how an attempt ended.
type Status string

// The statuses of an attempt.
const (
	Success          Status = "success"
	AlreadySatisfied Status = "already_satisfied"
	NoChanges        Status = "no_changes"
	ReviewFailed     Status = "review_failed"
	CheckFailed      Status = "post_run_check_failed"
	ValidationFailed Status = "structural_validation_failed"
	LandConflict     Status = "land_conflict"
	ExecutionFailed  Status = "execution_failed"
	AwaitingReview   Status = "awaiting_review"
	NeedsInput       Status = "needs_input"
	Split            Status = "split"
	Stopped          Status = "stopped"
	Redirected       Status = "redirected"
	// Errand is that of a run which belongs to no bead. Only the account of money reads it.
	Errand Status = "errand"
)

// Closes reports whether an attempt that ends so closes its bead.
func (s Status) Closes() bool { return s == Success || s == AlreadySatisfied }

// Fault is a reason for which an attempt ended that is not its bead's doing. Such an attempt is not
// counted, and leads to no escalation.
type Fault string

// The faults. The first five are a provider's.
const (
	FaultCredentials  Fault = "credentials"
	FaultRateLimit    Fault = "rate_limit"
	FaultQuota        Fault = "quota"
	FaultUnknownModel Fault = "unknown_model"
	FaultServer       Fault = "server"
	FaultMissing      Fault = "missing" // the agent's program could not be started
	FaultCostCap      Fault = "cost_cap"
	FaultInterrupted  Fault = "interrupted"
	FaultSetup        Fault = "setup"
	FaultBase         Fault = "base" // a check or a commit hook fails without the change too
	FaultNetwork      Fault = "network"
	FaultRefused      Fault = "refused"     // the remote, or a pre-push hook, refused the landing
	FaultOffline      Fault = "offline"     // the result's branch cannot be pushed for now
	FaultBusy         Fault = "busy"        // the user's uncommitted work is in the landing's way
	FaultOutpaced     Fault = "outpaced"    // others pushed to the branch faster than the checks ran
	FaultRules        Fault = "rules"       // the branch's rules changed after the result was judged
	FaultClaimLost    Fault = "claim_lost"  // another worker took the bead over
	FaultSuperseded   Fault = "superseded"  // the bead was closed, blocked or rewritten meanwhile
	FaultStopped      Fault = "stopped"     // a person stopped the attempt
	FaultEnvironment  Fault = "environment" // git or the file system failed
)

// Verdict is a reviewer's decision.
type Verdict string

// The verdicts. Only Approve lets a result land.
const (
	Approve        Verdict = "APPROVE"
	RequestChanges Verdict = "REQUEST_CHANGES"
	Block          Verdict = "BLOCK"
)

// Outdated is a reviewer's word for old tests that a change is right to break.
const Outdated = "outdated"

// Review is a reviewer's answer, and who gave it.
type Review struct {
	Verdict  Verdict        `json:"verdict"`
	Summary  string         `json:"summary"`
	Findings []life.Finding `json:"findings"`
	// Question is what the reviewer must be told before it can decide. The verdict is then not acted on.
	Question string `json:"question,omitempty"`
	// OldTests is [Outdated] if the reviewer has seen the old tests fail, and finds that right.
	OldTests string `json:"old_tests,omitempty"`

	By      string       `json:"by,omitempty"` // a person; otherwise the tier below
	Harness string       `json:"harness,omitempty"`
	Model   string       `json:"model,omitempty"`
	Power   config.Power `json:"power,omitempty"`
	// CostUSD is the part of the attempt's metered cost that went to reviewing.
	CostUSD float64 `json:"cost_usd,omitempty"`
}

// Result is the record of one attempt, as stored in result.json and printed by 'try --json'.
type Result struct {
	Version   int            `json:"version"`
	BeadID    bead.ID        `json:"bead_id"`
	AttemptID life.AttemptID `json:"attempt_id"`
	Status    Status         `json:"status"`
	Detail    string         `json:"detail"`
	Fault     Fault          `json:"fault,omitempty"`
	// Question is the whole of what an agent asked.
	Question string `json:"question,omitempty"`

	// PullRequest is the address of the request that has the result.
	PullRequest string `json:"pull_request,omitempty"`

	BaseRev     gitstore.OID `json:"base_rev"`
	ResultRev   gitstore.OID `json:"result_rev"`
	PreserveRef string       `json:"preserve_ref"`
	RetryAfter  *time.Time   `json:"retry_after"`

	// The implementer's tier. An attempt that only finishes an earlier result has that result's.
	Harness string       `json:"harness"`
	Model   string       `json:"model"`
	Power   config.Power `json:"power"`
	// Routing says why that tier was chosen.
	Routing string `json:"routing,omitempty"`
	// Private is set if the kept result holds what must not leave this clone, such as a secret or a huge file.
	Private bool `json:"private,omitempty"`
	// Resumed is the attempt whose result this one took up without running an implementer.
	Resumed life.AttemptID `json:"resumed,omitempty"`

	// CostUSD is metered spending by the implementer and the reviewer together.
	CostUSD float64 `json:"cost_usd"`
	// UnbilledUSD is what subscription and local use would have cost.
	UnbilledUSD float64 `json:"unbilled_usd,omitempty"`
	// CostUnknown is set when CostUSD is a guess, since a run reported too little or its price is unknown.
	CostUnknown  bool `json:"cost_unknown,omitempty"`
	InputTokens  int  `json:"input_tokens"`
	OutputTokens int  `json:"output_tokens"`

	Title      string      `json:"title"`
	By         string      `json:"by"`
	Host       string      `json:"host"`
	StartedAt  time.Time   `json:"started_at"`
	DurationMS int64       `json:"duration_ms"`
	Times      *Times      `json:"times,omitempty"`
	Review     *Review     `json:"review,omitempty"`
	Checks     *Checks     `json:"checks,omitempty"`
	Proof      *life.Proof `json:"proof,omitempty"`
}

// Checks is what was out of the ordinary about an attempt's checks.
type Checks struct {
	// Flaky names each check that failed and then passed on the same tree, once for each time.
	Flaky []string `json:"flaky,omitempty"`
	// PassedOn is set if the result landed under 'recheck: overlap' without a check of that exact tree.
	// It is the commit on which the checks did pass.
	PassedOn gitstore.OID `json:"passed_on,omitempty"`
}

// FlakyChecks returns Checks.Flaky, if there is any.
func (r Result) FlakyChecks() []string {
	if r.Checks == nil {
		return nil
	}
	return r.Checks.Flaky
}

// WaitsForBranch begins the detail of each result that was put on a request's branch.
const WaitsForBranch = "waits for the branch "

// Times is where an attempt's time went, in milliseconds. The rest of its duration went to preparing
// its worktree, and to waiting for its turn to land.
type Times struct {
	AgentMS  int64 `json:"agent_ms"`
	ChecksMS int64 `json:"checks_ms"`
	ReviewMS int64 `json:"review_ms"`
}

// Ending returns what the record of an attempt that did not land means for its bead.
func (r Result) Ending() life.Ending {
	ending := life.Ending{Cause: r.cause(), Detail: r.Detail, Setback: r.Detail, Power: r.Power, Question: r.Question}
	if v := r.Review; v != nil {
		ending.Verdict = &life.Verdict{Findings: v.Findings, Rejected: v.Verdict != Approve, Blocked: v.Verdict == Block}
	}
	return ending
}

func (r Result) cause() life.Cause {
	switch {
	case r.Fault == FaultSuperseded || r.Fault == FaultStopped:
		return life.Superseded
	case r.Fault != "":
		return life.Outside
	}
	switch r.Status {
	case ReviewFailed:
		if r.Review == nil {
			return life.NoVerdict
		}
		return life.Wrong
	case CheckFailed:
		return life.Wrong
	case ValidationFailed:
		return life.Invalid
	case NoChanges:
		return life.Idle
	case LandConflict:
		return life.Conflict
	case NeedsInput:
		return life.Unclear
	case Split:
		return life.TooLarge
	case Success, AlreadySatisfied, AwaitingReview:
		return life.Passed
	case Stopped, Redirected:
		return life.Superseded
	case ExecutionFailed, Errand:
	}
	return life.Crashed
}
