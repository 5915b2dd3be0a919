package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

// bench is a sealed repository in which to run an agent.
type bench struct {
	*testing.T
	dir        string
	cfg        *config.Config
	log        *clip.Buffer
	activities []string
	pauses     []time.Duration // that the built-in agent would have waited
	linger     time.Duration
}

func newBench(t *testing.T, settings string) *bench {
	b := &bench{T: t, dir: gittest.NewRepo(t), log: clip.NewBuffer(8 << 20)}
	b.configure(settings)
	return b
}

func (b *bench) configure(settings string) {
	file := filepath.Join(b.dir, "..", "ddx.yml")
	require.NoError(b, os.WriteFile(file, []byte(settings), 0o666))
	var err error
	b.cfg, err = config.Load(b.dir, file)
	require.NoError(b, err)
	require.Empty(b, b.cfg.Warnings)
}

// install puts a shell script on PATH.
func (b *bench) install(name, script string) {
	require.NoError(b, os.WriteFile(filepath.Join(os.Getenv("PATH"), name), []byte("#!/bin/sh\n"+script), 0o777))
}

// fake installs a stand-in for a CLI, which records how it was run, prints events and then runs last.
func (b *bench) fake(name, events, last string) {
	b.install(name, fmt.Sprintf("case $1 in auth | login) echo \"$LOGIN\"; exit; esac\necho \"$@\" >args; cat >prompt\ncat <<'END'\n%s\nEND\n%s\n", events, last))
}

func (b *bench) read(name string) string {
	data, err := os.ReadFile(filepath.Join(b.dir, name))
	require.NoError(b, err)
	return string(data)
}

func (b *bench) run(tier config.Tier, req Request) Outcome {
	agent, err := Open(b.cfg, tier)
	require.NoError(b, err)
	if a, ok := agent.(cliAgent); ok {
		a.patience = func(bool) time.Duration { return 50 * time.Millisecond }
		a.linger = cmp.Or(b.linger, a.linger)
		agent = a
	}
	if a, ok := agent.(builtin); ok {
		a.sleep = func(_ context.Context, pause time.Duration) { b.pauses = append(b.pauses, pause) }
		agent = a
	}
	req.Dir, req.Procs, req.Log = b.dir, &proc.Supervisor{}, b.log
	req.Progress = func(activity string, _ Usage) { b.activities = append(b.activities, activity) }
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute) // only so that a broken test ends
	defer cancel()
	return agent.Run(ctx, req)
}

// successes are runs that call a tool, use 1000 tokens of input (400 cached) and 50 of output, and say "Done.".
var successes = map[string]string{
	"claude": `{"subtype":"init","type":"system","apiKeySource":"none"}
{"type":"assistant","message":{"id":"a","content":[{"type":"tool_use","name":"Bash","input":{"command":"make test"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","content":[{"type":"text","text":"all pass"}]}]}}
{"type":"assistant","message":{"id":"b","content":[{"type":"text","text":"Done."}]}}
{"is_error":false,"result":"Done.","total_cost_usd":0.25,"modelUsage":{"m":{"inputTokens":500,"cacheReadInputTokens":400,"cacheCreationInputTokens":100,"outputTokens":50}},"type":"result"}`,
	"codex": `{"type":"error","message":"Reconnecting... 1/5 (stream disconnected)"}
{"type":"item.started","item":{"type":"command_execution","command":"make test"}}
{"type":"item.completed","item":{"type":"command_execution","aggregated_output":"all pass"}}
{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}
{"type":"turn.completed","usage":{"input_tokens":1000,"cached_input_tokens":400,"output_tokens":50}}`,
	"gemini": `{"type":"message","role":"assistant","content":"First I test."}
{"type":"tool_use","tool_name":"run_shell_command","parameters":{"command":"make test"}}
{"type":"tool_result","output":"all pass"}
{"type":"message","role":"assistant","content":"Do"}
{"type":"message","role":"assistant","content":"ne."}
{"type":"result","status":"success","stats":{"total_tokens":1050,"input_tokens":1000,"cached":400,"output_tokens":40}}`,
	"opencode": `{"type":"tool_use","part":{"tool":"bash","state":{"input":{"command":"make test"},"output":"all pass"}}}
{"type":"step_finish","part":{"reason":"tool-calls","cost":0.125,"tokens":{"input":300,"output":20,"reasoning":5,"cache":{"read":200}}}}
{"type":"text","part":{"text":"Done."}}
{"type":"step_finish","part":{"reason":"stop","cost":0.125,"tokens":{"input":300,"output":20,"reasoning":5,"cache":{"read":200}}}}`,
}

