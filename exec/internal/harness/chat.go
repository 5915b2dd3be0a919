package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/respjson"
	"github.com/openai/openai-go/v3/shared"

	"github.com/git-ddx/git-ddx/exec/internal/harness/tools"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

const (
	chatRetries = 3
	// maxRetryWait is the longest Retry-After that is waited out. A longer one is the loop's business.
	maxRetryWait = 30 * time.Second
	maxResponse  = 32 << 20
	dropped      = "[dropped to make room; call the tool again if you still need this]"
)

// chat is one conversation with a model.
type chat struct {
	provider string
	service  openai.ChatCompletionService
	opening  openai.ChatCompletionNewParams
	size     int // of the opening messages, in bytes
	turns    []*turn
	// refusal is the server's last response, if that was an error.
	refusal *Failure
}

// turn is a reply from the model, and what it was told in return.
type turn struct {
	text string
	// reasoning goes back as it came. Some models cannot go on from a tool call without it.
	reasoning map[string]any
	calls     []*toolCall
	response  string // if there were no calls
}

type toolCall struct {
	id, name, arguments, output string
	signature                   map[string]any // goes back as it came
}

type reply struct {
	text     string
	calls    []*toolCall // the caller fills in their output
	cutShort bool
	tokens   tokens
	costUSD  *float64
}

func newChat(p provider, tier config.Tier, specs []tools.Spec, system, prompt string) *chat {
	c := &chat{provider: p.name, size: len(system) + len(prompt), opening: openai.ChatCompletionNewParams{
		Model:    tier.Model,
		Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(system), openai.UserMessage(prompt)},
	}}
	for _, spec := range specs {
		c.opening.Tools = append(c.opening.Tools, openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{
			Name: spec.Name, Description: openai.String(spec.Description), Parameters: spec.Schema(),
		}))
	}
	// Not openai.NewClient, which would send OPENAI_API_KEY and its kin to whichever server this is.
	options := []option.RequestOption{
		option.WithBaseURL(p.BaseURL), option.WithMaxRetries(chatRetries), option.WithMaxRetryDelay(maxRetryWait), option.WithMiddleware(c.inspect),
	}
	if key := p.key(tier); key != "" {
		options = append(options, option.WithAPIKey(key))
	}
	openRouter := p.name == "openrouter" || strings.Contains(p.BaseURL, "//openrouter.ai/")
	if openRouter && strings.Contains(tier.Model, "anthropic/") {
		// These cache only on request, and without it every turn pays in full for the ones before.
		options = append(options, option.WithJSONSet("cache_control.type", "ephemeral"))
	}
	if openRouter && tier.Effort != "" {
		options = append(options, option.WithJSONSet("reasoning.effort", tier.Effort))
	} else {
		c.opening.ReasoningEffort = shared.ReasoningEffort(tier.Effort)
	}
	c.service = openai.NewChatCompletionService(options...)
	return c
}

