package gitstore

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestLastReply(t *testing.T) {
	now := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	for headers, want := range map[string]reply{
		"":                                                      {},
		"HTTP/1.1 429 Too Many|Retry-After: 7":                  {429, 7 * time.Second},
		"HTTP/2 503 |retry-after:  120 ":                        {503, 2 * time.Minute},
		"HTTP/2 429|retry-after: soon":                          {429, 0},
		"HTTP/2 429|retry-after: -1":                            {429, 0},
		"HTTP/2 429|retry-after: 999999999":                     {429, maxRetryAfter},
		"HTTP/2 429|retry-after: 5|HTTP/2 200":                  {200, 0},
		"HTTP/2 429|retry-after: Fri, 02 Jan 2026 03:00:30 GMT": {429, 30 * time.Second},
		"HTTP/2 429|retry-after: Fri, 02 Jan 2026 02:00:30 GMT": {429, 0},
		"HTTP/2 429|retry-after: Fri, 02 Jan 2026 02:00:30 GMT|date: Fri, 02 Jan 2026 02:00:00 GMT": {429, 30 * time.Second},
	} {
		var trace strings.Builder
		for header := range strings.SplitSeq(headers, "|") {
			trace.WriteString("03:00:00.1 http.c:684 <= Recv header, 0000000017 bytes (0x00000011)\n")
			trace.WriteString("03:00:00.1 http.c:696 <= Recv header: " + header + "\n")
		}
		assert.Equal(t, want, lastReply(trace.String(), now), headers)
	}
}

func TestHowLongABusyHostIsWaitedFor(t *testing.T) {
	for answer, want := range map[reply]time.Duration{
		{502, 0}:                patienceBrief,
		{429, 0}:                patienceLong,
		{503, 4 * time.Minute}:  12 * time.Minute,
		{403, time.Minute}:      patienceLong,
		{429, 16 * time.Minute}: 0,
	} {
		assert.True(t, answer.busy(), answer)
		start := time.Now()
		now, spell := start, busyReplies{}
		for {
			spell = spell.after(answer, now)
			at, worthIt := spell.next(patienceLong)
			if !worthIt {
				break
			}
			now = at
		}
		assert.Equal(t, want, now.Sub(start), answer)
		assert.Equal(t, 1, spell.after(answer, now.Add(time.Hour)).Replies, "a later outage is waited for anew")
	}
	for _, status := range []int{0, 200, 401, 403, 404, 501} {
		assert.False(t, reply{status: status}.busy(), status)
	}
}
