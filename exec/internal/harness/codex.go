package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

func codex() cli {
	return cli{
		name: "codex",
		npm:  "@openai/codex",
		// Codex has no lasting names for its models, so these use its default one.
		tiers: []config.Tier{
			{Power: 3, Effort: "low"}, {Power: 6, Effort: "medium"}, {Power: 9, Effort: "high"},
		},
		prepare:      prepareCodex,
		needs:        codexNeeds,
		loginOutside: codexLoginOutside,
		read:         readCodex,
		readStderr:   readCodexLog,
		model:        codexModel,
		subscribed:   codexSubscribed,
	}
}

func prepareCodex(c call) (invocation, error) {
	sandbox := "workspace-write"
	switch {
	case c.Sandboxed: // in which its own cannot always start, as for root; a reviewer's tree is mounted read-only
		sandbox = "danger-full-access"
	case c.ReadOnly:
		sandbox = "read-only"
	}
	// Codex deprecates -c, so that is used only for settings that have no flag. A login shell may reset PATH, and so
	// lose git-ddx and the tools that the checks use.
	args := append([]string{
		"exec", "--json", "--ephemeral", "--disable=unbounded_connection_retries", "-c", "approval_policy=never", "-c", "allow_login_shell=false",
	}, flag("--model", c.tier.Model)...)
	choosesSandbox := regexp.MustCompile(`^(-s|--(sandbox|full-auto|yolo|approve-for-me|dangerously-bypass-approvals))|\bsandbox_mode\s*=`)
	if !c.ReadOnly && !slices.ContainsFunc(c.tier.Args, choosesSandbox.MatchString) {
		args = append(args, "--sandbox="+sandbox)
	}
	if c.tier.Effort != "" {
		args = append(args, "-c", "model_reasoning_effort="+strconv.Quote(c.tier.Effort))
	}
	args = append(args, c.tierArgs("--sandbox", "-s", "--full-auto", "--yolo", "--approve-for-me", "--add-dir", "--trust",
		"--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust")...)
	if c.ReadOnly {
		// A rule can let a command out of the sandbox, and so can the settings of a trusted project.
		args = append(args, "--sandbox="+sandbox, "--ignore-rules", "-c", "projects={"+strconv.Quote(c.seenDir())+`={trust_level="untrusted"}}`)
	}
	if c.Schema != "" {
		file := filepath.Join(c.scratch, "schema.json")
		schema, err := requireEveryKey(c.Schema)
		if err := cmp.Or(err, os.WriteFile(file, schema, 0o600)); err != nil {
			return invocation{}, err
		}
		args = append(args, "--output-schema="+file)
	}
	// Only its log says how long it waits to retry. Without that, a model that thinks looks like a wait.
	env := []string{"RUST_LOG=" + cmp.Or(getenv(c.tier, "RUST_LOG"), "error") + ",codex_core::responses_retry=warn"}
	for _, image := range c.Images {
		args = append(args, "--image="+image)
	}
	return invocation{args: append(args, "-"), env: env, prompt: c.Prompt}, nil
}

// codexModel is needed because its stream names no model.
func codexModel(tier config.Tier) string {
	_, settings := codexSettings(tier)
	named := captured(`(?m)^(?:model\s*=\s*["']?|(?:--model|-m)[=\n])([^\s"']+)`, settings)
	if tier.Model != "" || len(named) == 0 {
		return tier.Model
	}
	return named[0]
}

// codexSubscribed reports a ChatGPT login, unless a key or another provider may be used in its place.
func codexSubscribed(ctx context.Context, c call) bool {
	settings, _ := os.ReadFile(filepath.Join(codexFolder(c.tier).Path(), "config.toml")) // it need not exist
	otherProvider := regexp.MustCompile(`(?m)^[^#\n]*\bmodel_provider\s*=|^(--oss|--profile|-p)\b`)
	if getenv(c.tier, "CODEX_API_KEY") != "" || otherProvider.MatchString(string(settings)+"\n"+strings.Join(c.tier.Args, "\n")) {
		return false
	}
	stdout, stderr := c.ask(ctx, "login", "status")
	return strings.Contains(stdout+stderr, "using ChatGPT")
}

type codexEvent struct {
	Type, Message string
	Error         struct{ Message string }
	Item          struct {
		Type, Text, Command, Tool, Status string
		Output                            string `json:"aggregated_output"`
		Changes                           []struct{ Path, Kind string }
	}
	Usage struct {
		Input   amount `json:"input_tokens"`
		Cached  amount `json:"cached_input_tokens"`
		Written amount `json:"cache_write_input_tokens"`
		Output  amount `json:"output_tokens"`
	}
}

