package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/clip"
)

// fail returns a Failure whose message fits on a line.
func fail(cause Cause, message string) *Failure {
	return &Failure{Cause: cause, Message: strings.Join(strings.Fields(clip.Text(message, 600)), " ")}
}

// causeOfStatus classifies a provider's HTTP error. The text is the provider's own, never a model's,
// and settles only what the status leaves open.
func causeOfStatus(status int, text string) Cause {
	switch {
	case status == http.StatusPaymentRequired, mentions(text, "insufficient_quota", "credit balance is too low"):
		return Quota
	case status == http.StatusTooManyRequests:
		return RateLimit
	case status == http.StatusForbidden && mentions(text, "flagged"): // moderation, which is the task's doing
		return Crash
	case status == http.StatusUnauthorized, status == http.StatusForbidden, mentions(text, "API key not valid", "API key expired"):
		return Credentials
	case status == http.StatusRequestEntityTooLarge, mentions(text, "context_length_exceeded", "context length", "context window",
		"context size", "prompt is too long", "exceeds the maximum number of tokens"):
		return Overflow
	case status == http.StatusNotFound, mentions(text, "model_not_found", "not a valid model", "invalid model"):
		return UnknownModel
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return Server
	}
	return Crash
}

func mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, strings.ToLower(phrase)) })
}

// httpFailure classifies an error response from a server that speaks OpenAI's protocol, or nearly.
func httpFailure(status int, header http.Header, body []byte) *Failure {
	var reply struct {
		Error struct {
			Message  string
			Metadata struct{ Headers map[string]string } // OpenRouter's place for a limit's headers
		}
	}
	var terse struct{ Error string }
	_, _ = json.Unmarshal(body, &reply), json.Unmarshal(body, &terse) // the body need not be either
	said := cmp.Or(reply.Error.Message, terse.Error, strings.TrimSpace(string(body)), http.StatusText(status))
	failure := fail(causeOfStatus(status, string(body)), fmt.Sprintf("HTTP %d: %s", status, said))
	if failure.Cause == RateLimit {
		failure.ResetAt = cmp.Or(resetTime(header), resetTime(headerOf(reply.Error.Metadata.Headers)))
	}
	return failure
}

func headerOf(fields map[string]string) http.Header {
	header := http.Header{}
	for name, value := range fields {
		header.Set(name, value)
	}
	return header
}

func resetTime(header http.Header) time.Time {
	if wait, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
		return time.Now().Add(wait)
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return at
	}
	if milliseconds, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil && milliseconds > time.Now().UnixMilli() {
		return time.UnixMilli(milliseconds) // OpenRouter
	}
	requests, _ := time.ParseDuration(header.Get("X-RateLimit-Reset-Requests")) // OpenAI
	words, _ := time.ParseDuration(header.Get("X-RateLimit-Reset-Tokens"))
	if wait := max(requests, words); wait > 0 {
		return time.Now().Add(wait)
	}
	return time.Time{}
}
