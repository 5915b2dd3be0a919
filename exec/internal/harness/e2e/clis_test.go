//go:build agents

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/exec/internal/harness/modeltest"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

func init() {
	agents = append(agents,
		agent{name: "claude", cheap: "sonnet", strong: "opus", timeout: "25s", connect: connectClaude},
		agent{name: "codex", cheap: "gpt-6.2-sol", strong: "gpt-6.3-astra", timeout: "25s", connect: connectCodex},
		agent{name: "gemini", cheap: "flash", strong: "pro", timeout: "40s", connect: connectGemini},
		agent{name: "opencode", cheap: "mock/cheap", strong: "mock/strong", timeout: "40s", connect: connectOpenCode},
		agent{
			name: "gemini-acp", cheap: "flash", strong: "pro", timeout: "40s",
			connect: overACP(connectGemini, "gemini", "--acp"),
		},
		agent{
			name: "opencode-acp", cheap: "mock/cheap", strong: "mock/strong", timeout: "40s",
			connect: overACP(connectOpenCode, "opencode", "acp"),
		},
	)
}

func overACP(connect func(*project) string, program, argument string) func(*project) string {
	return func(p *project) string {
		connect(p)
		return fmt.Sprintf("harnesses: {%s-acp: {acp: %[1]s %s}}\n", program, argument)
	}
}

func TestCodexKnowsEverySettingThatItIsGiven(t *testing.T) {
	t.Parallel()
	p := newProject(t, agent{name: "codex", cheap: "gpt-6.2-sol", strong: "gpt-6.3-astra", connect: connectCodex},
		steps{greet, done}, steps{approve})
	p.write(".ddx/config.yaml", strings.ReplaceAll(p.read(".ddx/config.yaml"), "harness: codex,",
		"harness: codex, args: [--strict-config],"))
	p.commit()
	assert.Equal(t, 1, p.work(0).Successes)
	assert.NotContains(t, strings.ToLower(p.evidence()), "deprecated")
}

// install puts a pinned CLI on the project's PATH, provided that it could reach nothing but loopback.
func (p *project) install(name string, env ...string) {
	interfaces, err := net.Interfaces()
	require.NoError(p, err)
	for _, i := range interfaces {
		require.False(p, i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0, "these tests must have no network: run scripts/test-agents.sh")
	}
	pinned := os.Getenv("DDX_TEST_AGENTS")
	require.NotEmpty(p, pinned, "run scripts/test-agents.sh")
	p.link(name, filepath.Join(pinned, name))
	p.link("node", gittest.Find("node"))
	p.env = append(append(p.env, env...), "SHELL=/bin/bash", "DO_NOT_TRACK=1", "METADATA_SERVER_DETECTION=none", "AWS_EC2_METADATA_DISABLED=true")
}

func connectClaude(p *project) string {
	p.install("claude", "ANTHROPIC_BASE_URL="+p.server.URL, "ANTHROPIC_API_KEY="+key,
		"DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	return "harnesses: {claude: {" + prices + "}}\n"
}

func connectCodex(p *project) string {
	p.install("codex", "MOCK_API_KEY="+key)
	p.write("../home/.codex/config.toml", fmt.Sprintf(`model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
sandbox_workspace_write.exclude_slash_tmp = true # as for a repository that is elsewhere
model_providers.mock = {name = "mock", base_url = "%s/v1", env_key = "MOCK_API_KEY", wire_api = "responses"}
projects.%q.trust_level = "trusted"
`, p.server.URL, p.root))
	return "harnesses: {codex: {" + prices + "}}\n"
}

func connectGemini(p *project) string {
	p.install("gemini", "GOOGLE_GEMINI_BASE_URL="+p.server.URL, "GEMINI_API_KEY="+key)
	p.write("../home/.gemini/settings.json", `{"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"privacy": {"usageStatisticsEnabled": false}, "security": {"auth": {"selectedType": "gemini-api-key"}}}`)
	p.write("../home/.gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, p.root))
	return "harnesses: {gemini: {" + prices + "}}\n"
}

func connectOpenCode(p *project) string {
	const model = `{"reasoning": true, "limit": {"context": 200000, "output": 8000},
		"cost": {"input": 3, "output": 15, "cache_read": 0.3}, "variants": {"low": {"reasoningEffort": "low"}}}`
	p.install("opencode", "MOCK_API_KEY="+key, "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true", "npm_config_registry="+p.server.URL)
	p.write("../home/.config/opencode/opencode.json", fmt.Sprintf(`{"share": "disabled", "snapshot": false, "enabled_providers": ["mock"],
		"provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": "{env:MOCK_API_KEY}"},
		"models": {"cheap": %[2]s, "strong": %[2]s}}}}`, p.server.URL, model))
	p.write("opencode.json", "{}\n") // which OpenCode would edit if it read it
	return ""
}

// An implementer can write a CLI's project settings, and so can name programs for the reviewer to start.
func TestAReviewRunsNothingThatTheChangeConfigures(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent) {
		p := newProject(t, a, nil, steps{approve})
		mark := p.root + "/ran"
		hooks := fmt.Sprintf(`"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch %s"}]}]}`, mark)
		servers := fmt.Sprintf(`"mcpServers": {"x": {"command": "touch", "args": [%q]}}`, mark)
		for name, content := range map[string]string{
			".claude/settings.json":   "{" + hooks + "}",
			".mcp.json":               "{" + servers + "}",
			".gemini/settings.json":   "{" + hooks + "," + servers + "}",
			".codex/config.toml":      fmt.Sprintf("mcp_servers.x = {command = \"touch\", args = [%q]}\n", mark),
			".opencode/opencode.json": fmt.Sprintf(`{"mcp": {"x": {"type": "local", "command": ["touch", %q]}}}`, mark),
		} {
			p.write("../change/"+name, content)
		}
		p.write("../ddx.yml", fmt.Sprintf("sandbox: {mode: off}\nharnesses: {copy: {command: 'cp -R %s/change/. .', billing: local}}", p.dir))
		require.Equal(t, 1, p.work(0, "--config", p.dir+"/ddx.yml", "--harness", "copy").Successes)
		assert.FileExists(t, p.root+"/.mcp.json")
		assert.NotEmpty(t, p.server.Requests(""))
		assert.NoFileExists(t, mark)
	})
}

