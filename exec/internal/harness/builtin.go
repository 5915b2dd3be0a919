package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/harness/tools"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

const (
	builtinName     = "agent"
	defaultMaxTurns = 200
	// maxNudges is how often in a row a model is asked to go on after an empty or unfinished reply.
	maxNudges = 2
)

const systemPrompt = `You are a software engineer working unattended in a git worktree: nobody can answer a question.
Use the tools to look at the project and do what is asked. Paths are relative to the top of the worktree.
A reply without a tool call ends the run and is your final answer, so give one only when you have finished.
`

// builtin is the agent that needs no other program: a tool loop on the Chat Completions API.
type builtin struct {
	tier     config.Tier
	provider provider
	settings config.Harness
	keys     []string // variables that the shell does not get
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
	return builtin{tier, p, cfg.Harnesses[builtinName], KeyVariables(cfg)}, nil
}

func (b builtin) Account() string { return account(b.provider.name, b.tier) }

func (b builtin) Run(ctx context.Context, req Request) Outcome {
	box, err := tools.Open(tools.Workspace{Dir: req.Dir, ReadOnly: req.ReadOnly, Procs: req.Procs, Env: environment(b.tier, req), Hidden: b.keys})
	if err != nil {
		return Outcome{Failure: fail(Missing, err.Error())}
	}
	defer box.Close()
	run := builtinRun{
		builtin: b, req: req, box: box,
		chat:  newChat(b.provider, b.tier, box.Specs(), systemPrompt+projectInstructions, req.Prompt),
		usage: Usage{Billing: b.billing(false)},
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

type builtinRun struct {
	builtin
	req   Request
	box   *tools.Box
	chat  *chat
	usage Usage
}

func (r *builtinRun) loop(ctx context.Context) (answer string, failure *Failure) {
	limit, nudges := cmp.Or(max(r.settings.MaxTurns, 0), defaultMaxTurns), 0
	for range limit {
		if failure := overBudget(r.usage, r.req.BudgetUSD); failure != nil {
			return "", failure
		}
		r.tell("thinking")
		reply, failure := r.ask(ctx)
		if failure != nil {
			return "", failure
		}
		r.charge(reply)
		r.show(step{said, reply.text})
		switch {
		case len(reply.calls) > 0:
			nudges = 0
			r.useTools(ctx, reply.calls)
		case strings.TrimSpace(reply.text) != "" && !reply.cutShort:
			return reply.text, nil
		case nudges == maxNudges:
			return "", fail(Crash, "the model keeps giving empty or unfinished replies")
		default:
			nudges++
			r.chat.say("Your reply was empty or cut off. Call a tool, or give your whole final answer briefly.")
		}
		if window := r.provider.ContextWindow; window > 0 && max(reply.tokens.input, r.chat.estimate()) > window*3/4 {
			r.trim()
		}
	}
	return "", fail(Crash, fmt.Sprintf("the agent had not finished after %d turns (harnesses.agent.max_turns)", limit))
}

// ask gets the next reply, making room in the context for as long as that can help.
func (r *builtinRun) ask(ctx context.Context) (reply, *Failure) {
	for {
		reply, failure := r.chat.next(ctx)
		if failure == nil || failure.Cause != Overflow || !r.trim() {
			return reply, failure
		}
	}
}

func (r *builtinRun) trim() bool {
	trimmed := r.chat.trim()
	if trimmed {
		r.show(step{troubled, "the context is full: dropped the older tool output"})
	}
	return trimmed
}

func (r *builtinRun) useTools(ctx context.Context, calls []*toolCall) {
	for _, call := range calls {
		if ctx.Err() != nil {
			return
		}
		input, _ := decode[toolInput]([]byte(call.arguments))
		r.show(step{called, input.describe(call.name)})
		call.output = r.box.Call(ctx, call.name, call.arguments)
		r.show(step{returned, call.output})
	}
}

// charge prefers what the provider says that it charged to any price list.
func (r *builtinRun) charge(reply reply) {
	r.usage.InputTokens += reply.tokens.input
	r.usage.OutputTokens += reply.tokens.output
	usd, known := r.priceList().cost(reply.tokens)
	unknown := r.priceList().missing()
	if reply.tokens == (tokens{}) {
		known, unknown = false, fmt.Sprintf("provider '%s' does not report usage, so --max-cost does not count it", r.provider.name)
	}
	if reply.costUSD != nil {
		usd, known = *reply.costUSD, true
	}
	r.usage.CostUSD += usd
	r.usage.Billing = r.billing(r.usage.CostUSD > 0)
	if !known && r.usage.Billing == config.Metered {
		r.usage.Unpriced = unknown
	}
}

func (r *builtinRun) show(s step) {
	if s.kind == returned && s.text != "" { // the log holds all that the model was shown
		_, _ = io.WriteString(r.req.Log, indented(s.text))
	} else {
		_, _ = io.WriteString(r.req.Log, s.String())
	}
	if activity := s.activity(r.req.Dir); activity != "" {
		r.tell(activity)
	}
}

func (r *builtinRun) tell(activity string) {
	if r.req.Progress != nil {
		r.req.Progress(activity, r.usage.CostUSD)
	}
}
