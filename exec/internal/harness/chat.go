package harness

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// chat asks for a reply by the Chat Completions API.
func (c client) chat(ctx context.Context, api *openai.Client, x *exchange, talk *conversation) (reply, error) {
	request := openai.ChatCompletionRequest{Messages: chatMessages(x, talk)}
	// The library would refuse some models by name, although a gateway may serve them by this API.
	x.set("model", jsonString(c.tier.Model))
	for _, tool := range c.tools {
		request.Tools = append(request.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &tool})
	}
	if !c.provider.isOpenRouter() {
		request.ReasoningEffort = c.tier.Effort
	}
	if c.caching() == cacheByMessage {
		markForCache(x, request.Messages)
	}
	_, err := api.CreateChatCompletion(ctx, request)
	return chatReply(x.body.Get("choices.0")), err
}

func chatMessages(x *exchange, talk *conversation) []openai.ChatCompletionMessage {
	messages := []openai.ChatCompletionMessage{
		{Role: openai.ChatMessageRoleSystem, Content: talk.system},
		{Role: openai.ChatMessageRoleUser, Content: cmp.Or(talk.task, blank)},
	}
	for _, t := range talk.turns {
		for _, f := range t.carried {
			x.set(fmt.Sprintf("messages.%d.%s", len(messages), f.path), f.json)
		}
		assistant := openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant, Content: t.said()}
		var results []openai.ChatCompletionMessage
		for i, call := range t.calls {
			for _, f := range call.signature {
				x.set(fmt.Sprintf("messages.%d.tool_calls.%d.%s", len(messages), i, f.path), f.json)
			}
			function := openai.FunctionCall{Name: cmp.Or(call.name, "unnamed"), Arguments: call.validArguments()}
			assistant.ToolCalls = append(assistant.ToolCalls, openai.ToolCall{ID: call.id, Type: openai.ToolTypeFunction, Function: function})
			results = append(results, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleTool, ToolCallID: call.id, Content: cmp.Or(call.output, blank)})
		}
		messages = append(append(messages, assistant), results...)
		if t.correction != "" {
			messages = append(messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleUser, Content: t.correction})
		}
	}
	return messages
}

// chatReply reads the JSON itself, since servers differ from OpenAI's types in small ways, such as
// arguments that are an object and not a string.
func chatReply(choice gjson.Result) reply {
	message := choice.Get("message")
	if !message.IsObject() {
		return reply{ending: absent}
	}
	got := reply{ending: endingOf(choice.Get("finish_reason").String() + " " + choice.Get("native_finish_reason").String())}
	got.text = textOf(message.Get("content"), "text")
	got.carried = present(message, "reasoning_details", "reasoning_content", "reasoning")
	for _, call := range message.Get("tool_calls").Array() {
		got.calls = append(got.calls, &toolCall{
			id: call.Get("id").String(), name: call.Get("function.name").String(), arguments: call.Get("function.arguments").String(),
			signature: present(call, "extra_content"),
		})
	}
	switch refusal := message.Get("refusal").String(); {
	case refusal != "":
		got.text, got.ending = refusal, filtered
	case got.ending == whole && len(got.calls) == 0 && choice.Get("finish_reason").String() == string(openai.FinishReasonToolCalls):
		got.ending = garbled
	}
	return got
}

// textOf reads content that is a string, or a list of parts of which those of one type are text.
func textOf(content gjson.Result, partType string) (text string) {
	if !content.IsArray() {
		return content.String()
	}
	for _, part := range content.Array() {
		if part.Get("type").String() == partType {
			text += part.Get("text").String()
		}
	}
	return text
}
