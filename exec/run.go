package exec

import (
	"context"
	"io"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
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

// Run makes one call to an agent, with no bead, no worktree and no record. An error means that no
// agent ran.
func Run(ctx context.Context, p Project, call Call, o Options, observer Observer) (Reply, error) {
	o.NoReview = true
	w := &worker{Project: p, options: o, observer: observer, limits: &route.Limits{}, purse: &purse{limit: o.MaxCost}}
	if err := w.reload(); err != nil {
		return Reply{}, err
	}
	s := w.settings.Load()
	if s.noAgent != nil {
		return Reply{}, s.noAgent
	}
	req := harness.Request{
		Prompt: call.Prompt, Dir: call.Dir, ReadOnly: call.ReadOnly, Role: config.Implementer,
		Log: io.Discard, Progress: func(string, float64) {},
	}
	var persona personas.Persona
	var err error
	if call.Persona != "" {
		if persona, err = s.library.Named(call.Persona); err != nil {
			return Reply{}, err
		}
	}
	req.Prompt = personas.Direct(persona, call.Prompt)
	seat, err := s.router.Implementer(persona.Power)
	if err != nil {
		return Reply{}, err
	}
	if w.procs, err = proc.Guarded(); err != nil {
		return Reply{}, err
	}
	defer w.procs.Close()
	w.masker = newMasker(s)

	answer, usage, err := w.call(ctx, s, seat, req)
	reply := Reply{
		Answer: answer, Harness: seat.Harness, Model: seat.Model, Power: seat.Power,
		CostUnknown: usage.Unpriced != "", InputTokens: usage.InputTokens, OutputTokens: usage.OutputTokens,
	}
	reply.CostUSD, reply.UnbilledUSD = splitCost(usage)
	if err != nil {
		end := classify(ctx, err)
		reply.Error, reply.Fault, reply.Err = end.Error(), end.fault, end.cause
	}
	return reply, nil
}

// splitCost tells money that is spent from what subscription or local use would have cost.
func splitCost(usage harness.Usage) (metered, unbilled float64) {
	if usage.Billing == config.Metered {
		return usage.CostUSD, 0
	}
	return 0, usage.CostUSD
}
