package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

func claude() cli {
	return cli{
		name: "claude",
		npm:  "@anthropic-ai/claude-code",
		tiers: []config.Tier{
			{Power: 3, Model: "haiku"},
			{Power: 6, Model: "sonnet"},
			{Power: 9, Model: "opus", Effort: "high"},
		},
		stop:       syscall.SIGINT, // after which, unlike SIGTERM, it still reports what the run cost
		prepare:    prepareClaude,
		needs:      claudeNeeds,
		read:       readClaude,
		subscribed: claudeSubscribed,
		ownLimit:   true,
	}
}

func prepareClaude(c call) (invocation, error) {
	// With a task in the background it would wait ten minutes after its result.
	env := []string{"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1"}
	if c.Sandboxed {
		env = append(env, "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1") // which would pass from one attempt to another
		if folder := claudeFolder(c.tier); folder.Variable != "HOME" {
			env = append(env, folder.Variable+"="+folder.Base)
		}
	}
	mode := []string{"--permission-mode=acceptEdits", "--allowedTools=Bash"}
	switch {
	case c.ReadOnly:
		// Without --setting-sources, hooks in the tree under review would run.
		mode = []string{"--permission-mode=dontAsk", "--tools=Read,Grep,Glob", "--strict-mcp-config", "--setting-sources=user"}
	case c.Sandboxed:
		mode = []string{"--permission-mode=bypassPermissions", `--settings={"sandbox":{"enabled":false}}`}
		env = append(env, "IS_SANDBOX=1") // without which root is refused that mode
	}
	args := slices.Concat(
		[]string{"-p", "--output-format=stream-json", "--verbose", "--no-session-persistence"},
		flag("--model", c.tier.Model), flag("--effort", c.tier.Effort), flag("--json-schema", c.Schema),
		flag("--add-dir", c.AttachmentsDir), mode,
	)
	if c.BudgetUSD > 0 {
		args = append(args, "--max-budget-usd="+strconv.FormatFloat(c.BudgetUSD, 'f', -1, 64))
	}
	args = append(args, c.tierArgs("--permission-mode", "--dangerously-skip-permissions", "--tools", "--allowedTools", "--allowed-tools",
		"--mcp-config", "--setting-sources", "--plugin-dir")...)
	return invocation{args: args, env: env, prompt: escapeMentions(c.Prompt)}, nil
}

// claudeSubscribed has to ask, since the stream gives a cost in dollars under a subscription too.
func claudeSubscribed(ctx context.Context, c call) bool {
	if getenv(c.tier, "ANTHROPIC_API_KEY") != "" || getenv(c.tier, "ANTHROPIC_AUTH_TOKEN") != "" {
		return false
	}
	stdout, _ := c.ask(ctx, "auth", "status")
	status, _ := decode[struct{ AuthMethod, APIProvider, APIKeySource string }]([]byte(stdout))
	return (status.AuthMethod == "oauth_token" || status.AuthMethod == "claude.ai") && status.APIProvider == "firstParty" && status.APIKeySource == ""
}

type claudeEvent struct {
	Type, Subtype string
	APIKeySource  string
	Message       struct {
		ID, Model string
		Content   []claudeBlock
		Usage     struct {
			Input      amount `json:"input_tokens"`
			CacheRead  amount `json:"cache_read_input_tokens"`
			CacheWrite amount `json:"cache_creation_input_tokens"`
		}
	}
	Error        string
	ErrorStatus  int `json:"error_status"`
	Attempt      int
	RetryDelayMS float64 `json:"retry_delay_ms"`
	Limit        struct {
		Status         string
		ResetsAt       int64
		IsUsingOverage bool
	} `json:"rate_limit_info"`

	Result         string
	Structured     json.RawMessage `json:"structured_output"`
	IsError        bool            `json:"is_error"`
	Errors         []string
	APIErrorStatus int    `json:"api_error_status"`
	TerminalReason string `json:"terminal_reason"`
	CostUSD        amount `json:"total_cost_usd"`
	Denials        []struct {
		Tool  string    `json:"tool_name"`
		Input toolInput `json:"tool_input"`
	} `json:"permission_denials"`
	ModelUsage map[string]struct{ InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens amount }
}

type claudeBlock struct {
	Type, Text, Name string
	Input            toolInput
	Content          json.RawMessage // of a tool's result: a string, or more blocks
}

