package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/cespare/xxhash/v2"
	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// respond asks for a reply by the Responses API. The server stores nothing: it hands out the model's
// reasoning encrypted, and gets it back with the next request.
func (c client) respond(ctx context.Context, api *openai.Client, x *exchange, talk *conversation) (reply, error) {
	request := openai.CreateResponseRequest{
		Model:          c.tier.Model,
		Instructions:   talk.system,
		Input:          responseItems(talk),
		Store:          new(false),
		Include:        []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent},
		PromptCacheKey: fmt.Sprintf("git-ddx-%x", xxhash.Sum64String(talk.task)),
	}
	for _, function := range c.tools {
		tool := openai.NewResponseFunctionTool(function)
		tool.Parameters["strict"] = false // or every optional argument would be required
		request.Tools = append(request.Tools, tool)
	}
	if c.tier.Effort != "" {
		request.Reasoning = &openai.ResponseReasoning{Effort: c.tier.Effort}
	}
	_, err := api.CreateResponse(ctx, request)
	if err != nil && mentions(string(x.text), "encrypted content is not supported") { // by a model that does not reason
		request.Include = nil
		*x = exchange{additions: x.additions}
		_, err = api.CreateResponse(ctx, request)
	}
	return responseReply(x.body), err
}

func responseItems(talk *conversation) []any {
	items := []any{openai.ResponseInputMessage{Role: openai.ChatMessageRoleUser, Content: cmp.Or(talk.task, blank)}}
	for _, t := range talk.turns {
		items = append(items, modelItems(t)...)
		for _, call := range t.calls {
			items = append(items, openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: call.id, Output: cmp.Or(call.output, blank)})
		}
		if t.correction != "" {
			items = append(items, openai.ResponseInputMessage{Role: openai.ChatMessageRoleUser, Content: t.correction})
		}
	}
	return items
}

// modelItems returns the model's side of a turn as it came or, if that was not kept, without its
// reasoning. Items then go without their IDs, since the server refuses one that lacks its reasoning.
func modelItems(t *turn) (items []any) {
	for _, item := range t.carried {
		items = append(items, json.RawMessage(item.json))
	}
	if len(items) > 0 {
		return items
	}
	if text := t.said(); text != "" {
		items = append(items, openai.ResponseInputMessage{Role: openai.ChatMessageRoleAssistant, Content: text})
	}
	for _, call := range t.calls {
		items = append(items, openai.ResponseOutputItem{Type: "function_call", CallID: call.id, Name: cmp.Or(call.name, "unnamed"), Arguments: call.validArguments()})
	}
	return items
}

func responseReply(response gjson.Result) (got reply) {
	switch openai.ResponseStatus(response.Get("status").String()) {
	case openai.ResponseStatusCompleted, "":
		if len(response.Get("output").Array()) == 0 {
			got.ending = absent
		}
	case openai.ResponseStatusIncomplete:
		got.ending = cmp.Or(endingOf(response.Get("incomplete_details.reason").String()), cutOff)
	default:
		got.ending = failed
	}
	reusable := true
	for _, item := range response.Get("output").Array() {
		got.carried = append(got.carried, field{json: item.Raw})
		switch item.Get("type").String() {
		case "message": // an answer may follow remarks on the work, so the last one counts
			got.text = textOf(item.Get("content"), "output_text")
			got.interim = item.Get("phase").String() == "commentary"
			if refusal := item.Get(`content.#(type=="refusal").refusal`); refusal.Exists() {
				got.text, got.ending = refusal.String(), filtered
			}
		case "function_call":
			call := &toolCall{id: item.Get("call_id").String(), name: item.Get("name").String(), arguments: item.Get("arguments").String()}
			got.calls = append(got.calls, call)
			reusable = reusable && call.id != "" && call.arguments == call.validArguments()
		}
	}
	if !reusable {
		got.carried = nil
	}
	return got
}
