package harness

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

// projectInstructions is for agents that do not load a project's instructions by themselves.
const projectInstructions = "If the project has an AGENTS.md or a CLAUDE.md, read it first and follow it.\n\n"

func opencode() cli {
	return cli{
		name: "opencode",
		npm:  "opencode-ai",
		// Which models there are depends on the user's providers, so this uses the one that they chose.
		tiers:         []config.Tier{{Power: 6}},
		manyProviders: true,
		prepare:       prepareOpenCode,
		limit:         limitOpenCode,
		needs:         openCodeNeeds,
		read:          readOpenCode,
		readStderr:    readOpenCodeLog,
	}
}

func prepareOpenCode(c call) (invocation, error) {
	how, err := limitOpenCode(c)
	// A title saves the request that would make one up.
	how.args = slices.Concat([]string{"run", "--format=json", "--title=git-ddx", "--dir=" + c.seenDir()},
		flag("--model", c.tier.Model), flag("--variant", c.tier.Effort), how.args)
	how.prompt = projectInstructions + c.Prompt
	for _, image := range c.Images {
		how.args = append(how.args, "--file="+image)
	}
	if !c.ReadOnly {
		how.args = append(how.args, "--auto")
	}
	return how, err
}

func limitOpenCode(c call) (invocation, error) {
	how := invocation{
		// Only the log tells of retries.
		args: append([]string{"--pure", "--print-logs", "--log-level=ERROR"}, c.tierArgs("--auto", "--agent")...),
		// It would edit the project's own opencode.json, and that edit would land.
		env: []string{"OPENCODE_DISABLE_PROJECT_CONFIG=1"},
	}
	if c.ReadOnly {
		// Its plan agent would still let the shell write.
		how.env = append(how.env, `OPENCODE_PERMISSION={"*":"deny","read":"allow","grep":"allow","glob":"allow"}`)
	}
	return how, nil
}

type openCodeEvent struct {
	Type string
	Part struct {
		Text, Tool, Reason string
		State              struct {
			Input         toolInput
			Output, Error string
		}
		Cost   amount
		Tokens struct {
			Input, Output, Reasoning amount
			Cache                    struct{ Read, Write amount }
		}
	}
	Error struct {
		Name string
		Data struct {
			Message, ResponseBody string
			StatusCode            int
			ResponseHeaders       map[string]string
		}
	}
}

func readOpenCode(r *report, line []byte) {
	event, _ := decode[openCodeEvent](line)
	switch part := event.Part; event.Type {
	case "step_start":
		r.finished, r.failure, r.counted = false, nil, false
		r.progress(said, "")
	case "text":
		r.answer = part.Text
		r.progress(said, part.Text)
	case "tool_use":
		r.progress(called, part.State.Input.describe(part.Tool))
		r.progress(returned, cmp.Or(part.State.Output, part.State.Error))
		if mentions(part.State.Error, "rejected permission", "rule which prevents you") {
			r.deny(part.State.Input.describe(part.Tool))
		}
	case "step_finish":
		used := part.Tokens
		r.use("", tokens{
			used.Input + used.Cache.Read + used.Cache.Write, used.Cache.Read, used.Cache.Write,
			used.Output + used.Reasoning,
		})
		r.costUSD, r.counted = r.costUSD+float64(part.Cost), true
		if part.Reason == "stop" {
			r.finish(nil)
		}
	case "error":
		if r.failure == nil || r.failure.Cause != UnknownModel {
			r.finish(openCodeFailure(event))
		}
	}
}

func openCodeFailure(event openCodeEvent) *Failure {
	data := event.Error.Data
	if data.StatusCode != 0 {
		return httpFailure(data.StatusCode, headerOf(data.ResponseHeaders), []byte(cmp.Or(data.ResponseBody, data.Message)))
	}
	cause := map[string]Cause{"APIError": Server, "ContextOverflowError": Overflow, "ProviderAuthError": Credentials}[event.Error.Name]
	return fail(cmp.Or(cause, Crash), cmp.Or(data.Message, event.Error.Name))
}

// readOpenCodeLog finds what the events leave out: that it is waiting to retry, and that a model is unknown.
func readOpenCodeLog(r *report, line []byte) {
	if !strings.HasPrefix(string(line), "timestamp=") {
		return
	}
	if match := regexp.MustCompile(`ProviderModelNotFoundError: ([^"\\]*)`).FindSubmatch(line); match != nil {
		r.finish(fail(UnknownModel, string(match[1])))
	}
	match := regexp.MustCompile(`message="stream error".* error\.error="AI_APICallError: (.*)"`).FindSubmatch(line)
	if match == nil || r.finished {
		return
	}
	switch message := string(match[1]); {
	case mentions(message, "current quota"):
		r.retrying = fail(Quota, message)
	case mentions(message, "rate limit", "rate-limit", "usage limit", "too many requests", "exhausted"):
		r.retrying = fail(RateLimit, message)
	}
	r.show(step{troubled, string(match[1])})
}
