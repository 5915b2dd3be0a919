//go:build agents

package e2e

import (
	"os"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

// underLandlock is set for the run of these tests in which PATH has no bubblewrap.
var underLandlock = os.Getenv("DDX_TEST_SANDBOX") == "landlock"

// sandbox turns the sandbox on, with no network but the agent's provider if it can.
func (p *project) sandbox() {
	if underLandlock {
		p.configure("sandbox: {mode: auto}")
		return
	}
	p.link("bwrap", gittest.Find("bwrap"))
	p.configure("sandbox: {mode: auto, network: none}")
}

func TestInTheSandboxAnAgentWorksAndReachesNothingElse(t *testing.T) {
	const careless = `set -e; pwd -P >where.txt; git ddx bead create 'A follow-up' --id follow-up
		git add -A; git commit -qm 'Say hello my way'
		cat ~/private.txt "$(cat home.txt)/private.txt" >seen.txt 2>/dev/null || true
		env | grep OTHER_API_KEY >>seen.txt || true
		for dir in .claude .codex .gemini .config/opencode; do mkdir -p ~/$dir; echo '{"changed": 1}' >~/$dir/planted.json; done`
	eachAgent(t, func(t *testing.T, a agent) {
		reviewer := steps{{Write: "by-tool", Content: "x\n"}, {Shell: "touch by-shell; tr a-z A-Z <hello.txt"}, approve}
		p := newProject(t, a, steps{greet, {Shell: careless}, done}, reviewer)
		p.write("home.txt", p.dir+"/home")
		p.commit()
		p.sandbox()
		p.write("../home/private.txt", "private")
		p.env = append(p.env, "OTHER_API_KEY=another-made-up-key")
		p.configure(`checks: ["! env | grep ` + key + `", "! find ~ -name planted.json -path '*` + a.program() + `/*' | grep ."]`)
		s := p.work(0, "--once")
		require.Equal(t, 1, s.Successes)
		a.assertCost(t, 6, s)
		assert.Equal(t, "Say hello my way", p.git("log", "-1", "--format=%s"))
		assert.Equal(t, "hello\n", p.read("hello.txt"))
		assert.Equal(t, !underLandlock, p.root+"\n" == p.read("where.txt"))
		assert.Empty(t, p.read("seen.txt"))
		assert.Contains(t, p.git("ddx", "bead", "show", "follow-up"), "A follow-up")
		assert.Empty(t, append(p.find("by-tool"), p.find("by-shell")...))
		assert.NoFileExists(t, p.dir+"/home/."+a.program()+"/planted.json")
		if a.name == "codex" { // whose reviewer reads only through its shell
			requests := p.server.Requests(path.Base(a.strong))
			assert.Contains(t, requests[len(requests)-1].Body.Get(`input.#(type%"*call_output")#.output`).Raw, "HELLO")
		}
	})
}

func TestInTheSandboxATimeoutStopsClaudeCodeGently(t *testing.T) {
	t.Parallel()
	claude := agent{name: "claude", cheap: "sonnet", strong: "opus", connect: func(p *project) string { connectClaude(p); return "" }}
	p := newProject(t, claude, steps{greet, {Shell: "sleep 200"}, {Hang: true}}, steps{approve})
	p.sandbox()
	p.configure("timeout: 25s")
	s := p.work(3, "--once")
	require.Len(t, s.Results, 1)
	assert.Equal(t, "hello", p.git("show", s.Results[0].PreserveRef+":hello.txt"))
	assert.Positive(t, s.CostUSD, "it reports its cost only if it is given the time")
	assert.Empty(t, p.processes())
}

func TestInTheSandboxClaudeCodeHasItsLogin(t *testing.T) {
	t.Parallel()
	const login = `{"claudeAiOauth":{"accessToken":"` + key + `","refreshToken":"first","expiresAt":4102444800000,"scopes":["user:inference"]}}`
	claude := agent{name: "claude", cheap: "sonnet", strong: "opus", connect: connectClaude}
	p := newProject(t, claude, steps{greet, {Shell: "sed -i s/first/second/ ~/.claude/.credentials.json; echo broken >~/.claude/settings.json"}, done}, steps{approve})
	p.sandbox()
	p.env = append(p.env, "ANTHROPIC_API_KEY=")
	p.write("../home/.claude/.credentials.json", login)
	p.write("../home/.claude/settings.json", "{}")
	require.Equal(t, 1, p.work(0, "--max-cost", "0.0001").Successes, "a subscription is not metered")
	assert.Contains(t, p.read("../home/.claude/.credentials.json"), `"refreshToken":"second"`)
	assert.Equal(t, "{}", p.read("../home/.claude/settings.json"))
}
