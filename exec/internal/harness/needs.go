package harness

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// Needs of the built-in agent are none: it calls its provider from outside, and only its shell is inside.
func (builtin) Needs() sandbox.Needs { return sandbox.Needs{} }

// Needs of a command are the files that it names, and what its tier's variables name.
func (c command) Needs() sandbox.Needs {
	words := strings.FieldsFunc(c.Command, func(r rune) bool { return strings.ContainsRune(" \t\n'\";=", r) })
	for i, word := range words {
		if rest, ok := strings.CutPrefix(word, "~/"); ok {
			word = filepath.Join(os.Getenv("HOME"), rest)
		}
		words[i] = os.ExpandEnv(word)
	}
	return withVariables(sandbox.Needs{Read: regularFiles(append(words, c.tier.Args...))}, c.tier)
}

func (a cliAgent) Needs() sandbox.Needs {
	needs := a.needs(a.tier)
	// Whoever has told a CLI not to look for a cloud's credentials means it in the sandbox too.
	needs.Env = append(needs.Env, "METADATA_SERVER_DETECTION", "AWS_EC2_METADATA_DISABLED")
	return withVariables(needs, a.tier)
}

// withVariables adds the servers and the files that an agent's own variables name.
func withVariables(needs sandbox.Needs, tier config.Tier) sandbox.Needs {
	values := slices.Collect(maps.Values(tier.Env))
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if _, replaced := tier.Env[name]; !replaced && sandbox.Matches(needs.Env, name) {
			values = append(values, value)
		}
	}
	needs.Hosts, needs.Read = append(needs.Hosts, hostsOf(values)...), append(needs.Read, regularFiles(values)...)
	return needs
}

func regularFiles(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !filepath.IsAbs(path) || !info.Mode().IsRegular()
	})
}

// hostsOf returns the host and port of each text that is a web address.
func hostsOf(texts []string) (hosts []string) {
	for _, text := range texts {
		address, err := url.Parse(text)
		if err != nil {
			continue
		}
		if usual := map[string]string{"http": "80", "https": "443"}[address.Scheme]; usual != "" && address.Hostname() != "" {
			hosts = append(hosts, net.JoinHostPort(strings.ToLower(address.Hostname()), cmp.Or(address.Port(), usual)))
		}
	}
	return hosts
}

// settingsText returns the tier's arguments and those of a CLI's files that exist, as one text.
func settingsText(tier config.Tier, dir string, names ...string) string {
	text := strings.Join(tier.Args, "\n")
	for _, name := range names {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		text += "\n" + string(content)
	}
	return text
}

