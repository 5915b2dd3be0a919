package harness

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

// A token of code or prose takes between these many bytes, as a rule.
const (
	denseToken = 3
	looseToken = 4
)

// workableWindow is the least, in tokens, in which a task survives having its history trimmed.
const workableWindow = 8192

// window keeps a conversation within a model's context.
type window struct {
	tokens int // 0 if unknown
	// byOllama is set if tokens is Ollama's own setting, and not the config's.
	byOllama bool
	// counted is the server's count of the last request's tokens, and countedSize that request's size.
	counted, countedSize int
}

// room is how many tokens a request may hold. The rest is left for the reply.
func (w *window) room() int { return w.tokens * 3 / 4 }

func (w *window) fits(talk *conversation) bool {
	estimate := max(talk.size()/looseToken, w.counted+(talk.size()-w.countedSize)/denseToken)
	return w.tokens == 0 || estimate <= w.room()
}

// outputLimit is how many bytes each of a turn's calls may return: together, half of what the task leaves free.
func (w *window) outputLimit(talk *conversation, calls int) int {
	if w.tokens == 0 {
		return math.MaxInt
	}
	free := w.room()*denseToken - talk.opening()
	return max(free/2/calls, leastOutput)
}

// lostInput reports that the server counted too few tokens to have read a whole request: far fewer
// than its size calls for, or fewer than in a smaller one before it.
func (w *window) lostInput(talk *conversation, counted int) bool {
	corrected := len(talk.turns) > 0 && talk.turns[len(talk.turns)-1].correction != "" // after which a template may drop the reasoning
	shrank := counted < w.counted && talk.size() > w.countedSize && !corrected
	return counted > 0 && (shrank || talk.size() > counted*looseToken*7/4)
}

// tooSmall is the failure of a conversation that cannot be made to fit.
func (w *window) tooSmall(p provider) *Failure {
	if w.byOllama {
		return ollamaTooSmall(fmt.Sprintf("Ollama gives it a context of only %d tokens, and would drop the task without saying so", w.tokens))
	}
	return fail(Overflow, fmt.Sprintf("the task does not fit in %d tokens (providers.%s.context_window)", w.tokens, p.name))
}

func ollamaTooSmall(message string) *Failure {
	failure := fail(Unsuitable, message+": raise OLLAMA_CONTEXT_LENGTH")
	failure.Hint = "start Ollama's server with OLLAMA_CONTEXT_LENGTH=32768 or more"
	return failure
}

// ollamaWindow asks Ollama what context it has given a model that is loaded. It returns 0 if it is not told.
func ollamaWindow(ctx context.Context, p provider, tier config.Tier) int {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	address := strings.TrimSuffix(strings.TrimRight(p.BaseURL, "/"), "/v1") + "/api/ps"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0
	}
	if key := p.key(tier); key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	for _, model := range gjson.GetBytes(body, "models").Array() {
		if name := model.Get("name").String(); strings.EqualFold(name, tier.Model) || strings.EqualFold(name, tier.Model+":latest") {
			return int(model.Get("context_length").Int())
		}
	}
	return 0
}