func readCodex(r *report, line []byte) {
	event, _ := decode[codexEvent](line)
	switch item := event.Item; event.Type + " " + item.Type {
	case "item.started command_execution":
		r.progress(called, item.Command)
	case "item.started mcp_tool_call":
		r.progress(called, item.Tool)
	case "item.completed command_execution":
		r.progress(returned, item.Output)
		if item.Status == "declined" {
			r.deny(item.Command)
		}
	case "item.completed file_change":
		for _, change := range item.Changes {
			r.progress(called, change.Kind+" "+change.Path)
		}
	case "item.completed reasoning":
		r.progress(said, item.Text)
	case "item.completed agent_message":
		r.answer = item.Text
		r.progress(said, item.Text)
	case "error ": // not final: it occurs in runs that succeed
		if strings.HasPrefix(event.Message, "Reconnecting") {
			r.show(step{troubled, event.Message})
			if failure := codexFailure(event.Message, time.Now()); failure.Cause == RateLimit && !r.logsWaits {
				r.retrying = failure
			}
		}
	case "turn.completed ":
		r.use("", tokens{event.Usage.Input, event.Usage.Cached, event.Usage.Written, event.Usage.Output})
		r.counted = true
		r.finish(nil)
	case "turn.failed ":
		r.finish(codexFailure(event.Error.Message, time.Now()))
	}
}

func readCodexLog(r *report, line []byte) {
	match := regexp.MustCompile(`WARN codex_core::responses_retry: .* delay=(\S+) .*http_status_code=429`).FindSubmatch(line)
	if match == nil || r.finished {
		return
	}
	if wait, err := time.ParseDuration(string(match[1])); err == nil {
		r.logsWaits, r.retrying = true, &Failure{Cause: RateLimit, Message: "the provider answered with HTTP 429", ResetAt: time.Now().Add(wait)}
	}
}

// codexFailure classifies one of Codex's own error messages, which come with no code.
func codexFailure(message string, now time.Time) *Failure {
	status := 0
	if match := regexp.MustCompile(`\bstatus:? (\d{3})\b`).FindStringSubmatch(message); match != nil {
		status, _ = strconv.Atoi(match[1])
	}
	failure := fail(causeOfStatus(status, message), message)
	switch {
	case failure.Cause != Crash:
	case mentions(message, "hit your usage limit", "rate limit"):
		failure.Cause, failure.ResetAt = RateLimit, codexReset(message, now)
	case mentions(message, "Quota exceeded", "out of credits"):
		failure.Cause = Quota
	case mentions(message, "Missing environment variable", "sign in again"):
		failure.Cause = Credentials
	case mentions(message, "high demand", "at capacity", "Connection failed", "stream disconnected"):
		failure.Cause = Server
	case mentions(message, "model") && mentions(message, "does not exist", "is not supported"):
		failure.Cause = UnknownModel
	}
	return failure
}

// codexReset reads a local time such as "4:23 PM" or "Sep 8th, 2027 2:00 PM", and rounds it up.
func codexReset(message string, now time.Time) time.Time {
	match := regexp.MustCompile(`(?i)try again at (?:(\w+ \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`).FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	day := cmp.Or(match[1]+match[2], now.Format("Jan 2, 2006"))
	at, err := time.ParseInLocation("Jan 2, 2006 3:04 PM", day+" "+match[3], now.Location())
	if err != nil {
		return time.Time{}
	}
	return at.Add(time.Minute)
}

// requireEveryKey suits a schema to OpenAI's strict mode, which allows no optional key.
func requireEveryKey(schema string) ([]byte, error) {
	var whole, properties map[string]json.RawMessage
	err := json.Unmarshal([]byte(schema), &whole)
	if items := whole["items"]; items != nil {
		whole["items"], err = requireEveryKey(string(items))
	}
	if err == nil && whole["properties"] != nil {
		err = json.Unmarshal(whole["properties"], &properties)
	}
	for key, property := range properties {
		if err == nil {
			properties[key], err = requireEveryKey(string(property))
		}
	}
	if err != nil {
		return nil, err
	}
	if properties != nil { // neither can fail, having been JSON
		whole["properties"], _ = json.Marshal(properties)
		whole["required"], _ = json.Marshal(slices.Sorted(maps.Keys(properties)))
	}
	return json.Marshal(whole)
}