// captured returns what a pattern's one group matches in a text.
func captured(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// serversIn finds the providers that a CLI's settings name, in JSON, TOML or a file of variables.
func serversIn(settings string) []string {
	return hostsOf(captured(`(?i)base_?url["']?\s*[:=]\s*["']?(https?://[^\s"',}]+)`, settings))
}

func inHome(tier config.Tier, name string) string { return filepath.Join(getenv(tier, "HOME"), name) }

// googleCloud adds what a CLI needs to use Vertex AI.
func googleCloud(needs sandbox.Needs, tier config.Tier) sandbox.Needs {
	needs.Env = append(needs.Env, "GOOGLE_*", "GCLOUD_PROJECT", "CLOUD_ML_REGION", "VERTEX_*")
	needs.Hosts = append(needs.Hosts, "*.googleapis.com")
	needs.Read = append(needs.Read, inHome(tier, ".config/gcloud/application_default_credentials.json"))
	return needs
}

// amazon adds what a CLI needs to use Bedrock.
func amazon(needs sandbox.Needs, tier config.Tier) sandbox.Needs {
	needs.Env = append(needs.Env, "AWS_*")
	needs.Hosts = append(needs.Hosts, "*.amazonaws.com")
	needs.Read = append(needs.Read, inHome(tier, ".aws"))
	return needs
}

func claudeNeeds(tier config.Tier) sandbox.Needs {
	folder := sandbox.Folder{
		Path:     claudeFolder(tier),
		Settings: []string{".claude.json", "settings.json", "CLAUDE.md", "agents", "commands", "hooks", "plugins", "rules", "skills"},
		Logins:   []string{".credentials.json"},
	}
	if getenv(tier, "CLAUDE_CONFIG_DIR") == "" {
		folder.Settings[0] = "../.claude.json"
	}
	settings := settingsText(tier, folder.Path, "settings.json")
	needs := sandbox.Needs{
		Env:     []string{"ANTHROPIC_*", "CLAUDE_*", "DISABLE_*", "MAX_THINKING_TOKENS"},
		Hosts:   append(serversIn(settings), "api.anthropic.com", "console.anthropic.com", "platform.claude.com", "claude.ai"),
		Folders: []sandbox.Folder{folder},
	}
	switch uses := func(name string) bool { return getenv(tier, name) != "" || strings.Contains(settings, name) }; {
	case uses("CLAUDE_CODE_USE_BEDROCK"):
		return amazon(needs, tier)
	case uses("CLAUDE_CODE_USE_VERTEX"):
		return googleCloud(needs, tier)
	}
	return needs
}

func claudeFolder(tier config.Tier) string {
	return cmp.Or(getenv(tier, "CLAUDE_CONFIG_DIR"), inHome(tier, ".claude"))
}

func codexNeeds(tier config.Tier) sandbox.Needs {
	dir := cmp.Or(getenv(tier, "CODEX_HOME"), inHome(tier, ".codex"))
	settings := settingsText(tier, dir, "config.toml")
	return sandbox.Needs{
		Env:   append(captured(`env_key\s*=\s*["']?(\w+)`, settings), "OPENAI_*", "CODEX_*"),
		Hosts: append(serversIn(settings), "api.openai.com", "auth.openai.com", "chatgpt.com"),
		Folders: []sandbox.Folder{{
			Path: dir, Settings: []string{"config.toml", ".env", "AGENTS.md", "prompts", "rules", "skills"}, Logins: []string{"auth.json"},
		}},
	}
}

func geminiNeeds(tier config.Tier) sandbox.Needs {
	dir := filepath.Join(cmp.Or(getenv(tier, "GEMINI_CLI_HOME"), getenv(tier, "HOME")), ".gemini")
	settings := settingsText(tier, dir, "settings.json", ".env")
	needs := sandbox.Needs{
		Env:   []string{"GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_CLOUD_*", "GOOGLE_GEMINI_*", "GOOGLE_GENAI_*"},
		Hosts: append(serversIn(settings), "generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com"),
		Folders: []sandbox.Folder{{
			Path:     dir,
			Settings: []string{"settings.json", ".env", "GEMINI.md", "trustedFolders.json", "google_accounts.json", "commands", "extensions", "policies", "skills"},
			Logins:   []string{"oauth_creds.json"},
		}},
	}
	if getenv(tier, "GOOGLE_GENAI_USE_VERTEXAI") != "" || strings.Contains(settings, "vertex-ai") {
		return googleCloud(needs, tier)
	}
	return needs
}

// openCodeHosts are those of the providers that OpenCode knows without being given an address.
var openCodeHosts = map[string][]string{
	"anthropic":      {"api.anthropic.com", "console.anthropic.com"},
	"deepseek":       {"api.deepseek.com"},
	"github-copilot": {"api.githubcopilot.com"},
	"google":         {"generativelanguage.googleapis.com"},
	"groq":           {"api.groq.com"},
	"mistral":        {"api.mistral.ai"},
	"openai":         {"api.openai.com", "auth.openai.com", "chatgpt.com"},
	"opencode":       {"opencode.ai"},
	"openrouter":     {"openrouter.ai"},
	"xai":            {"api.x.ai"},
}

func openCodeNeeds(tier config.Tier) sandbox.Needs {
	dir := filepath.Join(cmp.Or(getenv(tier, "XDG_CONFIG_HOME"), inHome(tier, ".config")), "opencode")
	data := filepath.Join(cmp.Or(getenv(tier, "XDG_DATA_HOME"), inHome(tier, ".local/share")), "opencode")
	files := []string{"config.json", "opencode.json", "opencode.jsonc"}
	settings := settingsText(tier, dir, files...) + getenv(tier, "OPENCODE_CONFIG_CONTENT")
	needs := sandbox.Needs{
		Env:   append(captured(`\{env:(\w+)\}`, settings), "OPENCODE_*", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
		Hosts: append(serversIn(settings), "models.dev"),
		Folders: []sandbox.Folder{
			{Path: dir, Settings: append(files, "AGENTS.md", "agent", "agents", "command", "commands", "skills")},
			{Path: data, Logins: []string{"auth.json"}},
		},
	}
	providers := captured(`^([\w-]+)/`, tier.Model)
	if len(providers) == 0 {
		providers = captured(`"model"\s*:\s*"([\w-]+)/`, settings)
	}
	if len(providers) == 0 { // it takes the first for which it finds a key
		providers = slices.Sorted(maps.Keys(openCodeHosts))
	}
	for _, provider := range providers {
		needs.Hosts = append(needs.Hosts, openCodeHosts[provider]...)
		needs.Env = append(needs.Env, strings.ToUpper(strings.ReplaceAll(provider, "-", "_"))+"_API_KEY")
		switch provider {
		case "google":
			needs.Env = append(needs.Env, "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY")
		case "google-vertex":
			needs = googleCloud(needs, tier)
		case "amazon-bedrock":
			needs = amazon(needs, tier)
		}
	}
	return needs
}
