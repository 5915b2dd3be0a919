package harness

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

func TestOpenSaysWhatIsWrong(t *testing.T) {
	b := newBench(t, `
harnesses: {mine: {billing: local}}
providers:
  bare: {base_url: "host:1234", api_key_env: BARE_KEY}
  pasted: {base_url: "http://host", api_key_env: sk-a-key}`)
	for want, tier := range map[string]config.Tier{
		`did you mean 'claude'.* agent, claude, codex, gemini, mine or opencode`: {Harness: "claud"},
		`not on PATH.*npm install -g @openai/codex`:                              {Harness: "codex"},
		`has no 'command'`:                            {Harness: "mine"},
		`cannot use provider.*--harness agent`:        {Harness: "claude", Provider: "openrouter"},
		`cannot be given an effort.*thinking budget`:  {Harness: "gemini", Effort: "high"},
		`needs a model.*--model`:                      {Harness: "agent"},
		`no usable provider.*OPENROUTER_API_KEY`:      {Harness: "agent", Model: "m"},
		`OPENAI_API_KEY is not set`:                   {Harness: "agent", Model: "m", Provider: "openai"},
		`did you mean 'ollama'`:                       {Harness: "agent", Model: "m", Provider: "olama"},
		`needs a 'base_url'`:                          {Harness: "agent", Model: "m", Provider: "bare"},
		`'pasted' is not the name of a variable`:      {Harness: "agent", Model: "m", Provider: "pasted"},
		`from \$SECOND, which is not set.*export SEC`: {Harness: "claude", Env: map[string]string{"A_KEY": "${SECOND}"}},
	} {
		_, err := Open(b.cfg, tier)
		require.Error(t, err, want)
		assert.Regexp(t, want, err.Error()+" "+hint.Of(err))
		assert.NotContains(t, err.Error()+hint.Of(err), "sk-a-key")
	}
}

func TestChoosesTheOnlyUsableProvider(t *testing.T) {
	b := newBench(t, "")
	chosen := func() string {
		agent, err := Open(b.cfg, config.Tier{Harness: "agent", Model: "m"})
		if err != nil {
			return err.Error()
		}
		return agent.Account()
	}
	b.install("ollama", "")
	assert.Equal(t, "ollama", chosen())
	t.Setenv("OPENROUTER_API_KEY", "made-up")
	assert.Equal(t, "openrouter", chosen())
	b.configure("providers: {vidar: {base_url: 'http://vidar.invalid/v1'}, openrouter: {billing: metered}}")
	assert.Equal(t, "harness 'agent' could use openrouter or vidar", chosen())
}

func TestAccountsAndKeys(t *testing.T) {
	b := newBench(t, `
tiers:
  - {power: 1, harness: claude}
  - {power: 2, harness: claude, model: opus, env: {MAX_THINKING_TOKENS: "9"}}
  - {power: 3, harness: claude, env: {ANTHROPIC_API_KEY: $SECOND}}
providers: {vidar: {api_key_env: VIDAR}}`)
	t.Setenv("SECOND", "made-up")
	b.fake("claude", successes["claude"], "echo $ANTHROPIC_API_KEY >key")
	var accounts []string
	for _, tier := range b.cfg.Tiers {
		agent, err := Open(b.cfg, tier)
		require.NoError(t, err)
		accounts = append(accounts, agent.Account())
	}
	assert.Equal(t, accounts[0], accounts[1])
	assert.NotEqual(t, accounts[0], accounts[2])
	b.run(b.cfg.Tiers[2], Request{})
	assert.Equal(t, "made-up\n", b.read("key"))
	assert.Equal(t, []string{"OPENAI_API_KEY", "OPENROUTER_API_KEY", "SECOND", "VIDAR"}, KeyVariables(b.cfg))
}

func TestDefaultTiersCanBeOpened(t *testing.T) {
	b := newBench(t, "")
	assert.Empty(t, DefaultTiers())
	for _, name := range []string{"opencode", "gemini", "codex", "claude"} {
		b.install(name, "")
		require.NotEmpty(t, DefaultTiers())
		for _, tier := range DefaultTiers() {
			assert.Equal(t, name, tier.Harness)
			_, err := Open(b.cfg, tier)
			assert.NoError(t, err)
		}
	}
}

func TestHalfAPriceIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "ddx.yml")
	for _, price := range []string{"{input: 1}", "{input: 1, output: -1}", "{input: 1, output: .nan}", "null"} {
		require.NoError(t, os.WriteFile(file, []byte("providers: {p: {prices: {m: "+price+"}}}"), 0o666))
		_, err := config.Load(t.TempDir(), file)
		assert.ErrorContains(t, err, "the price of 'm' needs 'input' and 'output'", price)
	}
}
