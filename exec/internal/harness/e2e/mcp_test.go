//go:build agents

package e2e

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// client runs a program on the project's PATH, and returns what it prints.
func (p *project) client(name string, args ...string) string {
	p.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(p.Context(), filepath.Join(p.dir, "bin", name), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = p.root, p.env, &stderr
	out, err := cmd.Output()
	require.NoError(p, err, "%s%s", out, &stderr)
	return string(out)
}

// The inspector begins with "initialize", as the revisions of MCP up to 2025 do.
func TestMCPServesTheInspector(t *testing.T) {
	t.Parallel()
	p := newProject(t, builtin, nil, nil)
	p.install("mcp-inspector")
	call := func(tool, argument string) gjson.Result {
		out := p.client("mcp-inspector", "--cli", "git", "ddx", "mcp", "--method", "tools/call", "--tool-name", tool, "--tool-arg", argument)
		return gjson.Get(out, "structuredContent")
	}
	p.bead = call("create", "title=Water the roses").Get("id").Str
	assert.Equal(t, "ready", p.state())
	assert.Equal(t, "Water the roses", call("show", "id="+p.bead).Get("title").Str)
}

// Claude Code begins with "server/discover", and never sends "initialize". It is added as docs/mcp.md says.
func TestMCPServesClaudeCode(t *testing.T) {
	t.Parallel()
	p := newProject(t, agent{name: "claude", cheap: "sonnet", strong: "opus", connect: connectClaude}, nil, nil)
	p.client("claude", "mcp", "add", "ddx", "--", "git", "ddx", "mcp")
	ask := func(tool, arguments string) gjson.Result {
		p.server.Follow("sonnet", steps{{Tool: "mcp__ddx__" + tool, Args: arguments}, {Say: "Done."}})
		p.client("claude", "-p", "Go on.", "--model", "sonnet", "--allowedTools", "mcp__ddx__"+tool)
		requests := p.server.Requests("sonnet")
		result := requests[len(requests)-1].Body.Get(`messages.#.content.#(type=="tool_result").content|0`)
		if result.IsArray() {
			result = result.Get("0.text")
		}
		return gjson.Parse(result.Str)
	}
	p.bead = ask("create", `{"title": "Water the roses", "acceptance": "the soil is wet"}`).Get("id").Str
	assert.Equal(t, "ready", p.state())
	assert.Equal(t, "the soil is wet", ask("show", `{"id": "`+p.bead+`"}`).Get("acceptance_criteria").Str)
}
