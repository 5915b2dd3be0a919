package harness

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// geminiReadOnly is needed because an unattended model may leave plan mode unasked, and then write.
const geminiReadOnly = `[[rule]]
toolName = "*"
decision = "deny"
priority = 900

[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 901
`

// geminiNoLogin is the exit status of a Gemini CLI that has no way to authenticate.
const geminiNoLogin = 41

func gemini() cli {
	return cli{
		name:         "gemini",
		npm:          "@google/gemini-cli",
		tiers:        []config.Tier{{Power: 3, Model: "flash"}, {Power: 9, Model: "pro"}},
		noEffort:     "set a thinking budget under modelConfigs in ~/.gemini/settings.json",
		prepare:      prepareGemini,
		limit:        limitGemini,
		needs:        geminiNeeds,
		loginOutside: geminiLoginOutside,
		logger:       geminiLog,
		read:         readGemini,
		readStderr:   readGeminiLog,
		explain:      explainGemini,
		subscribed:   geminiSubscribed,
	}
}

func prepareGemini(c call) (invocation, error) {
	how, err := limitGemini(c)
	how.args = slices.Concat([]string{"--output-format=stream-json"}, flag("--model", c.tier.Model),
		flag("--include-directories", c.AttachmentsDir), how.args)
	how.prompt = escapeMentions(c.Prompt)
	for _, image := range c.Images {
		how.prompt += "\n@" + regexp.MustCompile(`[^\w/.-]`).ReplaceAllString(image, `\$0`)
	}
	if !c.ReadOnly && !slices.ContainsFunc(c.tier.Args,
		regexp.MustCompile(`^(--approval-mode|--yolo|-y)\b`).MatchString) {
		how.args = append(how.args, "--approval-mode=yolo")
	}
	return how, err
}

func limitGemini(c call) (invocation, error) {
	how := invocation{
		args: append([]string{"--skip-trust"},
			c.tierArgs("--approval-mode", "--yolo", "-y", "--policy", "--admin-policy", "--allowed-tools")...),
	}
	if c.Sandboxed {
		how.env = []string{"GEMINI_SANDBOX=false"} // which overrides its flag and its settings
	}
	if !c.ReadOnly {
		return how, nil
	}
	policy := filepath.Join(c.scratch, "read-only.toml")
	how.args = append(how.args, "--approval-mode=default", "--policy="+policy)
	// If the user trusts the repository, hooks and MCP servers in the tree under review would run.
	how.env = append(how.env, "GEMINI_CLI_TRUST_WORKSPACE=false")
	return how, os.WriteFile(policy, []byte(geminiReadOnly), 0o600)
}

// geminiSubscribed reports a login with a Google account. The settings are JSON with comments.
func geminiSubscribed(_ context.Context, c call) bool {
	settings, _ := os.ReadFile(filepath.Join(geminiFolder(c.tier).Path(), "settings.json")) // it need not exist
	return regexp.MustCompile(`(?m)^[^/\n]*"selectedType"\s*:\s*"oauth-personal"`).Match(settings)
}

type geminiEvent struct {
	Type, Role, Content, Status, Output, Message string

	Tool       string `json:"tool_name"`
	ToolID     string `json:"tool_id"`
	Parameters toolInput
	Error      struct{ Type, Message string }
	Stats      struct {
		geminiUsage
		Models map[string]geminiUsage
	}
}

type geminiUsage struct {
	Total  amount `json:"total_tokens"`
	Input  amount `json:"input_tokens"`
	Output amount `json:"output_tokens"` // which leaves out reasoning
	Cached amount
}

func (u geminiUsage) tokens() tokens {
	return tokens{input: u.Input, cached: u.Cached, output: max(u.Total-u.Input, u.Output)}
}

func readGemini(r *report, line []byte) {
	event, _ := decode[geminiEvent](line)
	switch event.Type {
	case "message":
		if event.Role == "assistant" {
			r.answer += event.Content
			r.progress(said, event.Content)
		}
	case "tool_use":
		if r.calls == nil {
			r.calls = map[string]string{}
		}
		r.calls[event.ToolID] = event.Parameters.describe(event.Tool)
		r.progress(called, r.calls[event.ToolID])
	case "tool_result":
		r.answer = ""
		r.progress(returned, cmp.Or(event.Output, event.Error.Message))
		if event.Error.Type == "policy_violation" {
			r.deny(r.calls[event.ToolID])
		}
	case "error":
		r.show(step{troubled, event.Message})
	case "result":
		for model, usage := range event.Stats.Models {
			r.use(model, usage.tokens())
		}
		if r.tokens == (tokens{}) {
			r.use("", event.Stats.tokens())
		}
		r.counted = true
		if event.Status == "success" {
			r.finish(nil)
		} else {
			r.finish(fail(Crash, cmp.Or(event.Error.Message, "gemini reported an error")))
		}
	}
}

func geminiLog(to io.Writer) logger {
	return &joiningLog{to: to, path: "content", kindOf: func(line []byte) string {
		if event, _ := decode[geminiEvent](line); event.Type == "message" && event.Role == "assistant" {
			return event.Role
		}
		return ""
	}}
}

// readGeminiLog finds that Google has refused a login, as it does every personal one. No event says so, and the exit
// status is that of any crash.
func readGeminiLog(r *report, line []byte) {
	if _, reason, found := strings.Cut(string(line), "IneligibleTierError: "); found && !r.worked && !r.finished {
		r.finish(fail(Credentials, "Google refuses this login, so set GEMINI_API_KEY and select it in "+
			"~/.gemini/settings.json: "+reason))
	}
}

// explainGemini recovers the HTTP status of an error, which the exit status holds modulo 256.
func explainGemini(r *report, exitStatus int, stderr string) {
	if exitStatus == geminiNoLogin && r.failure == nil {
		r.finish(fail(Credentials, cmp.Or(clip.LastLine(stderr), "gemini is not logged in")))
	}
	if r.failure == nil || r.failure.Cause != Crash {
		return
	}
	status, message := exitStatus+256, r.failure.Message
	if status < http.StatusBadRequest {
		status = 0
	}
	r.failure.Cause = causeOfStatus(status, message)
	switch {
	case mentions(message, "daily quota"):
		r.failure.Cause = Quota
	case r.failure.Cause != Crash:
	case mentions(message, "is not found", "entity was not found"): // a 404 exits with 1
		r.failure.Cause = UnknownModel
	case mentions(message, "fetch failed"):
		r.failure.Cause = Server
	}
	if match := regexp.MustCompile(`(?:retry|reset) (?:after|in) ([\d.hms]+s)`).FindStringSubmatch(message); match != nil {
		if wait, err := time.ParseDuration(match[1]); err == nil {
			r.failure.ResetAt = time.Now().Add(wait)
		}
	}
}
