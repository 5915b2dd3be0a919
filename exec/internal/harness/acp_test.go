package harness

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

// acpScript is an agent that keeps what it is sent in the file "sent". The two blanks are what it adds to its answer
// to session/new, and its turn.
const acpScript = `hear() { read -r line && echo "$line" >>sent; }
answer() { echo '{"jsonrpc":"2.0","id":'"$id,$1}"; }
update() { echo '{"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":'"$1}}}"; }
say() { update '"agent_message_chunk","content":{"type":"text","text":"'"$1"'"}'; }
spend() { update '"usage_update","cost":{"amount":'$1',"currency":"'${2:-USD}'"}'; }
ask() {
	update '"tool_call","toolCallId":"'$1'","title":"make test","kind":"'$1'"'
	echo '{"jsonrpc":"2.0","id":"q","method":"session/request_permission","params":{"toolCall":{"toolCallId":"'$1'"},"options":[
{"kind":"allow_always","optionId":"ever","name":""},{"kind":"allow_once","optionId":"yes","name":""},
{"kind":"reject_once","optionId":"no","name":""}]}}' | tr -d '\n'; echo
	hear
}
end() { answer '"result":{"stopReason":"'${1:-end_turn}'"}'; }
echo 'a banner'; : >sent
while hear; do
	id=${line#*'"id":'}; id=${id%%%%,*}
	case $line in
	*'"initialize"'*) answer '"result":{"protocolVersion":1}' ;;
	*session/new*) answer '"result":{"sessionId":"s"%s}' ;;
	*'"unheard-of"'*) answer '"error":{"code":-32602,"message":"Invalid params"}' ;;
	*session/prompt*) %s ;;
	*) answer '"result":{"configOptions":[{"id":"depth","category":"thought_level"}]}' ;;
	esac
done`

func newACPBench(t *testing.T, session, turn string) *bench {
	b := newBench(t, "harnesses: {mine: {acp: speaker}, byFlag: {acp: 'speaker --model \"$DDX_MODEL\"'}}")
	b.install("speaker", fmt.Sprintf(acpScript, session, turn))
	return b
}

var acpTier = config.Tier{Harness: "mine"}

func TestACPGrantsAnImplementerAndRefusesAReader(t *testing.T) {
	b := newACPBench(t, `,"modes":{"availableModes":[{"id":"yolo"},{"id":"default"}]}`,
		`say First; ask read; ask execute; update '"tool_call_update","toolCallId":"execute","status":"completed",'\
'"content":[{"content":{"text":"all pass"}}]'; say Do; say ne.; spend 0.25; end`)
	outcome := b.run(acpTier, Request{Prompt: "/cost"})
	require.Nil(t, outcome.Failure)
	assert.Equal(t, Outcome{Answer: "Done.", Usage: Usage{CostUSD: 0.25, Billing: config.Metered}}, outcome)
	assert.Regexp(t, `(?s)"optionId":"yes".*"optionId":"yes"`, b.read("sent"))
	assert.NotContains(t, b.read("sent"), "set_mode")
	assert.Contains(t, b.activities, "make test")
	assert.Contains(t, b.log.String(), `"Done."`, "whole, so that masking can match")
	assert.Regexp(t, `(?s)a banner\nFirst\n.*> make test\n    all pass\nDone\.\n$`, Readable(b.log.String()))

	require.Nil(t, b.run(acpTier, Request{ReadOnly: true}).Failure)
	assert.Regexp(t, `(?s)"modeId":"default".*"optionId":"yes".*"optionId":"no"`, b.read("sent"))
}

func TestACPStopsAReaderThatWritesUnasked(t *testing.T) {
	b := newACPBench(t, "", `update '"tool_call","toolCallId":"1","kind":"edit","status":"completed"'; end`)
	assert.Equal(t, Unsuitable, b.run(acpTier, Request{ReadOnly: true}).Failure.Cause)
	assert.Nil(t, b.run(acpTier, Request{ReadOnly: true, Sandboxed: true}).Failure)
}

