package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
)

// Call is one request to an agent.
type Call struct {
	Prompt string
	// Persona names a persona to put before the prompt, or is "".
	Persona string
	// Dir is where the agent works.
	Dir      string
	ReadOnly bool
}

// Reply is what came of a [Call].
type Reply struct {
	Answer       string       `json:"answer"`
	Error        string       `json:"error,omitempty"`
	Fault        refs.Fault   `json:"fault,omitempty"`
	Harness      string       `json:"harness"`
	Model        string       `json:"model"`
	Power        config.Power `json:"power"`
	CostUSD      float64      `json:"cost_usd"`
	UnbilledUSD  float64      `json:"unbilled_usd"`
	CostUnknown  bool         `json:"cost_unknown"`
	InputTokens  int          `json:"input_tokens"`
	OutputTokens int          `json:"output_tokens"`

	// Err is the agent's failure, with a hint, or nil.
	Err error `json:"-"`
}

// Run makes one call to an agent, with no bead, no worktree and no record but of its cost. An error means that no
// agent ran.
func Run(ctx context.Context, p run.Project, call Call, o run.Options, observer run.Observer) (Reply, error) {
	direct, err := attempt.PrepareDirect(p, o, run.NewNotices(observer), call.Persona, call.Prompt)
	if err != nil {
		return Reply{}, err
	}
	answer, err := direct.Run(ctx, call.Dir, call.ReadOnly)
	tier := direct.Tier()
	reply := Reply{
		Answer: answer.Text, Harness: tier.Harness, Model: tier.Model, Power: tier.Power, CostUSD: answer.MeteredUSD, UnbilledUSD: answer.UnbilledUSD,
		CostUnknown: answer.CostUnknown, InputTokens: answer.InputTokens, OutputTokens: answer.OutputTokens,
	}
	if err != nil {
		f := run.Classify(ctx, err)
		reply.Error, reply.Fault, reply.Err = f.Error(), f.Fault, f.Cause
	}
	return reply, nil
}