func TestReadsEachCLI(t *testing.T) {
	for name, events := range successes {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, "")
			b.fake(name, "a warning\n"+`{"type":"novel","message":7,"pad":"`+strings.Repeat("x", 500_000)+"\"}\n"+events, "")
			tier := config.Tier{Harness: name, Model: "m"}
			outcome := b.run(tier, Request{Prompt: "/cost"})
			require.Nil(t, outcome.Failure)
			assert.Equal(t, "Done.", outcome.Answer)
			assert.Equal(t, []int{1000, 50}, []int{outcome.Usage.InputTokens, outcome.Usage.OutputTokens})
			assert.Equal(t, config.Metered, outcome.Usage.Billing)
			if name == "claude" || name == "opencode" {
				assert.InDelta(t, 0.25, outcome.Usage.CostUSD, 1e-9)
				assert.Empty(t, outcome.Usage.Unpriced)
			} else {
				assert.Contains(t, outcome.Usage.Unpriced, "under harnesses."+name)
				assert.InDelta(t, dearest("m", nil).of(tokens{1000, 400, 0, 50}), outcome.Usage.CostUSD, 1e-9)
			}
			assert.Contains(t, b.activities[len(b.activities)-1], "make test")
			assert.True(t, strings.HasPrefix(b.read("prompt"), preamble))
			assert.Contains(t, b.log.String(), `"Done."`, "whole, so that masking can match")
			assert.Regexp(t, `(?s)a warning\n.*> [\w ]*make test\n    all pass\nDone\.\n$`, Readable(b.log.String()))

			b.configure("harnesses: {" + name + ": {prices: {m: {input: 10, cached_input: 1, output: 100}}}}")
			usage := b.run(tier, Request{}).Usage
			assert.InDelta(t, (600*10+400*1+50*100)/1e6, usage.CostUSD, 1e-9)
			assert.Empty(t, usage.Unpriced)

			b.configure("harnesses: {" + name + ": {billing: local}}")
			usage = b.run(tier, Request{}).Usage
			assert.Equal(t, config.Local, usage.Billing)
			assert.Empty(t, usage.Unpriced)
		})
	}
}

