package harness

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/git-ddx/git-ddx/gitstore/clip"
)

const (
	dropped = "[dropped to make room; call the tool again if you still need this]"
	// blank stands for a message with no text, which some servers refuse.
	blank = "(empty)"
	// leastOutput is the smallest piece of a tool's output that is worth showing, in bytes.
	leastOutput = 1000
)

// conversation is all that a model has been told and has said in one run.
type conversation struct {
	system, task string
	toolsSize    int
	turns        []*turn
	made         int // how many tool calls, including those of turns that are gone
}

// turn is a reply from the model, and what it was told in return.
type turn struct {
	text string
	// carried goes back as it came: fields of a chat message, or the items of a response. It holds the
	// reasoning, without which some models cannot go on from a tool call.
	carried    []field
	calls      []*toolCall
	correction string // if the reply was flawed
}

type toolCall struct {
	id, name, arguments, output string
	signature                   []field // goes back as it came
}

func (c *conversation) add(t turn) {
	for _, call := range t.calls {
		c.made++
		call.id = cmp.Or(call.id, fmt.Sprintf("call%05d", c.made))
	}
	c.turns = append(c.turns, &t)
}

// said is the turn's text, which may be empty only beside calls.
func (t *turn) said() string {
	if len(t.calls) == 0 && strings.TrimSpace(t.text) == "" {
		return blank
	}
	return t.text
}

// validArguments replaces broken arguments, since some servers refuse a history that holds them.
func (c *toolCall) validArguments() string {
	if gjson.Valid(c.arguments) && gjson.Parse(c.arguments).IsObject() {
		return c.arguments
	}
	return "{}"
}

// opening is the size in bytes of what every request begins with.
func (c *conversation) opening() int { return len(c.system) + len(c.task) + c.toolsSize }

// size is that of the next request in bytes, less the reasoning, whose size says little of its tokens.
func (c *conversation) size() int { return c.opening() + sizeOf(c.turns...) }

func sizeOf(turns ...*turn) (size int) {
	const framing = 40 // of a message
	for _, t := range turns {
		size += framing + len(t.text) + len(t.correction)
		for _, call := range t.calls {
			size += framing + len(call.arguments) + len(call.output)
		}
	}
	return size
}

// trim makes the conversation smaller in the way that loses least, and reports whether it could. The
// task stays, and so does at least part of the latest output, which the model has not seen yet.
func (c *conversation) trim() bool {
	if len(c.turns) == 0 {
		return false
	}
	older, latest := c.turns[:len(c.turns)-1], c.turns[len(c.turns)-1]
	switch {
	case dropBulk(older, sizeOf(c.turns...)/2):
		return true
	case sizeOf(latest) > sizeOf(older...) && (latest.shortenArguments() || latest.halveOutput()):
		return true
	}
	c.turns = c.turns[(len(older)+1)/2:]
	return len(older) > 0
}

// dropBulk empties the oldest turns until so many bytes are gone. The record of which calls were made stays.
func dropBulk(turns []*turn, goal int) (changed bool) {
	for _, t := range turns {
		if goal < 0 {
			break
		}
		before, hadReasoning := sizeOf(t), t.carried != nil
		t.carried = nil
		t.shortenArguments()
		for _, call := range t.calls {
			if len(call.output) > len(dropped) {
				call.output = dropped
			}
		}
		goal -= before - sizeOf(t)
		changed = changed || hadReasoning || sizeOf(t) < before
	}
	return changed
}

func (t *turn) shortenArguments() (changed bool) {
	const long = 500
	for _, call := range t.calls {
		if len(call.arguments) > long {
			call.arguments = fmt.Sprintf(`{"path":%s}`, jsonString(clip.Text(gjson.Get(call.arguments, "path").String(), long/10)))
			changed = true
		}
	}
	return changed
}

func (t *turn) halveOutput() (changed bool) {
	for _, call := range t.calls {
		if len(call.output) > leastOutput {
			call.output = clip.Text(call.output, len(call.output)/2)
			changed = true
		}
	}
	return changed
}
