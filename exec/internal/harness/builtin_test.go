package harness

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/exec/internal/harness/modeltest"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

type steps = []modeltest.Step

var onMock = config.Tier{Harness: "agent", Provider: "mock", Model: "m"}

// serve configures the provider "mock", with more settings, to follow a script.
func serve(t *testing.T, settings string, script steps) (*bench, *modeltest.Server) {
	server := modeltest.Start(t, modeltest.Script{"m": script})
	b := newBench(t, fmt.Sprintf("harnesses: {agent: {max_turns: 8}}\nproviders: {mock: {base_url: %q, %s}}", server.URL+"/v1", settings))
	t.Setenv("MOCK", "the-mock-key")
	t.Setenv("OPENAI_API_KEY", "the-openai-key")
	return b, server
}

func lastRequest(server *modeltest.Server) modeltest.Request {
	requests := server.Requests("m")
	return requests[len(requests)-1]
}

func TestBuiltinWorks(t *testing.T) {
	b, server := serve(t, "api_key_env: MOCK, prices: {default: {input: 1, output: 20}}", steps{
		{Write: "a/b.txt", Content: "hello\n"},
		{Tool: "edit", Args: `{"path": "a/b.txt", `},
		{Shell: "cat a/b.txt; env"},
		{Say: "Done."},
	})
	tier := onMock
	tier.Effort = "low"
	outcome := b.run(tier, Request{Prompt: "Greet.", BeadID: "app-1"})
	require.Nil(t, outcome.Failure)
	assert.Equal(t, "Done.", outcome.Answer)
	assert.Equal(t, Usage{InputTokens: 4000, OutputTokens: 200, CostUSD: 0.008, Billing: config.Metered}, outcome.Usage)
	assert.Contains(t, b.activities, "write a/b.txt")

	last := lastRequest(server)
	assert.Equal(t, "Bearer the-mock-key", last.Header.Get("Authorization"))
	assert.Equal(t, "low", last.Body.Get("reasoning_effort").String())
	assert.Equal(t, "{}", last.Body.Get("messages.4.tool_calls.0.function.arguments").String())
	assert.Contains(t, last.Body.Get("messages.5.content").String(), "not a JSON object")
	assert.Regexp(t, `(?s)^hello\n.*DDX_BEAD_ID=app-1`, last.Body.Get("messages.7.content").String())
	assert.NotRegexp(t, "the-(mock|openai)-key", last.Body.Raw+b.log.String())
}

func TestBuiltinNeverSendsAnotherProvidersKey(t *testing.T) {
	b, server := serve(t, "", steps{{Say: "Done."}})
	assert.Equal(t, Usage{InputTokens: 1000, OutputTokens: 50, Billing: config.Local}, b.run(onMock, Request{}).Usage)
	assert.Empty(t, lastRequest(server).Header.Values("Authorization"))
}

func TestBuiltinSaysWhenItHasNoPrice(t *testing.T) {
	b, _ := serve(t, "api_key_env: MOCK", steps{{Say: "Done."}})
	assert.Contains(t, b.run(onMock, Request{}).Usage.Unpriced, "under providers.mock")
	b, _ = serve(t, "prices: {m: {input: 1, output: 1}}", steps{{Body: `{"choices":[{"message":{"content":"Done."}}]}`}})
	assert.Contains(t, b.run(onMock, Request{}).Usage.Unpriced, "does not report usage")
}

func TestBuiltinOnOpenRouter(t *testing.T) {
	server := modeltest.Start(t, modeltest.Script{"m": {
		{Body: `{"error":{"code":502,"message":"upstream"}}`, Once: true},
		{Body: `{"choices":[{"message":{"reasoning_details":[{"data":"opaque"}],
			"tool_calls":[{"type":"function","extra_content":{"k":1},"function":{"name":"search","arguments":""}}]}}],"usage":{"prompt_tokens":9,"cost":0.5}}`},
		{Body: `{"choices":[{"message":{"content":"Done."}}],"usage":{"prompt_tokens":9,"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":2}}}`},
	}})
	b := newBench(t, fmt.Sprintf("providers: {openrouter: {base_url: %q}}", server.URL))
	t.Setenv("OPENROUTER_API_KEY", "made-up\n")
	outcome := b.run(config.Tier{Harness: "agent", Model: "anthropic/m", Effort: "high"}, Request{})
	require.Nil(t, outcome.Failure)
	assert.Equal(t, Usage{InputTokens: 18, CostUSD: 2.75, Billing: config.Metered}, outcome.Usage)
	body := lastRequest(server).Body
	assert.Equal(t, "high", body.Get("reasoning.effort").String())
	assert.Equal(t, "ephemeral", body.Get("cache_control.type").String())
	assert.Equal(t, "opaque", body.Get("messages.2.reasoning_details.0.data").String())
	assert.Equal(t, "1", body.Get("messages.2.tool_calls.0.extra_content.k").String())
	assert.NotEmpty(t, body.Get("messages.3.tool_call_id").String())
}

