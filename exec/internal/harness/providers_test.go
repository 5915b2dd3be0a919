package harness

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/exec/internal/harness/modeltest"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

func chatBody(text, finish string) string {
	return fmt.Sprintf(`{"choices":[{"finish_reason":%q,"message":{"content":%q}}]}`, finish, text)
}

func TestWhichAPI(t *testing.T) {
	for settings, want := range map[[2]string]config.API{
		{"https://api.openai.com/v1", ""}:           config.APIResponses,
		{"https://eu.api.openai.com/v1", ""}:        config.APIResponses,
		{"https://api.openai.com/v1", "chat"}:       config.APIChat,
		{"https://gateway.example/v1", ""}:          config.APIChat,
		{"https://gateway.example/v1", "responses"}: config.APIResponses,
	} {
		assert.Equal(t, want, provider{Provider: config.Provider{BaseURL: settings[0], API: config.API(settings[1])}}.api(), settings)
	}
}

func TestResponsesCarryReasoning(t *testing.T) {
	b, server := serve(t, "api: responses, prices: {m: {input: 1, output: 20}}", steps{{Write: "a.txt", Content: "a"}, {Shell: "cat a.txt"}, {Say: "Done."}})
	tier := onMock
	tier.Effort = "high"
	outcome := b.run(tier, Request{Prompt: "The task."})
	require.Nil(t, outcome.Failure)
	assert.Equal(t, "Done.", outcome.Answer)
	assert.Equal(t, Usage{InputTokens: 3000, OutputTokens: 150, CostUSD: 0.006, Billing: config.Metered}, outcome.Usage)
	body := lastRequest(server).Body
	assert.JSONEq(t, `[false,["reasoning.encrypted_content"],"high"]`, body.Get("[store,include,reasoning.effort]").Raw)
	assert.JSONEq(t, `["thought 1","thought 2"]`, body.Get("input.#.encrypted_content").Raw)
	assert.Equal(t, "a(exit status 0)", body.Get("input.@reverse.0.output").String())
}

func TestNeverFinishesOnABrokenReply(t *testing.T) {
	for name, c := range map[string]struct {
		step modeltest.Step
		want Cause
	}{
		"error":          {modeltest.Step{Body: chatBody("Half", "error")}, Server},
		"content filter": {modeltest.Step{Body: chatBody("Half", "content_filter")}, Blocked},
		"length":         {modeltest.Step{Body: chatBody("Half", "length")}, Crash},
		"call as text":   {modeltest.Step{Say: `<tool_call>{"name":"write"}</tool_call>`}, Crash},
		"minimax":        {modeltest.Step{Say: "Next:\n<minimax:tool_call>\n<invoke name=\"write\">"}, Crash},
		"call as JSON":   {modeltest.Step{Say: `{"name":"write","arguments":{}}`}, Crash},
		"only reasoning": {modeltest.Step{Say: "<think>Hm.</think>"}, Crash},
		"no choices":     {modeltest.Step{Body: `{"choices":[]}`}, Server},
		"blank body":     {modeltest.Step{Body: "\n  \n"}, Server},
		"in flight":      {modeltest.Step{Status: 402, Body: `{"error":{"code":402,"message":"Wait.","metadata":{"reason":"in_flight_budget_exhausted"}}}`}, RateLimit},
		"Ollama's 500":   {modeltest.Step{Status: 500, Body: `{"error":{"message":"error parsing tool call: raw='x'"}}`}, Crash},
	} {
		t.Run(name, func(t *testing.T) {
			b, server := serve(t, "", steps{c.step})
			outcome := b.run(onMock, Request{})
			require.NotNil(t, outcome.Failure)
			assert.Equal(t, c.want, outcome.Failure.Cause)
			assert.Empty(t, outcome.Answer)

			c.step.Once = true
			server.Follow("m", steps{c.step, {Say: "It mentions `<tool_call>`."}})
			outcome = b.run(onMock, Request{})
			require.Nil(t, outcome.Failure)
			assert.Equal(t, "It mentions `<tool_call>`.", outcome.Answer)
		})
	}
}

func TestRetriesSpreadOut(t *testing.T) {
	waited := func(script steps) (sum time.Duration) {
		b, _ := serve(t, "", script)
		require.Equal(t, Server, b.run(onMock, Request{}).Failure.Cause)
		for _, pause := range b.pauses {
			sum += pause
		}
		return sum
	}
	assert.InDelta(t, 40, waited(steps{{Status: 503}}).Seconds(), 20)
	assert.InDelta(t, 135, waited(steps{{Tool: "search"}, {Status: 503}}).Seconds(), 45)
}

