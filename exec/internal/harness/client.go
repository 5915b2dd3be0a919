package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/git-ddx/git-ddx/exec/internal/harness/tools"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

const maxResponse = 32 << 20

// client asks one model for replies, by either of OpenAI's APIs.
type client struct {
	provider provider
	tier     config.Tier
	tools    []openai.FunctionDefinition
}

func newClient(p provider, tier config.Tier, specs []tools.Spec) client {
	c := client{provider: p, tier: tier}
	for _, spec := range specs {
		c.tools = append(c.tools, openai.FunctionDefinition{Name: spec.Name, Description: spec.Description, Parameters: spec.Schema()})
	}
	return c
}

// toolsSize is how many bytes of each request describe the tools.
func (c client) toolsSize() int {
	described, _ := json.Marshal(c.tools)
	return len(described)
}

// next makes one request. The reply's usage is filled in even after a failure, which may be charged for.
func (c client) next(ctx context.Context, talk *conversation) (reply, *Failure) {
	x := &exchange{}
	settings := openai.DefaultConfig(c.provider.key(c.tier))
	settings.BaseURL, settings.HTTPClient = c.provider.BaseURL, x
	c.extend(x)
	send := c.chat
	if c.provider.api() == config.APIResponses {
		send = c.respond
	}
	got, err := send(ctx, openai.NewClientWithConfig(settings), x, talk)
	got.tokens, got.costUSD = usageOf(x.body.Get("usage"))
	got.fromOllama = x.body.Get("system_fingerprint").String() == "fp_ollama"

	var failure *Failure
	status, problem := x.problem()
	switch {
	case x.status == 0:
		dial, _ := errors.AsType[*net.OpError](err)
		got.unreachable = dial != nil && dial.Op == "dial"
		failure = fail(Server, fmt.Sprint(err))
	case problem != nil && unreadableCall(problem):
		got.ending = garbled
	case problem != nil:
		failure = c.refusal(status, x.header, problem)
	case got.ending == absent:
		failure = fail(Server, fmt.Sprintf("the response has no reply in it: %q", x.text))
	case got.ending == failed:
		failure = fail(Server, "the reply broke off with an error")
	}
	if failure != nil {
		failure.Message = fmt.Sprintf("provider '%s': %s", c.provider.name, failure.Message)
	}
	return got, failure
}

// extend adds the settings that only OpenRouter knows.
func (c client) extend(x *exchange) {
	if !c.provider.isOpenRouter() {
		return
	}
	if c.tier.Effort != "" {
		x.set("reasoning.effort", jsonString(c.tier.Effort))
	}
	if c.caching() == cacheByRequest {
		x.set("cache_control", ephemeral)
	}
}

func (c client) refusal(status int, header http.Header, body []byte) *Failure {
	failure := httpFailure(status, header, body)
	noSuchPath := (status == http.StatusNotFound || status == http.StatusMethodNotAllowed) && !mentions(failure.Message, "model", "endpoints")
	switch speaksResponses := c.provider.api() == config.APIResponses; {
	case speaksResponses && noSuchPath:
		failure.Cause = Unsuitable
		failure.Hint = fmt.Sprintf("check 'base_url', or set 'api: chat', under providers.%s in %s", c.provider.name, config.File)
	case !speaksResponses && status < http.StatusInternalServerError && mentions(failure.Message, "v1/responses"):
		failure.Cause = Unsuitable
		failure.Hint = fmt.Sprintf("set 'api: responses' under providers.%s in %s", c.provider.name, config.File)
	}
	return failure
}

// usageOf reads the usage of either API, and the cost that OpenRouter adds to it. With the user's own
// key for the model's vendor, that cost is only a fee, and the vendor's charge comes on top.
func usageOf(usage gjson.Result) (used tokens, costUSD *float64) {
	count := func(chat, responses string) amount {
		return amount(max(usage.Get(chat).Int(), usage.Get(responses).Int(), 0))
	}
	used = tokens{
		input:  count("prompt_tokens", "input_tokens"),
		cached: count("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens"),
		output: count("completion_tokens", "output_tokens"),
	}
	cost := usage.Get("cost")
	if cost.Type != gjson.Number || cost.Num < 0 {
		return used, nil
	}
	if usage.Get("is_byok").Bool() {
		cost.Num += usage.Get("cost_details.upstream_inference_cost").Float()
	}
	return used, &cost.Num
}

// exchange carries one request for the library, whose types hold only OpenAI's own fields. It adds
// other vendors' fields to the request, and keeps the response so that theirs can be read from it.
type exchange struct {
	additions []field

	status int // 0 until a whole response has come
	header http.Header
	text   []byte
	body   gjson.Result // empty unless text is JSON
}

// field is a JSON value, and its path in a document.
type field struct{ path, json string }

func (x *exchange) set(path, json string) { x.additions = append(x.additions, field{path, json}) }

func (x *exchange) Do(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	for _, f := range x.additions {
		if body, err = sjson.SetRawBytes(body, f.path, []byte(f.json)); err != nil {
			return nil, err
		}
	}
	extended, err := http.NewRequestWithContext(request.Context(), request.Method, request.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	extended.Header = request.Header
	response, err := http.DefaultClient.Do(extended)
	if err != nil {
		return nil, err
	}
	x.text, err = io.ReadAll(io.LimitReader(response.Body, maxResponse))
	_ = response.Body.Close()
	if err != nil {
		return nil, err
	}
	x.status, x.header = response.StatusCode, response.Header
	if gjson.ValidBytes(x.text) {
		x.body = gjson.ParseBytes(x.text)
	}
	response.Body = io.NopCloser(bytes.NewReader(x.text))
	return response, nil
}

// problem returns the error that a response holds, or a nil body. Some errors come with status 200,
// and are given the status that they name.
func (x *exchange) problem() (status int, body []byte) {
	if x.status >= http.StatusBadRequest {
		return x.status, append([]byte{}, x.text...)
	}
	for _, holder := range []gjson.Result{x.body, x.body.Get("choices.0")} {
		problem := holder.Get("error")
		if len(problem.Map()) == 0 && problem.Str == "" {
			continue
		}
		if status = int(problem.Get("code").Int()); status < http.StatusBadRequest {
			status = http.StatusBadGateway
		}
		return status, []byte(holder.Raw)
	}
	return 0, nil
}

// present returns those of an object's named fields that have a value.
func present(object gjson.Result, names ...string) (fields []field) {
	for _, name := range names {
		if value := object.Get(name); value.Type != gjson.Null {
			fields = append(fields, field{name, value.Raw})
		}
	}
	return fields
}

func jsonString(text string) string { return string(gjson.AppendJSONString(nil, text)) }