func readClaude(r *report, line []byte) {
	event, _ := decode[claudeEvent](line)
	switch {
	case event.Subtype == "init":
		r.paid = event.APIKeySource != "none" && event.APIKeySource != ""
	case event.Subtype == "api_retry":
		failure := fail(claudeCause(event.Error), fmt.Sprintf("the provider answered with HTTP %d (%s)", event.ErrorStatus, event.Error))
		r.show(step{troubled, "retrying after " + event.Error})
		// One retry may be all that an expired login needs. It gives up on a server by itself.
		if failure.Cause == RateLimit {
			failure.ResetAt = time.Now().Add(time.Duration(event.RetryDelayMS) * time.Millisecond)
			r.retrying = failure
		} else if failure.Cause == Credentials && event.Attempt > 1 {
			r.retrying = failure
		}
	case event.Subtype == "thinking_tokens":
		r.worked, r.retrying = true, nil
	case event.Type == "rate_limit_event":
		r.overage = r.overage || event.Limit.IsUsingOverage
		if event.Limit.Status == "rejected" && event.Limit.ResetsAt > 0 {
			r.failure = &Failure{Cause: RateLimit, ResetAt: time.Unix(event.Limit.ResetsAt, 0)}
		}
	case event.Type == "assistant" && event.Error != "":
		if cause := claudeCause(event.Error); r.failure == nil || r.failure.Cause != cause {
			r.failure = &Failure{Cause: cause}
		}
	case event.Type == "assistant" || event.Type == "user":
		readClaudeMessage(r, event)
	case event.Type == "result":
		readClaudeResult(r, event)
	}
}

func readClaudeMessage(r *report, event claudeEvent) {
	// Only the input is known this early. It is all there will be if the run is killed.
	if usage := event.Message.Usage; event.Type == "assistant" && event.Message.ID != r.lastMessage {
		r.lastMessage = event.Message.ID
		r.use(event.Message.Model,
			tokens{usage.Input + usage.CacheRead + usage.CacheWrite, usage.CacheRead, usage.CacheWrite, 0})
	}
	for _, block := range event.Message.Content {
		switch block.Type {
		case "tool_use":
			r.progress(called, block.Input.describe(block.Name))
		case "tool_result":
			text, _ := decode[string](block.Content)
			parts, _ := decode[[]claudeBlock](block.Content)
			for _, part := range parts {
				text += part.Text
			}
			r.progress(returned, text)
		default:
			r.progress(said, block.Text)
		}
	}
}

func readClaudeResult(r *report, event claudeEvent) {
	r.costUSD, r.counted = float64(event.CostUSD), true
	if len(event.ModelUsage) > 0 { // unlike "usage", this includes subagents
		r.tokens, r.byModel = tokens{}, nil
	}
	for model, usage := range event.ModelUsage {
		read, written := usage.CacheReadInputTokens, usage.CacheCreationInputTokens
		r.use(model, tokens{usage.InputTokens + read + written, read, written, usage.OutputTokens})
	}
	for _, denial := range event.Denials {
		r.deny(denial.Input.describe(denial.Tool))
	}
	if !event.IsError { // and not the subtype, which is "success" after an API error too
		r.answer = event.Result
		if len(event.Structured) > 0 && string(event.Structured) != "null" {
			r.answer = string(event.Structured)
			r.show(step{said, r.answer})
		}
		r.finish(nil)
		return
	}
	failure := fail(causeOfStatus(event.APIErrorStatus, ""), cmp.Or(event.Result, strings.Join(event.Errors, "; "), event.Subtype))
	switch {
	case event.Subtype == "error_max_budget_usd":
		failure.Cause = Budget
	case event.TerminalReason == "prompt_too_long":
		failure.Cause = Overflow
	case r.failure != nil && r.failure.Cause != Crash:
		failure.Cause, failure.ResetAt = r.failure.Cause, r.failure.ResetAt
	case event.TerminalReason == "api_error" && event.APIErrorStatus == 0: // no response at all
		failure.Cause = Server
	}
	r.finish(failure)
}

func claudeCause(class string) Cause {
	return cmp.Or(map[string]Cause{
		"authentication_failed": Credentials,
		"rate_limit":            RateLimit,
		"billing_error":         Quota,
		"server_error":          Server,
		"overloaded":            Server,
		"model_not_found":       UnknownModel,
	}[class], Crash)
}