func TestNamesTheRealCause(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   Cause
		says   string
	}{
		{403, `{"error":{"code":403,"message":"Key limit exceeded (total limit)."}}`, Quota, "Key limit"},
		{403, `{"error":{"code":403,"message":"Request blocked: a guardrail matched"}}`, Blocked, "guardrail"},
		{403, `{"error":{"code":403,"message":"Forbidden"}}`, Credentials, "Forbidden"},
		{400, `{"error":{"message":"Provider returned error","metadata":{"provider_name":"Acme","raw":"{\"error\":{\"message\":\"prompt is too long\"}}"}}}`, Overflow, "Acme: prompt is too long"},
		{400, `{"error":{"message":"gemma does not support tools"}}`, Unsuitable, "support tools"},
		{404, `{"error":{"message":"No endpoints found that support tool use."}}`, Unsuitable, "tool use"},
		{400, `{"error":{"message":"Function tools are not supported in /v1/chat/completions. Please use /v1/responses instead."}}`, Unsuitable, "api: responses"},
	} {
		b, _ := serve(t, "", steps{{Status: c.status, Body: c.body}})
		failure := b.run(onMock, Request{}).Failure
		assert.Equal(t, c.want, failure.Cause, c.body)
		assert.Contains(t, failure.Message+failure.Hint, c.says)
	}
}

func TestOutputIsSizedToTheWindow(t *testing.T) {
	b, server := serve(t, "context_window: 8192", steps{{Shell: "seq 6000 >big.txt"}, {Tool: "read", Args: `{"path":"big.txt"}`}, {Say: "Done."}})
	require.Nil(t, b.run(onMock, Request{}).Failure)
	shown := lastRequest(server).Body.Get("messages.@reverse.0.content").String()
	assert.Contains(t, shown, "\n100\t100\n")
	assert.Less(t, len(shown), 8192*denseToken/2)
}

func TestOllama(t *testing.T) {
	run := func(window int, prompt string) (*Failure, *modeltest.Server) {
		model := modeltest.Start(t, modeltest.Script{"m": {
			{Body: `{"choices":[{"message":{"reasoning":"Hm.","tool_calls":[{"id":"a","function":{"name":"search","arguments":"{}"}}]}}],"usage":{"prompt_tokens":2048}}`},
			{Body: chatBody("Done.", "stop")},
		}})
		address, err := url.Parse(model.URL)
		require.NoError(t, err)
		routes := http.NewServeMux()
		routes.Handle("/v1/", httputil.NewSingleHostReverseProxy(address))
		routes.HandleFunc("/api/ps", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, fmt.Sprintf(`{"models":[{"name":"m:latest","context_length":%d}]}`, window))
		})
		ollama := httptest.NewServer(routes)
		defer ollama.Close()
		b := newBench(t, fmt.Sprintf("providers: {ollama: {base_url: %s/v1}}", ollama.URL))
		return b.run(config.Tier{Harness: "agent", Provider: "ollama", Model: "m"}, Request{Prompt: prompt}).Failure, model
	}
	long := strings.Repeat("word ", 5000)
	for _, window := range []int{4096, 0} { // an older Ollama does not say
		failure, _ := run(window, long)
		require.NotNil(t, failure)
		assert.Equal(t, Unsuitable, failure.Cause)
		assert.Contains(t, failure.Message, "OLLAMA_CONTEXT_LENGTH")
	}
	failure, model := run(32768, long)
	require.Nil(t, failure)
	assert.Equal(t, "Hm.", lastRequest(model).Body.Get("messages.2.reasoning").String())
}

func TestAsksForCachingOnlyWhereItMust(t *testing.T) {
	for model, marks := range map[string]int{"anthropic/m": 1, "qwen/m": 2, "openai/m": 0} {
		server := modeltest.Start(t, modeltest.Script{"m": {{Tool: "search"}, {Say: "Done."}}})
		b := newBench(t, fmt.Sprintf("providers: {openrouter: {base_url: %q}}", server.URL))
		t.Setenv("OPENROUTER_API_KEY", "made-up")
		require.Nil(t, b.run(config.Tier{Harness: "agent", Model: model}, Request{}).Failure)
		assert.Equal(t, marks, strings.Count(lastRequest(server).Body.Raw, "cache_control"), model)
	}
}
