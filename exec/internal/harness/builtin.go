package harness

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/harness/tools"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

const (
	builtinName     = "agent"
	defaultMaxTurns = 200
	// maxCorrections is how many flawed replies in a row a model is told of before the run fails.
	maxCorrections = 3
)

const systemPrompt = `You are a software engineer working unattended in a git worktree: nobody will answer a question that you put in your reply.
Use the tools to look at the project and do what is asked. Paths are relative to the top of the worktree.
A reply without a tool call ends the run and is your final answer, so give one only when you have finished.
`

// builtin is the agent that needs no other program: a tool loop on one of OpenAI's APIs.
type builtin struct {
	tier     config.Tier
	provider provider
	settings config.Harness
	keys     []string // variables that the shell does not get
	sleep    func(context.Context, time.Duration)
}

func openBuiltin(cfg *config.Config, tier config.Tier) (Agent, error) {
	if tier.Model == "" {
		return nil, hint.With(errors.New("harness 'agent' needs a model"), "name one with --model, or with 'model:' in the tier")
	}
	if len(tier.Args) > 0 {
		return nil, hint.With(errors.New("harness 'agent' takes no 'args'"), "remove them from the tier in %s", config.File)
	}
	p, err := chooseProvider(cfg, tier)
	if err != nil {
		return nil, err
	}
	return builtin{tier, p, cfg.Harnesses[builtinName], KeyVariables(cfg), sleep}, nil
}

func (b builtin) Account() string { return account(b.provider.name, b.tier) }

func (b builtin) Run(ctx context.Context, req Request) Outcome {
	box, err := tools.Open(tools.Workspace{Dir: req.Dir, SeenAt: req.SeenAt, ReadOnly: req.ReadOnly, Procs: req.Procs, Env: environment(b.tier, req), Hidden: b.keys})
	if err != nil {
		return Outcome{Failure: fail(Missing, err.Error())}
	}
	defer box.Close()
	client := newClient(b.provider, b.tier, box.Specs())
	run := builtinRun{
		agent: b, req: req, box: box, client: client,
		talk:   &conversation{system: systemPrompt + projectInstructions, task: req.Prompt, toolsSize: client.toolsSize()},
		window: window{tokens: b.provider.ContextWindow},
		usage:  Usage{Billing: b.billing(false)},
	}
	answer, failure := run.loop(ctx)
	if failure != nil {
		run.show(step{troubled, failure.Message})
	}
	return Outcome{Answer: answer, Usage: run.usage, Failure: failure}
}

// billing takes a server that has no key, no prices and has charged nothing for a local one.
func (b builtin) billing(charged bool) config.Billing {
	guess := config.Local
	if charged || b.provider.APIKeyEnv != "" || len(b.priceList().prices) > 0 {
		guess = config.Metered
	}
	return cmp.Or(b.provider.Billing, b.settings.Billing, guess)
}

func (b builtin) priceList() priceList {
	list := priceList{b.provider.Prices, b.tier.Model, "providers." + b.provider.name}
	if len(list.prices) == 0 {
		list.prices = b.settings.Prices
	}
	return list
}