func TestACPChoosesTheTiersModelOrSaysThatItCannot(t *testing.T) {
	b := newACPBench(t, `,"configOptions":[{"id":"llm","category":"model"}]`, "end")
	require.Nil(t, b.run(config.Tier{Harness: "mine", Model: "m", Effort: "low"}, Request{}).Failure)
	assert.Regexp(t, `(?s)"configId":"llm".*"value":"m".*"configId":"depth".*"value":"low"`, b.read("sent"))
	assert.Equal(t, UnknownModel, b.run(config.Tier{Harness: "mine", Model: "unheard-of"}, Request{}).Failure.Cause)

	b = newACPBench(t, "", "end")
	assert.Equal(t, Unsuitable, b.run(config.Tier{Harness: "mine", Model: "m"}, Request{}).Failure.Cause)
	assert.Nil(t, b.run(config.Tier{Harness: "byFlag", Model: "m"}, Request{}).Failure)
}

func TestACPCostIsKnownOnlyIfItIsReported(t *testing.T) {
	for _, report := range []string{":", "spend 0", "spend 3 JPY"} {
		usage := newACPBench(t, "", "say Done; "+report+"; end").run(acpTier, Request{}).Usage
		assert.NotEmpty(t, usage.Unpriced, report)
	}
}

func TestACPCancelsAtTheBudgetAndCountsWhatFollows(t *testing.T) {
	b := newACPBench(t, "", "spend 2; hear; spend 2.5; end cancelled")
	outcome := b.run(acpTier, Request{BudgetUSD: 1})
	assert.Equal(t, Budget, outcome.Failure.Cause)
	assert.InDelta(t, 2.5, outcome.Usage.CostUSD, 0)
	assert.Contains(t, b.read("sent"), "session/cancel")

	assert.Nil(t, newACPBench(t, "", "spend 2; end").run(acpTier, Request{BudgetUSD: 1}).Failure,
		"a finished run is kept")
	assert.Equal(t, Budget, newACPBench(t, "", "spend 2; exec sleep 100").run(acpTier,
		Request{BudgetUSD: 1}).Failure.Cause)
}

func TestACPClassifiesFailures(t *testing.T) {
	refuse := func(code int, message, data string) string {
		return fmt.Sprintf(`answer '"error":{"code":%d,"message":%q,"data":{%s}}'`, code, message, data)
	}
	for turn, want := range map[string]Cause{
		refuse(-32000, "Authentication required", ""): Credentials,
		refuse(401, "No.", ""):                        Credentials,
		refuse(429, "Later.", ""):                     RateLimit,
		refuse(500, "Trouble.", ""):                   Server,
		refuse(-32603, "Internal error: Incorrect API key provided.", `"errorName":"APIError"`):     Credentials,
		refuse(-32603, "Internal error", `"details":"API Error: 429 slow down"`):                    RateLimit,
		refuse(-32603, "Internal error: You exceeded your current quota", `"errorName":"APIError"`): Quota,
		refuse(-32603, "Internal error", `"errorName":"ContextOverflowError"`):                      Overflow,
		refuse(-32603, "Internal error", ""):                                                        Crash,
		"say '429 rate limit'; end max_turn_requests":                                               Crash,
		"end refusal":      Blocked,
		"say Half; exit 0": Crash,
		"exit 127":         Missing,
	} {
		failure := newACPBench(t, "", turn).run(acpTier, Request{}).Failure
		if assert.NotNil(t, failure, turn) {
			assert.Equal(t, want, failure.Cause, turn)
		}
	}
}

func TestACPGivesAKnownProgramItsOwnLoginAndNoOther(t *testing.T) {
	for line, want := range map[string]string{
		"npx -y @agentclientprotocol/claude-agent-acp@1.2": "api.anthropic.com",
		"/opt/bin/opencode acp":                            "models.opencode.ai",
		"goose acp --model gemini":                         "",
	} {
		agent, err := openACP(acpTier, config.Harness{ACP: line})
		require.NoError(t, err)
		if want == "" {
			assert.Empty(t, agent.Needs().Hosts)
		} else {
			assert.Contains(t, agent.Needs().Hosts, want)
		}
	}
}