func TestBuiltinStops(t *testing.T) {
	b, server := serve(t, "prices: {m: {input: 1000, output: 0}}", steps{{Tool: "search"}})
	outcome := b.run(onMock, Request{BudgetUSD: 2.5})
	assert.Equal(t, Budget, outcome.Failure.Cause)
	assert.InDelta(t, 3, outcome.Usage.CostUSD, 1e-9)
	assert.Len(t, server.Requests("m"), 3)
	assert.Contains(t, b.run(onMock, Request{}).Failure.Message, "after 8 turns")

	b, server = serve(t, "", steps{{Say: " "}})
	assert.Contains(t, b.run(onMock, Request{}).Failure.Message, "empty or unfinished")
	assert.Len(t, server.Requests("m"), 1+maxCorrections)
}

func TestBuiltinTrimsAFullContext(t *testing.T) {
	overflow := modeltest.Step{Status: 400, Body: `{"error":{"code":"context_length_exceeded"}}`, Once: true}
	for settings, script := range map[string]steps{
		"":                     {{Shell: "seq 2000"}, {Shell: "seq 1000"}, overflow, {Say: "Done."}},
		"context_window: 4000": {{Shell: "seq 2000"}, {Shell: "seq 1000"}, {Shell: "seq 1000"}, {Shell: "seq 1000"}, {Say: "Done."}},
	} {
		b, server := serve(t, settings, script)
		require.Nil(t, b.run(onMock, Request{Prompt: "The task."}).Failure)
		body := lastRequest(server).Body
		assert.Equal(t, "The task.", body.Get("messages.1.content").String())
		assert.Equal(t, dropped, body.Get("messages.3.content").String())
		assert.True(t, strings.HasPrefix(body.Get("messages.@reverse.0.content").String(), "1\n2\n"))
	}
}

func TestBuiltinClassifiesFailures(t *testing.T) {
	const tooLong = 3600 // to wait out
	for i, c := range []struct {
		step modeltest.Step
		want Cause
		says string
	}{
		{modeltest.Step{Status: 401}, Credentials, "provider 'mock': HTTP 401: The key is wrong."},
		{modeltest.Step{Status: 429, RetryAfter: tooLong}, RateLimit, "Rate limit"},
		{modeltest.Step{Status: 429, RetryAfter: tooLong, Body: `{"error":{"code":"insufficient_quota","message":"Pay."}}`}, Quota, "Pay."},
		{modeltest.Step{Body: `{"error":{"code":402,"message":"Pay."}}`}, Quota, "Pay."},
		{modeltest.Step{Status: 404}, UnknownModel, "not found"},
		{modeltest.Step{Status: 400, Body: `{"error":"over the context length"}`}, Overflow, "400: over the"},
		{modeltest.Step{Status: 503, RetryAfter: tooLong, Body: "<html>down</html>"}, Server, "down"},
		{modeltest.Step{Body: "{}"}, Server, "no reply"},
		{modeltest.Step{Body: "null"}, Server, "no reply"},
	} {
		b, _ := serve(t, "", steps{c.step})
		failure := b.run(onMock, Request{}).Failure
		require.NotNil(t, failure, i)
		assert.Equal(t, c.want, failure.Cause, i)
		assert.Contains(t, failure.Message, c.says)
		assert.Equal(t, c.want != Quota && c.step.RetryAfter > 0, time.Until(failure.ResetAt) > 50*time.Minute, i)
	}
}

func TestResetTimeFromOpenRoutersBody(t *testing.T) {
	at := time.Now().Add(time.Hour).Truncate(time.Millisecond)
	body := fmt.Sprintf(`{"error":{"metadata":{"headers":{"X-RateLimit-Reset":"%d"}}}}`, at.UnixMilli())
	assert.True(t, at.Equal(httpFailure(429, nil, []byte(body)).ResetAt))
}
