package harness

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// acpMessage is a line from an agent. Agents are looser than the protocol's schema, so only what is used is read.
type acpMessage struct {
	ID     json.RawMessage
	Params struct{ Update acpUpdate }
	Result struct{ StopReason string }
	Error  *struct {
		Code    int
		Message string
		Data    json.RawMessage
	}
}

type acpUpdate struct {
	SessionUpdate, ToolCallID, Title, Status string

	Kind acp.ToolKind
	// Content is one block of a message, or a tool's list of them.
	Content  json.RawMessage
	RawInput toolInput
	Cost     struct {
		Amount   float64
		Currency string
	}
}

func readACP(r *report, line []byte) {
	message, _ := decode[acpMessage](line)
	switch update := message.Params.Update; {
	case r.finished:
	case message.Error != nil && message.ID != nil:
		r.finish(acpFailure(message.Error.Code, message.Error.Message, message.Error.Data))
	case message.Result.StopReason != "":
		r.counted = r.costUSD > 0
		r.finish(acpStop(message.Result.StopReason))
	case update.SessionUpdate == "agent_message_chunk":
		text := gjson.GetBytes(update.Content, "text").String()
		r.answer, r.counted = r.answer+text, false
		r.progress(said, text)
	case update.SessionUpdate == "agent_thought_chunk":
		r.progress(said, gjson.GetBytes(update.Content, "text").String())
	case update.SessionUpdate == "tool_call" || update.SessionUpdate == "tool_call_update":
		readACPCall(r, update)
	// An agent that has no price for its model reports 0, which does not make the run free.
	case update.SessionUpdate == "usage_update" && update.Cost.Amount > 0 &&
		strings.EqualFold(update.Cost.Currency, "USD"):
		r.costUSD, r.counted = update.Cost.Amount, true
	}
}

func readACPCall(r *report, update acpUpdate) {
	if r.calls == nil {
		r.calls = map[string]string{}
	}
	if update.SessionUpdate == "tool_call" {
		r.answer, r.counted = "", false
	}
	call := update.RawInput.describe(update.Title)
	if strings.Contains(update.Title, update.RawInput.describe("")) {
		call = update.Title
	}
	ended := update.Status == "completed" || update.Status == "failed"
	// Some agents name the tool first, and say later what it is given.
	if r.calls[update.ToolCallID] == "" &&
		(ended || call != update.Title || update.Status == "in_progress" || strings.Contains(call, " ")) {
		r.calls[update.ToolCallID] = cmp.Or(call, "a tool")
		r.progress(called, r.calls[update.ToolCallID])
	}
	if ended {
		var output []string
		for _, text := range gjson.GetBytes(update.Content, "#.content.text").Array() {
			output = append(output, text.String())
		}
		r.progress(returned, strings.Join(output, "\n"))
	}
}

func acpStop(reason string) *Failure {
	switch acp.StopReason(reason) {
	case acp.StopReasonEndTurn:
		return nil
	case acp.StopReasonRefusal:
		return fail(Blocked, "the model refused to go on")
	case acp.StopReasonMaxTokens:
		return fail(Overflow, "the model reached its limit of tokens")
	}
	return fail(Crash, "the agent stopped early: "+reason)
}

// acpAuthRequired is the only code that the protocol has for a failure of the provider's.
const acpAuthRequired = -32000

// acpFailure classifies an error response. Gemini CLI gives the HTTP status as the code, or 500 if it has none. Others
// say "internal error", and pass on the provider's own words.
func acpFailure(code int, message string, data []byte) *Failure {
	detail := gjson.GetManyBytes(data, "details", "message", "error")
	text := strings.TrimSpace(message + " " + cmp.Or(detail[0].Str, detail[1].Str, detail[2].Str))
	status := 0
	if match := regexp.MustCompile(`(?i)(?:status(?:_?code)?|HTTP|` +
		`API Error)\W{1,3}([45]\d\d)\b`).FindStringSubmatch(text + string(data)); match != nil {
		status, _ = strconv.Atoi(match[1])
	}
	if code >= http.StatusBadRequest && code < 600 && code != http.StatusInternalServerError {
		status = code
	}
	failure := fail(causeOfStatus(status, text), text)
	switch text += string(data); {
	case code == acpAuthRequired:
		failure.Cause = Credentials
	case mentions(text, "daily quota", "current quota", "billing_error"):
		failure.Cause = Quota
	case failure.Cause != Crash:
	case mentions(text, "rate limit", "rate_limit", "usage limit", "usage_limit", "too many requests"):
		failure.Cause = RateLimit
	case regexp.MustCompile(`(?i)\bkey\b|credential|authenticat|unauthori[sz]ed|\blog(ged)? ?in\b|` +
		`ProviderAuthError`).MatchString(text):
		failure.Cause = Credentials
	case mentions(text, "model") && mentions(text, "not found", "does not exist"),
		mentions(text, "entity was not found"):
		failure.Cause = UnknownModel
	case mentions(text, "ContextOverflowError"):
		failure.Cause = Overflow
	case code == http.StatusInternalServerError, mentions(text, "APIError", "overloaded", "fetch failed"):
		failure.Cause = Server
	}
	return failure
}

// acpLog joins the fragments of messages.
func acpLog(to io.Writer) logger {
	return &joiningLog{to: to, path: "params.update.content.text", kindOf: func(line []byte) string {
		if kind := gjson.GetBytes(line, "params.update.sessionUpdate").Str; strings.HasSuffix(kind, "_chunk") {
			return kind
		}
		return ""
	}}
}
