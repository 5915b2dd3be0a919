package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

type protocol struct {
	toolNames []string // gjson paths of the names of the tools on offer
	results   string   // gjson path of the tool results
	reply     func(response, reply)
	refusal   func(Step) object
}

func protocolOf(path string) (protocol, bool) {
	switch {
	case strings.HasSuffix(path, "/messages"):
		return protocol{[]string{"tools.#.name"}, `messages.#.content.#(type=="tool_result")#|@flatten`, anthropicReply, anthropicRefusal}, true
	case strings.HasSuffix(path, "/responses"):
		names := []string{"tools.#.name", "tools.#.tools.#.name", "input.#.tools.#.name", "input.#.tools.#.tools.#.name"}
		return protocol{names, `input.#(type%"*_call_output")#`, responsesReply, openAIRefusal}, true
	case strings.HasSuffix(path, "/chat/completions"):
		return protocol{[]string{"tools.#.function.name"}, `messages.#(role=="tool")#`, chatReply, openAIRefusal}, true
	case strings.HasSuffix(strings.ToLower(path), "generatecontent"):
		return protocol{[]string{"tools.#.functionDeclarations.#.name"}, "contents.#.parts.#.functionResponse|@flatten", geminiReply, geminiRefusal}, true
	}
	return protocol{}, false
}

func (p protocol) tools(body gjson.Result) (names []string) {
	for _, path := range p.toolNames {
		for _, name := range body.Get(path + `|@flatten:{"deep":true}`).Array() {
			names = append(names, name.String())
		}
	}
	return names
}

// wording is an error's message, and each vendor's name for it.
type wording struct{ message, anthropic, openAI, google string }

func wordingOf(status int) wording {
	switch status {
	case http.StatusUnauthorized:
		return wording{"The key is wrong.", "authentication_error", "invalid_api_key", "UNAUTHENTICATED"}
	case http.StatusTooManyRequests:
		return wording{"Rate limit reached.", "rate_limit_error", "rate_limit_exceeded", "RESOURCE_EXHAUSTED"}
	case http.StatusNotFound:
		return wording{"The model is not found: it does not exist.", "not_found_error", "model_not_found", "NOT_FOUND"}
	}
	return wording{"Something broke.", "api_error", "server_error", "INTERNAL"}
}

func anthropicRefusal(step Step) object {
	words := wordingOf(step.Status)
	return object{"type": "error", "error": object{"type": words.anthropic, "message": words.message}}
}

func openAIRefusal(step Step) object {
	words := wordingOf(step.Status)
	return object{"error": object{"type": words.openAI, "code": words.openAI, "message": words.message}}
}

func geminiRefusal(step Step) object {
	words, details := wordingOf(step.Status), []object{}
	if step.RetryAfter > 0 {
		details = append(details, object{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": fmt.Sprintf("%ds", step.RetryAfter)})
	}
	return object{"error": object{"code": step.Status, "status": words.google, "message": words.message, "details": details}}
}

func anthropicReply(out response, r reply) {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": r.text}, "end_turn"
	if r.tool != "" {
		block = object{"type": "tool_use", "id": "toolu_" + out.id, "name": r.tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": r.args}, "tool_use"
	}
	usage := object{"input_tokens": InputTokens - CachedTokens, "cache_read_input_tokens": CachedTokens, "output_tokens": 1}
	out.events(
		object{"type": "message_start", "message": object{
			"id": "msg_" + out.id, "type": "message", "role": "assistant", "model": out.request.Model, "content": []object{}, "usage": usage,
		}},
	)
	out.pause()
	out.events(
		object{"type": "content_block_start", "index": 0, "content_block": block},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}},
		object{"type": "message_stop"},
	)
}

func responsesReply(out response, r reply) {
	item := object{"type": "message", "id": "msg_" + out.id, "role": "assistant", "content": []object{{"type": "output_text", "text": r.text}}}
	if r.freeform {
		item = object{"type": "custom_tool_call", "call_id": "call_" + out.id, "name": r.tool, "input": r.args}
	} else if r.tool != "" {
		item = object{"type": "function_call", "call_id": "call_" + out.id, "name": r.tool, "arguments": r.args}
	}
	body := object{"id": "resp_" + out.id, "status": "completed", "usage": object{
		"input_tokens": InputTokens, "input_tokens_details": object{"cached_tokens": CachedTokens},
		"output_tokens": OutputTokens, "output_tokens_details": object{"reasoning_tokens": reasoningTokens},
		"total_tokens": InputTokens + OutputTokens,
	}}
	if !out.stream {
		body["output"] = []object{{"type": "reasoning", "id": "rs_" + out.id, "summary": []object{}, "encrypted_content": "thought " + out.id}, item}
		out.send(http.StatusOK, body)
		return
	}
	out.events(object{"type": "response.created", "response": object{"id": "resp_" + out.id}})
	out.pause()
	out.events(
		object{"type": "response.output_item.done", "output_index": 0, "item": item},
		object{"type": "response.completed", "response": body},
	)
}

func chatReply(out response, r reply) {
	message, finish := object{"role": "assistant", "content": r.text}, "stop"
	if r.tool != "" {
		call := object{"index": 0, "id": "call_" + out.id, "type": "function", "function": object{"name": r.tool, "arguments": r.args}}
		message, finish = object{"role": "assistant", "tool_calls": []object{call}}, "tool_calls"
	}
	choice := object{"index": 0, "finish_reason": finish}
	body := object{"id": "chat_" + out.id, "model": out.request.Model, "choices": []object{choice}, "usage": object{
		"prompt_tokens": InputTokens, "prompt_tokens_details": object{"cached_tokens": CachedTokens},
		"completion_tokens": OutputTokens, "completion_tokens_details": object{"reasoning_tokens": reasoningTokens},
		"total_tokens": InputTokens + OutputTokens,
	}}
	if !out.stream {
		choice["message"] = message
		out.send(http.StatusOK, body)
		return
	}
	if out.think > 0 {
		out.events(object{"id": body["id"], "choices": []object{{"index": 0, "delta": object{"role": "assistant", "reasoning_content": "Hm."}}}})
		out.pause()
	}
	choice["delta"] = message
	out.events(body)
	_, _ = io.WriteString(out.w, "data: [DONE]\n\n")
}

func geminiReply(out response, r reply) {
	part := object{"text": r.text}
	if r.tool != "" {
		part = object{"functionCall": object{"name": r.tool, "args": json.RawMessage(r.args)}}
	}
	body := object{
		"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{
			"promptTokenCount": InputTokens, "cachedContentTokenCount": CachedTokens, "thoughtsTokenCount": reasoningTokens,
			"candidatesTokenCount": OutputTokens - reasoningTokens, "totalTokenCount": InputTokens + OutputTokens,
		},
	}
	if out.stream {
		out.events(body)
	} else {
		out.send(http.StatusOK, body)
	}
}
