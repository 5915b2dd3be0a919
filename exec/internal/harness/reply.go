package harness

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// reply is what came of one request to a model.
type reply struct {
	turn
	ending ending
	// interim is set if the model marked its text as a remark on the way, and not its answer.
	interim bool
	tokens  tokens
	costUSD *float64
	// fromOllama is set if the server says that it is Ollama, and unreachable if no connection could be made.
	fromOllama, unreachable bool
}

// ending is how a reply ended. Only a whole one is acted on.
type ending int

const (
	whole    ending = iota
	absent          // the response holds no reply
	failed          // the server broke it off
	cutOff          // it is empty, or ran into a limit on its length
	filtered        // a content filter stopped it, or the model refused
	garbled         // it holds a tool call that could not be read
)

// endingOf reads the reason that a server gives. Each vendor has words of its own.
func endingOf(reason string) ending {
	switch {
	case mentions(reason, "malformed", "unexpected_tool_call"):
		return garbled
	case mentions(reason, "filter", "safety", "sensitive", "refusal", "recitation", "prohibited", "blocklist", "guardrail"):
		return filtered
	case mentions(reason, "error", "abort", "cancel", "insufficient"):
		return failed
	case mentions(reason, "length", "max_tokens", "max_output_tokens", "context_window"):
		return cutOff
	}
	return whole
}

// answer is the reply's text without any reasoning.
func (r reply) answer() string { return WithoutThinking(r.text) }

// flaw returns what is wrong with a reply, also where the server saw nothing wrong.
func (r reply) flaw() ending {
	switch {
	case r.ending != whole || len(r.calls) > 0:
		return r.ending
	case writesCall(r.answer()):
		return garbled
	case strings.TrimSpace(r.answer()) == "" || r.interim:
		return cutOff
	}
	return whole
}

// correction is what the model is told of a flawed reply, and the failure if it goes on giving them.
func (e ending) correction() (string, *Failure) {
	switch e {
	case garbled:
		return "Your tool call could not be read, so nothing was done. Make it again as a real tool call with JSON arguments, not as text. " +
				"If you have finished, answer without tool-call markup.",
			fail(Crash, "the model keeps writing tool calls that its server cannot read")
	case filtered:
		return "Your reply was refused or stopped by a content filter, so nothing was done. Go on with the task if you can.",
			fail(Blocked, "the model or its content filter keeps refusing to reply")
	}
	return "Your reply was empty or cut off, so nothing was done. Call a tool, in smaller steps if need be, or give your whole final answer briefly.",
		fail(Crash, "the model keeps giving empty or unfinished replies")
}

// writesCall reports a tool call in a model's own markup, which its server failed to take out of the
// text. Markup in a code span, or in a string of a JSON answer, is only being talked about.
func writesCall(text string) bool {
	markup := regexp.MustCompile(`</?(\w+:)?(tool_calls?|function_calls?|tool_use)>|<function=|<invoke name=|\[TOOL_(CALLS|REQUEST)\]|` +
		`<[|｜](tool[_▁]call|python_tag|DSML)|\bto=functions\.`)
	fence, codeSpan := regexp.MustCompile("(?m)^\\s*```\\w*"), regexp.MustCompile("`[^`\n]*`")
	for _, piece := range fence.Split(text, -1) {
		if !gjson.Valid(piece) {
			if markup.MatchString(codeSpan.ReplaceAllString(piece, "")) {
				return true
			}
			continue
		}
		for _, value := range gjson.Parse(piece).Array() {
			if value.Get("name").Exists() && (value.Get("arguments").Exists() || value.Get("parameters").Exists()) {
				return true
			}
		}
	}
	return false
}

// unreadableCall reports an error by which Ollama, llama.cpp or Groq says that the model wrote a tool call wrongly.
func unreadableCall(body []byte) bool {
	return mentions(string(body), "error parsing tool call", "tool call parsing failed", "XML syntax error", "failed to parse tool call", "tool_use_failed")
}
