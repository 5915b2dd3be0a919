package harness

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

// printing is shell that prints events.
func printing(events string) string { return fmt.Sprintf("cat <<'END'\n%s\nEND\n", events) }

const claudeRetry = `{"type":"system","subtype":"api_retry","attempt":1,"error":"rate_limit","retry_delay_ms":1}`

func TestASlowReplyAfterARetryIsNoRateLimit(t *testing.T) {
	const thinking = `{"type":"system","subtype":"thinking_tokens","estimated_tokens":50}`
	for name, first := range map[string]string{"silent": claudeRetry, "thinking": claudeRetry + "\n" + thinking} {
		b := newBench(t, "")
		b.fake("claude", first, "sleep 0.3\n"+printing(successes["claude"]))
		assert.Nil(t, b.run(config.Tier{Harness: "claude"}, Request{}).Failure, name)
	}
}

func TestShortWaitsAddUp(t *testing.T) {
	b := newBench(t, "")
	b.fake("claude", claudeRetry, "while sleep 0.1; do\n"+printing(claudeRetry)+"done")
	assert.Equal(t, RateLimit, b.run(config.Tier{Harness: "claude"}, Request{}).Failure.Cause)
}

func TestAFinalResultEndsTheRun(t *testing.T) {
	for name, events := range successes {
		b := newBench(t, "")
		b.linger = 50 * time.Millisecond
		b.fake(name, events, "exec sleep 100")
		outcome := b.run(config.Tier{Harness: name}, Request{})
		require.Nil(t, outcome.Failure, name)
		assert.Equal(t, "Done.", outcome.Answer)
	}
}

func TestReportsDenials(t *testing.T) {
	for name, c := range map[string]struct{ events, want string }{
		"claude": {`{"type":"result","permission_denials":[{"tool_name":"Write","tool_input":{"file_path":"DIR/.npmrc"}}]}`, "Write .npmrc"},
		"codex":  {`{"type":"item.completed","item":{"type":"command_execution","command":"rm -r x","status":"declined"}}`, "rm -r x"},
		"gemini": {`{"type":"tool_use","tool_name":"write_file","tool_id":"1","parameters":{"file_path":"x"}}
{"type":"tool_result","tool_id":"1","error":{"type":"policy_violation"}}`, "write_file x"},
		"opencode": {`{"type":"tool_use","part":{"tool":"bash","state":{"input":{"command":"rm x"},"error":"The user has specified a rule which prevents you"}}}`, "bash rm x"},
	} {
		b := newBench(t, "")
		b.fake(name, strings.ReplaceAll(c.events, "DIR", b.dir)+"\n"+successes[name], "")
		assert.Equal(t, []string{c.want}, b.run(config.Tier{Harness: name}, Request{}).Denied)
	}
}
