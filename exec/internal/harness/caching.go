package harness

import (
	"fmt"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// caching is how a model is asked to cache the prompt. Without a cache, every turn pays in full for the ones before.
type caching int

const (
	cacheUnasked   caching = iota // it does so by itself, or not at all
	cacheByRequest                // Anthropic's models through OpenRouter
	cacheByMessage                // models that Alibaba serves
)

const ephemeral = `{"type":"ephemeral"}`

func (c client) caching() caching {
	switch {
	case !c.provider.isOpenRouter():
		return cacheUnasked
	case strings.Contains(c.tier.Model, "anthropic/"):
		return cacheByRequest
	case mentions(c.tier.Model, "qwen/", "deepseek/deepseek-v3.2"):
		return cacheByMessage
	}
	return cacheUnasked
}

// markForCache asks for the task, and for everything up to the last message, to be cached.
func markForCache(x *exchange, messages []openai.ChatCompletionMessage) {
	const task = 1
	for _, i := range []int{task, len(messages) - 1} {
		part := fmt.Sprintf(`[{"type":"text","text":%s,"cache_control":%s}]`, jsonString(messages[i].Content), ephemeral)
		x.set(fmt.Sprintf("messages.%d.content", i), part)
	}
}