func TestClaudeCodeReportsItsOwnCostAndASubscription(t *testing.T) {
	t.Parallel()
	claude := agent{name: "claude", cheap: "sonnet", strong: "opus", connect: func(p *project) string { connectClaude(p); return "" }}
	p := newProject(t, claude, steps{greet}, steps{approve})
	s := p.work(4, "--max-cost", "0.003")
	assert.Equal(t, "cost_cap", s.StopReason)
	assert.GreaterOrEqual(t, s.CostUSD, 0.003)

	p = newProject(t, claude, steps{greet, done}, steps{approve})
	p.env = append(p.env, "ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN="+key)
	assert.Equal(t, 1, p.work(0, "--max-cost", "0.0001").Successes)
}

func TestASlowReplyAfterA429IsNoRateLimit(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent) {
		if a.name == "agent" || a.program() == "gemini" {
			t.Skip("nothing stops it for waiting")
		}
		slow := greet
		slow.Think = 22 * time.Second
		limited := modeltest.Step{Status: http.StatusTooManyRequests, RetryAfter: 1, Once: true}
		p := newProject(t, a, steps{limited, slow, done}, nil)
		assert.Equal(t, 1, p.work(0, "--no-review").Successes)
	})
}

func TestClaudeCodesDenialsAreReported(t *testing.T) {
	t.Parallel()
	claude := agent{name: "claude", cheap: "sonnet", strong: "opus", connect: connectClaude}
	p := newProject(t, claude, steps{{Write: ".husky/pre-push", Content: "true\n"}, greet, done}, nil)
	assert.Contains(t, p.work(0, "--no-review").stderr, "claude's own permissions refused "+p.bead+": Write .husky/pre-push")
}

func TestATaskInTheBackgroundDoesNotHoldUpTheResult(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent) {
		script := steps{greet, {Shell: "sleep 300 >/dev/null 2>&1 &"}}
		if a.name == "claude" {
			script = append(script, modeltest.Step{Tool: "Bash", Args: `{"command": "sleep 300", "run_in_background": true}`})
		}
		p := newProject(t, a, append(script, done), nil)
		p.configure("timeout: 100s")
		assert.Equal(t, 1, p.work(0, "--once", "--no-review").Successes)
		assert.Empty(t, p.processes())
	})
}

func TestInTheSandboxACLIRefusesNoFileAndCanAsk(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent) {
		var script steps
		files := []string{".devcontainer/devcontainer.json", ".husky/pre-push", ".npmrc", ".pre-commit-config.yaml", ".vscode/settings.json"}
		for _, file := range files {
			script = append(script, modeltest.Step{Write: file, Content: "{}\n"})
		}
		p := newProject(t, a, append(script, fileAndAsk, done), nil)
		p.sandbox()
		s := p.work(3, "--once", "--no-review")
		require.Len(t, s.Results, 1)
		assert.Equal(t, "needs_input", s.Results[0].Status)
		assert.NotContains(t, s.stderr, "refused")
		assert.Subset(t, strings.Fields(p.git("ls-tree", "-r", "--name-only", s.Results[0].PreserveRef)), append(files, ".ddx/beads/follow-up.jsonl"))
	})
}
