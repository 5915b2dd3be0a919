package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

func TestEveryBuiltInPriceIsSound(t *testing.T) {
	_, err := time.Parse(time.DateOnly, pricesDate())
	require.NoError(t, err)
	require.NotEmpty(t, builtinPrices())
	for name, p := range builtinPrices() {
		assert.True(t, 0 < p.cacheRead && p.cacheRead <= p.input && p.input <= p.cacheWrite && p.input < p.output, name)
		assert.GreaterOrEqual(t, dearest(name, nil).output, p.output, name)
	}
}

func TestAModelIsKnownHoweverItIsSpelt(t *testing.T) {
	for _, name := range []string{
		"claude-opus-4-5", "claude-opus-4-5-20251101", "anthropic/claude-opus-4.5", "claude-opus-4-5@20251101",
		"us.anthropic.claude-opus-4-5-20251101-v1:0", "Claude-Opus-4-5[1m]",
	} {
		assert.Equal(t, "claude-opus-4-5", plainName(name), name)
	}
}

func TestAnUnknownModelCountsAtTheDearestPrice(t *testing.T) {
	million := tokens{output: 1e6}
	usd, guessed := priceList{model: "gpt-5"}.cost("", million, config.Metered)
	assert.InDelta(t, builtinPrices()["gpt-5"].output, usd, 1e-9)
	assert.Empty(t, guessed)

	usd, guessed = priceList{model: "gpt-5-next"}.cost("", million, config.Metered)
	assert.GreaterOrEqual(t, usd, builtinPrices()["claude-opus-4-1"].output)
	assert.Contains(t, guessed, "'gpt-5-next' is unknown, so it counts at the dearest known price as of "+pricesDate())

	usd, _ = priceList{model: "gpt-9-pro"}.cost("", million, config.Metered)
	assert.GreaterOrEqual(t, usd, builtinPrices()["gpt-5-pro"].output)

	own := map[string]config.Price{"other": {Input: new(1.0), Output: new(900.0)}}
	usd, _ = priceList{prices: own, model: "m"}.cost("", million, config.Metered)
	assert.InDelta(t, 900, usd, 1e-9)

	usd, guessed = priceList{model: "m"}.cost("", million, config.Local)
	assert.Zero(t, usd)
	assert.Empty(t, guessed)
}

func TestWhatCanBeReadOfAUsageFileCounts(t *testing.T) {
	const utf16 = "\xff\xfe{\x00\"\x00c\x00o\x00s\x00t\x00_\x00u\x00s\x00d\x00\"\x00:\x002\x00}\x00"
	for content, want := range map[string]Usage{
		`{"cost_usd": 2, "input_tokens": "many"}`:      {CostUSD: 2},
		`{"cost_usd": "$2.00", "input_tokens": 1e3}`:   {CostUSD: 2, InputTokens: 1000},
		`{"cost_usd": 2, "error": {"code": 5}}`:        {CostUSD: 2},
		`{"cost_usd": -1, "output_tokens": 1000000.0}`: {CostUSD: 10, OutputTokens: 1e6},
		`{"cost_usd": null, "output_tokens": 1000000}`: {CostUSD: 10, OutputTokens: 1e6},
		`{"cost_usd": 2, "input_tok`:                   {CostUSD: 2},
		"\ufeff{\r\n  \"cost_usd\": 2\r\n}\r\n":        {CostUSD: 2},
		"{\"cost_usd\": 1}\n{\"cost_usd\": 1}\n":       {CostUSD: 2},
		utf16:                                          {CostUSD: 2},
		`{"cost_usd": 0}`:                              {},
		`{"cost_usd": "NaN"}`:                          {Unreported: true},
		`cost: 2`:                                      {Unreported: true},
	} {
		file := filepath.Join(t.TempDir(), usageName)
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		got := command{tier: config.Tier{Model: "gpt-5"}}.usage(readUsage(file))
		assert.Equal(t, want.Unreported, strings.Contains(got.Unpriced, "is unreadable"), content)
		want.Billing, want.Unpriced = config.Metered, got.Unpriced
		assert.Equal(t, want, got, content)
	}
}

func TestASilentCommandIsMeteredOnlyIfItSaysSo(t *testing.T) {
	assert.False(t, command{}.usage(usageReport{}).Unreported)
	assert.True(t, command{Harness: config.Harness{Billing: config.Metered}}.usage(usageReport{}).Unreported)
}

func TestACLIsOwnModelIsPriced(t *testing.T) {
	b := newBench(t, "")
	b.fake("gemini", `{"type":"result","status":"success","stats":{"models":{`+
		`"gemini-2.5-pro":{"total_tokens":"1000000"},`+
		`"gemini-2.5-flash":{"output_tokens":1e6,"cached":[]}}}}`, "")
	usage := b.run(config.Tier{Harness: "gemini", Model: "pro"}, Request{}).Usage
	assert.InDelta(t, builtinPrices()["gemini-2-5-pro"].output+builtinPrices()["gemini-2-5-flash"].output,
		usage.CostUSD, 1e-9)

	home := t.TempDir()
	require.NoError(t, os.WriteFile(home+"/config.toml", []byte("model = \"gpt-5\"\n"), 0o600))
	b.fake("codex", `{"type":"turn.completed","usage":{"input_tokens":null,"output_tokens":1000000}}`, "")
	usage = b.run(config.Tier{Harness: "codex", Env: map[string]string{"CODEX_HOME": home}}, Request{}).Usage
	assert.InDelta(t, builtinPrices()["gpt-5"].output, usage.CostUSD, 1e-9)
	assert.Empty(t, usage.Unpriced)
}

func TestASubscriptionCountsOnceItGoesOverToPaidUsage(t *testing.T) {
	request := func(id string) string {
		return `{"type":"assistant","message":{"id":"` + id +
			`","model":"claude-opus-4-5","usage":{"input_tokens":1000000}}}` + "\n"
	}
	events := request("1") + request("2") + request("3") +
		`{"type":"rate_limit_event","rate_limit_info":{"isUsingOverage":true}}` + "\n" + request("4")
	b := newBench(t, "harnesses: {claude: {billing: subscription}}")
	b.fake("claude", events+`{"type":"result","result":"Done.","total_cost_usd":40}`, "")
	usage := b.run(config.Tier{Harness: "claude"}, Request{BudgetUSD: 11}).Usage
	assert.Equal(t, Usage{InputTokens: 4e6, CostUSD: 10, CoveredUSD: 30, Billing: config.Metered}, usage)

	b.fake("claude", events, "sleep 60")
	outcome := b.run(config.Tier{Harness: "claude"}, Request{BudgetUSD: 1})
	assert.Equal(t, Budget, outcome.Failure.Cause)
	assert.InDelta(t, builtinPrices()["claude-opus-4-5"].input, outcome.Usage.CostUSD, 1e-9)
}
