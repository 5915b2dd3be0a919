package harness

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/harness/tools"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// builtinRun is one run of the built-in agent.
type builtinRun struct {
	agent  builtin
	req    Request
	box    *tools.Box
	client client
	talk   *conversation
	window window
	usage  Usage
}

func (r *builtinRun) loop(ctx context.Context) (answer string, failure *Failure) {
	limit, corrections := cmp.Or(max(r.agent.settings.MaxTurns, 0), defaultMaxTurns), 0
	for range limit {
		got, failure := r.ask(ctx)
		if failure != nil {
			return "", failure
		}
		r.show(step{said, got.text})
		if failure := r.measure(ctx, got); failure != nil {
			return "", failure
		}
		switch flaw := got.flaw(); {
		case flaw != whole:
			correction, failure := flaw.correction()
			if corrections == maxCorrections {
				return "", failure
			}
			corrections++
			r.show(step{troubled, correction})
			r.talk.add(turn{text: got.answer(), correction: correction})
		case len(got.calls) > 0:
			corrections = 0
			r.talk.add(got.turn)
			r.useTools(ctx, got.calls)
		default:
			return got.answer(), nil
		}
	}
	return "", fail(Crash, fmt.Sprintf("the agent had not finished after %d turns (harnesses.agent.max_turns)", limit))
}

// ask gets the next reply. It waits out passing faults, and makes room in the context for as long as that can help.
func (r *builtinRun) ask(ctx context.Context) (reply, *Failure) {
	if failure := r.makeRoom(); failure != nil {
		return reply{}, failure
	}
	var tried retries
	for {
		if failure := overBudget(r.usage, r.req.BudgetUSD); failure != nil {
			return reply{}, failure
		}
		r.tell("thinking")
		got, failure := r.client.next(ctx, r.talk)
		if (failure == nil && got.ending != garbled) || got.tokens != (tokens{}) || got.costUSD != nil {
			r.charge(got)
		}
		if failure == nil || ctx.Err() != nil {
			return got, failure
		}
		if failure.Cause == Overflow && r.trim() {
			continue
		}
		pause, again := tried.next(failure, len(r.talk.turns) > 0, got.unreachable)
		if !again {
			return got, failure
		}
		r.show(step{troubled, fmt.Sprintf("retrying in %v: %s", pause.Round(time.Second), failure.Message)})
		r.agent.sleep(ctx, pause)
	}
}

// makeRoom trims the conversation to the window, if that is known.
func (r *builtinRun) makeRoom() *Failure {
	for !r.window.fits(r.talk) {
		if r.window.byOllama && r.window.tokens < workableWindow {
			return r.window.tooSmall(r.agent.provider)
		}
		if r.trim() {
			continue
		}
		if r.talk.size()/looseToken > r.window.tokens {
			return r.window.tooSmall(r.agent.provider)
		}
		break // it leaves less room for the reply than one would wish, but may do
	}
	return nil
}

// measure notes how many tokens the last request held. Ollama cuts a long request short in silence,
// so it is asked for its window, which it knows once it has loaded the model.
func (r *builtinRun) measure(ctx context.Context, got reply) *Failure {
	w := &r.window
	if got.fromOllama || r.agent.provider.isOllama() {
		if len(r.talk.turns) == 0 {
			if actual := ollamaWindow(ctx, r.agent.provider, r.agent.tier); actual > 0 && (w.tokens == 0 || actual < w.tokens) {
				w.tokens, w.byOllama = actual, true
			}
		}
		// With a window that is known to be large, a low count has some other cause.
		roomy := w.byOllama && r.talk.size()/denseToken < w.tokens
		switch {
		case w.byOllama && r.talk.size()/looseToken > w.tokens:
			return w.tooSmall(r.agent.provider)
		case !roomy && w.lostInput(r.talk, int(got.tokens.input)):
			return ollamaTooSmall(fmt.Sprintf("Ollama read only %d tokens of about %d, so its context is too small",
				int(got.tokens.input), r.talk.size()/looseToken))
		}
	}
	if got.tokens.input > 0 {
		w.counted, w.countedSize = int(got.tokens.input), r.talk.size()
	}
	return nil
}

func (r *builtinRun) trim() bool {
	trimmed := r.talk.trim()
	if trimmed {
		r.show(step{troubled, "the context is full: dropped some tool output"})
	}
	return trimmed
}

func (r *builtinRun) useTools(ctx context.Context, calls []*toolCall) {
	r.box.LimitOutput(r.window.outputLimit(r.talk, len(calls)))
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
	r.usage.InputTokens += int(reply.tokens.input)
	r.usage.OutputTokens += int(reply.tokens.output)
	if reply.costUSD != nil {
		r.usage.CostUSD += *reply.costUSD
		r.usage.Billing = r.agent.billing(r.usage.CostUSD > 0)
		return
	}
	usd, guessed := r.agent.priceList().cost("", reply.tokens, r.usage.Billing)
	r.usage.CostUSD += usd
	r.usage.Unpriced = cmp.Or(r.usage.Unpriced, guessed)
	if reply.tokens == (tokens{}) && r.usage.Billing == config.Metered {
		r.usage.Unreported = true
		r.usage.Unpriced = fmt.Sprintf("provider '%s' does not report usage", r.agent.provider.name)
	}
}

func (r *builtinRun) show(s step) {
	if s.kind == returned && s.text != "" { // the log holds all that the model was shown
		_, _ = io.WriteString(r.req.Log, indented(s.text))
	} else {
		_, _ = io.WriteString(r.req.Log, s.String())
	}
	if activity := s.activity(r.req.seenDir()); activity != "" {
		r.tell(activity)
	}
}

func (r *builtinRun) tell(activity string) {
	if r.req.Progress != nil {
		r.req.Progress(activity, r.usage)
	}
}
