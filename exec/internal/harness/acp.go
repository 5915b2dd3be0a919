package harness

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// acpName stands in a log's header for any agent that speaks the Agent Client Protocol.
const acpName = "acp"

// acpLinger is how long an agent has to exit once its turn is over, and to end its turn once that is cancelled.
const acpLinger = 2 * time.Second

// openACP returns an agent that is started by a line of shell, and spoken to on its stdin and stdout.
func openACP(tier config.Tier, settings config.Harness) (Agent, error) {
	if tier.Provider != "" {
		return nil, hint.With(fmt.Errorf("harness '%s' cannot use provider '%s'", tier.Harness, tier.Provider),
			"providers are for '--harness agent'; an ACP agent has its own settings for them")
	}
	behind := cliBehind(settings.ACP)
	c := cli{
		name: tier.Harness, acp: true, read: readACP, logger: acpLog,
		readStderr: behind.readStderr, loginOutside: behind.loginOutside, manyProviders: behind.manyProviders,
		prepare: func(c call) (how invocation, err error) {
			how.args = c.tier.Args
			if behind.limit != nil {
				how, err = behind.limit(c)
			}
			how.args, how.prompt = shellLine(settings.ACP, how.args)[1:], projectInstructions+c.Prompt
			return how, err
		},
		needs: func(tier config.Tier) (needs sandbox.Needs) {
			if behind.needs != nil {
				needs = behind.needs(tier)
			}
			needs.Read = append(needs.Read, command{tier, config.Harness{Command: settings.ACP}}.Needs().Read...)
			return needs
		},
	}
	return cliAgent{
		cli: c, tier: tier, settings: settings, program: shellLine("", nil)[0], patience: defaultPatience,
		linger: acpLinger,
	}, nil
}

// cliBehind returns what is known of the program that a line of shell starts: where it keeps its login, and how its
// own tools are limited. The protocol says neither. For any other program it returns the zero value.
func cliBehind(line string) cli {
	words := slices.DeleteFunc(strings.Fields(line),
		regexp.MustCompile(`^(?:-|\w+=|(?:exec|env|npx|bunx)$)`).MatchString)
	if len(words) == 0 {
		return cli{}
	}
	var behind cli
	switch program, _, _ := strings.Cut(path.Base(words[0]), "@"); program {
	case "gemini", "gemini-cli":
		behind = gemini()
	case "opencode", "opencode-ai":
		behind = opencode()
	case "claude-agent-acp", "claude-code-acp":
		behind.needs = claudeNeeds
	case "codex-acp":
		behind.needs = codexNeeds
	}
	if strings.ContainsAny(strings.TrimSpace(line), ";|&\n") { // further arguments would go to another program
		behind.limit = nil
	}
	return behind
}
