package harness

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/git-ddx/git-ddx/gitstore/clip"
)

// fail returns a Failure whose message fits on a line.
func fail(cause Cause, message string) *Failure {
	return &Failure{Cause: cause, Message: strings.Join(strings.Fields(clip.Text(message, 600)), " ")}
}

// causeOfStatus classifies a provider's HTTP error. The text is the provider's own, never a model's,
// and settles only what the status leaves open.
func causeOfStatus(status int, text string) Cause {
	forbidden := status == http.StatusForbidden
	switch {
	case mentions(text, "in_flight_budget_exhausted"): // OpenRouter's 402 while other requests settle
		return RateLimit
	case status == http.StatusPaymentRequired, mentions(text, "insufficient_quota", "credit balance is too low", "budget_exceeded"),
		forbidden && mentions(text, "limit exceeded", "_key_limit", "_budget", "spending limit"):
		return Quota
	case status == http.StatusTooManyRequests, status == http.StatusBadGateway && mentions(text, "rate_limit_exceeded"):
		return RateLimit
	case mentions(text, "not support tool", "that support tool", "tools is not supported", "tools are not supported", "tool calling is not supported",
		"--enable-auto-tool-choice", "requires --jinja", "not support thinking", "unsupported_parameter", "unsupported_value",
		"data policy", "guardrail restrictions", "unsupported_country", "not available in your region"):
		return Unsuitable
	case forbidden && mentions(text, "flagged", "guardrail", "request blocked", "moderation"),
		mentions(text, "content_filter", "content_policy_violation", "violating our usage policy"):
		return Blocked
	case status == http.StatusUnauthorized, forbidden && !mentions(text, "model_not_found"), mentions(text, "API key not valid", "API key expired"):
		return Credentials
	case status == http.StatusRequestEntityTooLarge, mentions(text, "context_length_exceeded", "context length", "context window",
		"context size", "prompt is too long", "exceeds the maximum number of tokens"):
		return Overflow
	case status == http.StatusNotFound, mentions(text, "model_not_found", "not a valid model", "invalid model"):
		return UnknownModel
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status >= http.StatusInternalServerError:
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
	problem := errorIn(body)
	metadata := problem.Get("metadata") // OpenRouter's
	said := cmp.Or(problem.Get("message").String(), problem.Str, strings.TrimSpace(string(body)), http.StatusText(status))
	// Its own message is often only "Provider returned error".
	raw := metadata.Get("raw").String()
	if upstream := cmp.Or(errorIn([]byte(raw)).Get("message").String(), raw); upstream != "" {
		said += fmt.Sprintf(" (%s: %s)", cmp.Or(metadata.Get("provider_name").String(), "upstream"), upstream)
	}
	// Not the whole body, which may quote the prompt.
	labels := problem.Get("[code,type,metadata.reason,metadata.limit_source,metadata.error_type]").Raw
	failure := fail(causeOfStatus(status, said+labels+raw), fmt.Sprintf("HTTP %d: %s", status, said))
	switch failure.Cause {
	case Quota:
		failure.ResetAt = metadata.Get("resets_at").Time()
	case RateLimit, Server:
		passedOn, _ := decode[map[string]string]([]byte(metadata.Get("headers").Raw))
		failure.ResetAt = cmp.Or(resetTime(failure.Cause, header), resetTime(failure.Cause, headerOf(passedOn)))
	}
	return failure
}

// errorIn returns the error in a body: an object, a string, or nothing. Google sends a list of one.
func errorIn(body []byte) gjson.Result {
	if !gjson.ValidBytes(body) {
		return gjson.Result{}
	}
	for _, path := range []string{"error", "0.error"} {
		if problem := gjson.GetBytes(body, path); problem.Exists() {
			return problem
		}
	}
	return gjson.ParseBytes(body)
}

func headerOf(fields map[string]string) http.Header {
	header := http.Header{}
	for name, value := range fields {
		header.Set(name, value)
	}
	return header
}

func resetTime(cause Cause, header http.Header) time.Time {
	if wait, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
		return time.Now().Add(wait)
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return at
	}
	if cause != RateLimit { // the other headers come with every response
		return time.Time{}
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