func TestClassifiesFailures(t *testing.T) {
	claude := func(class, more string) string {
		return `{"type":"assistant","error":"` + class + "\"}\n" + `{"type":"result","subtype":"success","is_error":true,"result":"no"` + more + "}"
	}
	codex := func(message string) string { return `{"type":"turn.failed","error":{"message":"` + message + `"}}` }
	gemini := func(message string) string {
		return `{"type":"result","status":"error","error":{"message":"` + message + `"}}`
	}
	opencode := func(name, data string) string {
		return `{"type":"error","error":{"name":"` + name + `","data":{"message":"no"` + data + `}}}`
	}
	const hang = "exec sleep 100"
	inAnHour := time.Now().Add(time.Hour).Unix()
	for i, c := range []struct {
		cli, events, last string
		want              Cause
		resets            bool
	}{
		{"claude", claude("authentication_failed", ""), "exit 1", Credentials, false},
		{"claude", claude("billing_error", `,"api_error_status":400`), "exit 1", Quota, false},
		{"claude", claude("invalid_request", `,"terminal_reason":"prompt_too_long"`), "exit 1", Overflow, false},
		{"claude", claude("model_not_found", ""), "exit 1", UnknownModel, false},
		{"claude", claude("server_error", ""), "exit 0", Server, false},
		{"claude", fmt.Sprintf(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%d}}`, inAnHour) + "\n" + claude("rate_limit", ""), "exit 1", RateLimit, true},
		{"claude", `{"type":"result","subtype":"error_max_budget_usd","is_error":true,"errors":["spent"]}`, "exit 1", Budget, false},
		{"claude", `{"type":"system","subtype":"api_retry","attempt":2,"error":"authentication_failed"}`, hang, Credentials, false},
		{"claude", `{"type":"system","subtype":"api_retry","attempt":1,"error":"rate_limit","retry_delay_ms":3600000}`, hang, RateLimit, true},
		{"claude", `{"type":"assistant","message":{"content":[{"type":"text","text":"429 rate_limit"}]}}`, "exit 0", Crash, false},
		{"codex", codex("unexpected status 401 Unauthorized"), "exit 1", Credentials, false},
		{"codex", codex("Quota exceeded."), "exit 1", Quota, false},
		{"codex", codex("You’ve hit your usage limit."), "exit 1", RateLimit, false},
		{"codex", codex("Codex ran out of room in the model's context window"), "exit 1", Overflow, false},
		{"codex", codex("The model `m` does not exist"), "exit 1", UnknownModel, false},
		{"codex", codex("Connection failed: error sending request"), "exit 1", Server, false},
		{"codex", `{"type":"error","message":"Reconnecting... 1/5 (last status: 429)"}`, hang, RateLimit, false},
		{"codex", "", `echo 'WARN codex_core::responses_retry: retrying delay=3599.9s error_kind="retry_limit" http_status_code=429' >&2; ` + hang, RateLimit, true},
		{"codex", "", "exit 127", Missing, false},
		{"gemini", gemini("no"), "exit 145", Credentials, false},
		{"gemini", gemini("API key not valid."), "exit 144", Credentials, false},
		{"gemini", "", "exit 41", Credentials, false},
		{"gemini", "", "printf 'Error authenticating: IneligibleTierError: no longer supported\\n  at setup\\n}\\n' >&2; exit 1", Credentials, false},
		{"gemini", gemini("Suggested retry after 3600s."), "exit 173", RateLimit, true},
		{"gemini", gemini("You have exhausted your daily quota"), "exit 173", Quota, false},
		{"gemini", gemini("count exceeds the maximum number of tokens"), "exit 144", Overflow, false},
		{"gemini", gemini("models/m is not found"), "exit 1", UnknownModel, false},
		{"gemini", gemini("no"), "exit 244", Server, false},
		{"opencode", opencode("APIError", `,"statusCode":401`), "exit 1", Credentials, false},
		{"opencode", opencode("APIError", `,"statusCode":429,"responseHeaders":{"retry-after":"3600"}`), "exit 1", RateLimit, true},
		{"opencode", opencode("APIError", `,"statusCode":429,"responseBody":"insufficient_quota"`), "exit 1", Quota, false},
		{"opencode", opencode("ContextOverflowError", ""), "exit 1", Overflow, false},
		{"opencode", "", `echo 'timestamp=1 message="stream error" error.error="AI_APICallError: Rate limit"' >&2; ` + hang, RateLimit, false},
	} {
		t.Run(fmt.Sprint(i, c.cli, "-", c.want), func(t *testing.T) {
			b := newBench(t, "")
			b.fake(c.cli, c.events, c.last)
			failure := b.run(config.Tier{Harness: c.cli}, Request{}).Failure
			require.NotNil(t, failure)
			assert.Equal(t, c.want, failure.Cause, failure.Message)
			assert.NotEmpty(t, failure.Message)
			assert.Equal(t, c.resets, time.Until(failure.ResetAt) > 50*time.Minute)
		})
	}
}

func TestCodexResetTimes(t *testing.T) {
	now := time.Date(2030, 3, 4, 9, 0, 0, 0, time.FixedZone("", 3600))
	assert.Equal(t, now.Add(7*time.Hour+24*time.Minute), codexReset("or try again at 4:23 PM.", now))
	assert.Equal(t, now.Add(48*time.Hour+time.Minute), codexReset("Try again at Mar 6th, 2030 9:00 AM.", now))
	assert.Zero(t, codexReset("try again later", now))
}

func TestBudget(t *testing.T) {
	b := newBench(t, "")
	b.fake("opencode", `{"type":"step_finish","part":{"reason":"tool-calls","cost":2}}`, "exec sleep 100")
	outcome := b.run(config.Tier{Harness: "opencode"}, Request{BudgetUSD: 1})
	assert.Equal(t, Budget, outcome.Failure.Cause)
	assert.InDelta(t, 2, outcome.Usage.CostUSD, 0)

	b.fake("opencode", successes["opencode"], "")
	assert.Nil(t, b.run(config.Tier{Harness: "opencode"}, Request{BudgetUSD: 0.2}).Failure, "a finished run is kept")

	b.fake("claude", successes["claude"], "")
	b.run(config.Tier{Harness: "claude"}, Request{BudgetUSD: 1.5})
	assert.Contains(t, b.read("args"), "--max-budget-usd=1.5")

	b.fake("codex", `{"type":"item.started","item":{"type":"command_execution"}}`, "exit 1")
	assert.Contains(t, b.run(config.Tier{Harness: "codex"}, Request{}).Usage.Unpriced, "without reporting")
}

func TestTellsSubscriptionsFromKeys(t *testing.T) {
	const claudeLogin = `{"authMethod":"oauth_token","apiProvider":"firstParty"}`
	b := newBench(t, "")
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, ".gemini"), 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(home, ".gemini/settings.json"), []byte(`{"security":{"auth":{"selectedType": "oauth-personal"}}}`), 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(home, "config.toml"), []byte(`model_provider = "other"`), 0o666))
	for _, c := range []struct {
		cli  string
		env  map[string]string
		want config.Billing
	}{
		{"claude", map[string]string{"LOGIN": claudeLogin}, config.Subscription},
		{"claude", map[string]string{"LOGIN": claudeLogin, "ANTHROPIC_AUTH_TOKEN": "gateway"}, config.Metered},
		{"claude", map[string]string{"LOGIN": `{"authMethod":"oauth_token","apiProvider":"bedrock"}`}, config.Metered},
		{"codex", map[string]string{"LOGIN": "Logged in using ChatGPT"}, config.Subscription},
		{"codex", map[string]string{"LOGIN": "Logged in using ChatGPT", "CODEX_HOME": home}, config.Metered},
		{"codex", map[string]string{"LOGIN": "API key configured"}, config.Metered},
		{"gemini", map[string]string{"HOME": home}, config.Subscription},
	} {
		b.fake(c.cli, successes[c.cli], "")
		assert.Equal(t, c.want, b.run(config.Tier{Harness: c.cli, Env: c.env}, Request{BudgetUSD: 5}).Usage.Billing, c)
		assert.Equal(t, c.cli == "claude" && c.want == config.Metered, strings.Contains(b.read("args"), "budget"), c)
	}
}

func TestATiersArgumentsCannotLetAReviewerWrite(t *testing.T) {
	b := newBench(t, "")
	b.fake("codex", successes["codex"], "")
	tier := config.Tier{Harness: "codex", Effort: "high", Args: config.List{"--sandbox", "danger-full-access", "--profile", "mine"}}
	b.run(tier, Request{})
	assert.Contains(t, b.read("args"), `model_reasoning_effort="high" --sandbox danger-full-access --profile mine`)
	assert.NotContains(t, b.read("args"), "workspace-write", "which Codex would refuse beside the tier's choice")
	b.run(tier, Request{ReadOnly: true})
	assert.Contains(t, b.read("args"), `model_reasoning_effort="high" --profile mine --sandbox=read-only`)
}

func TestOurSandboxReplacesACLIsOwnLimits(t *testing.T) {
	for name, c := range map[string]struct{ full, readOnly string }{
		"claude":   {`(?s)=bypassPermissions .*"enabled":false.*IS_SANDBOX=1`, "--tools=Read,Grep,Glob"},
		"codex":    {`--sandbox=danger-full-access -\s`, "--sandbox=danger-full-access --ignore-rules"}, // the mount keeps its reviewer from writing
		"gemini":   {"(?s)=yolo.*GEMINI_SANDBOX=false", "read-only.toml"},
		"opencode": {"--auto", `"*":"deny"`},
	} {
		b := newBench(t, "")
		b.fake(name, successes[name], "env >>args")
		started := func(req Request) string {
			require.Nil(t, b.run(config.Tier{Harness: name}, req).Failure)
			return b.read("args")
		}
		assert.Regexp(t, c.full, started(Request{Sandboxed: true}))
		review := started(Request{Sandboxed: true, ReadOnly: true})
		assert.Contains(t, review, c.readOnly)
		assert.NotRegexp(t, c.full, review)
		assert.NotRegexp(t, "bypassPermissions|danger-full-access|_SANDBOX=", started(Request{}))
	}
}

func TestPlainLogsStayAsTheyAre(t *testing.T) {
	const log = "text\n{\"type\":\"result\"}\nno newline"
	assert.Equal(t, log, Readable(log))
}