// inspect classifies an error response. OpenRouter sends some errors with status 200; they are given
// the status that they name, so that they are retried like the others.
func (c *chat) inspect(request *http.Request, send option.MiddlewareNext) (*http.Response, error) {
	c.refusal = nil
	response, err := send(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	_ = response.Body.Close()
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	type problem struct{ Error *struct{ Code int } }
	inner, _ := decode[struct {
		problem
		Choices []problem
	}](body)
	for _, p := range append(inner.Choices, inner.problem) {
		if p.Error != nil && response.StatusCode == http.StatusOK {
			response.StatusCode = p.Error.Code
			if p.Error.Code < http.StatusBadRequest {
				response.StatusCode = http.StatusBadGateway
			}
		}
	}
	if response.StatusCode >= http.StatusBadRequest {
		c.refusal = httpFailure(response.StatusCode, response.Header, body)
	}
	return response, nil
}

// next sends the conversation, and adds the reply to it.
func (c *chat) next(ctx context.Context) (reply, *Failure) {
	request := c.opening
	for _, t := range c.turns {
		request.Messages = append(request.Messages, t.messages()...)
	}
	completion, err := c.service.New(ctx, request)
	switch {
	case err != nil && c.refusal != nil:
		c.refusal.Message = fmt.Sprintf("provider '%s': %s", c.provider, c.refusal.Message)
		return reply{}, c.refusal
	case err != nil:
		return reply{}, fail(Server, fmt.Sprintf("provider '%s': %v", c.provider, err))
	case completion == nil || len(completion.Choices) == 0:
		return reply{}, fail(Server, fmt.Sprintf("provider '%s' sent a response with no reply in it", c.provider))
	}
	choice, usage := completion.Choices[0], completion.Usage
	t := &turn{text: cmp.Or(choice.Message.Content, choice.Message.Refusal), reasoning: extras(choice.Message.JSON.ExtraFields, "reasoning_details", "reasoning_content")}
	for i, call := range choice.Message.ToolCalls {
		raw, _ := decode[struct {
			Signature json.RawMessage `json:"extra_content"`
		}]([]byte(call.RawJSON()))
		made := &toolCall{id: cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", len(c.turns), i)), name: call.Function.Name, arguments: call.Function.Arguments}
		if raw.Signature != nil {
			made.signature = map[string]any{"extra_content": raw.Signature}
		}
		t.calls = append(t.calls, made)
	}
	c.turns = append(c.turns, t)
	return reply{
		text: t.text, calls: t.calls, cutShort: choice.FinishReason == "length",
		tokens:  tokens{int(usage.PromptTokens), int(usage.PromptTokensDetails.CachedTokens), int(usage.CompletionTokens)},
		costUSD: chargedUSD(usage.RawJSON()),
	}, nil
}

func extras(fields map[string]respjson.Field, names ...string) map[string]any {
	kept := map[string]any{}
	for _, name := range names {
		if raw := fields[name].Raw(); raw != "" && raw != "null" {
			kept[name] = json.RawMessage(raw)
		}
	}
	return kept
}

// chargedUSD reads the cost that OpenRouter adds to the usage. With the user's own key for the
// model's vendor, that is only a fee, and the vendor's charge comes on top.
func chargedUSD(usageJSON string) *float64 {
	var usage struct {
		Cost    *float64
		OwnKey  bool `json:"is_byok"`
		Details struct {
			Upstream float64 `json:"upstream_inference_cost"`
		} `json:"cost_details"`
	}
	if err := json.Unmarshal([]byte(usageJSON), &usage); err != nil || usage.Cost == nil || *usage.Cost < 0 {
		return nil
	}
	if usage.OwnKey {
		*usage.Cost += usage.Details.Upstream
	}
	return usage.Cost
}

// say answers the last reply, which made no calls.
func (c *chat) say(text string) { c.turns[len(c.turns)-1].response = text }

func (t *turn) messages() []openai.ChatCompletionMessageParamUnion {
	assistant := &openai.ChatCompletionAssistantMessageParam{}
	assistant.SetExtraFields(t.reasoning)
	if t.text != "" || len(t.calls) == 0 {
		assistant.Content.OfString = openai.String(cmp.Or(t.text, "(empty)"))
	}
	messages := []openai.ChatCompletionMessageParamUnion{{OfAssistant: assistant}}
	for _, call := range t.calls {
		function := &openai.ChatCompletionMessageFunctionToolCallParam{ID: call.id}
		function.Function.Name, function.Function.Arguments = cmp.Or(call.name, "unnamed"), call.arguments
		if !json.Valid([]byte(call.arguments)) || !strings.HasPrefix(strings.TrimSpace(call.arguments), "{") {
			function.Function.Arguments = "{}" // some servers refuse a history that holds broken arguments
		}
		function.SetExtraFields(call.signature)
		assistant.ToolCalls = append(assistant.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: function})
		messages = append(messages, openai.ToolMessage(call.output, call.id))
	}
	if t.response != "" {
		messages = append(messages, openai.UserMessage(t.response))
	}
	return messages
}

func (t *turn) size() int {
	size := len(t.text)
	for _, call := range t.calls {
		size += len(call.arguments) + len(call.output)
	}
	return size
}

// estimate is roughly how many tokens the next request will hold.
func (c *chat) estimate() int { return (c.size + c.history()) / 4 }

func (c *chat) history() (size int) {
	for _, t := range c.turns {
		size += t.size()
	}
	return size
}

// trim drops the bulk of the oldest turns until half of the history is gone, and reports whether it
// dropped anything. The task stays, and so does the record of which calls were made.
func (c *chat) trim() bool {
	goal, freed := c.history()/2, 0
	for _, t := range c.turns {
		if freed > goal {
			break
		}
		freed += t.size()
		if t != c.turns[len(c.turns)-1] {
			t.reasoning = nil
		}
		for _, call := range t.calls {
			if len(call.output) > len(dropped) {
				call.output = dropped
			}
			if len(call.arguments) > 500 {
				input, _ := decode[toolInput]([]byte(call.arguments))
				short, _ := json.Marshal(map[string]string{"path": input.Path})
				call.arguments = string(short)
			}
		}
		freed -= t.size()
	}
	return freed > 0
}
