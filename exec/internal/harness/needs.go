package harness

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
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

// folderOf returns a CLI's folder: name in the folder that a variable names, or else inHome in the home folder.
func folderOf(tier config.Tier, variable, name, inHome string) sandbox.Folder {
	if base := getenv(tier, variable); base != "" {
		return sandbox.Folder{Variable: variable, Base: base, Name: name}
	}
	return sandbox.Folder{Variable: "HOME", Base: getenv(tier, "HOME"), Name: inHome}
}

func claudeNeeds(tier config.Tier) sandbox.Needs {
	folder := claudeFolder(tier)
	folder.Settings = []string{
		".claude.json", "settings.json", "CLAUDE.md", "agents", "commands", "hooks", "plugins", "rules", "skills",
	}
	folder.Logins = []string{".credentials.json"}
	if getenv(tier, "CLAUDE_CONFIG_DIR") == "" {
		folder.Settings[0] = "../.claude.json"
	}
	settings := settingsText(tier, folder.Path(), "settings.json")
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

// claudeFolder is named by CLAUDE_CONFIG_DIR in the sandbox, which puts .claude.json in it too. On macOS
// that variable would choose another login in the keychain.
func claudeFolder(tier config.Tier) sandbox.Folder {
	folder := folderOf(tier, "CLAUDE_CONFIG_DIR", "", ".claude")
	if runtime.GOOS == "darwin" {
		return folder
	}
	return sandbox.Folder{Variable: "CLAUDE_CONFIG_DIR", Base: folder.Path()}
}

func codexFolder(tier config.Tier) sandbox.Folder { return folderOf(tier, "CODEX_HOME", "", ".codex") }

// codexSettings returns the names of Codex's config files, each profile's among them, and their text.
func codexSettings(tier config.Tier) (files []string, text string) {
	dir := codexFolder(tier).Path()
	profiles, _ := fs.Glob(os.DirFS(dir), "*.config.toml")
	files = append(profiles, "config.toml")
	// Only the profile in use may add a key or a host.
	named := captured(`(?m)^(?:--profile|-p)[=\n](.+)$`, strings.Join(tier.Args, "\n"))
	for i := range named {
		named[i] += ".config.toml"
	}
	return files, settingsText(tier, dir, append(named, "config.toml")...)
}

func codexNeeds(tier config.Tier) sandbox.Needs {
	folder := codexFolder(tier)
	files, settings := codexSettings(tier)
	folder.Settings = append(files, ".env", "AGENTS.md", "prompts", "rules", "skills")
	folder.Logins = []string{"auth.json"}
	return sandbox.Needs{
		Env:     append(captured(`env_key\s*=\s*["']?(\w+)`, settings), "OPENAI_*", "CODEX_*"),
		Hosts:   append(serversIn(settings), "api.openai.com", "auth.openai.com", "chatgpt.com"),
		Folders: []sandbox.Folder{folder},
	}
}

func codexLoginOutside(tier config.Tier) error {
	_, settings := codexSettings(tier)
	dir := codexFolder(tier).Path()
	stores := captured(`(?m)^[^#\n]*cli_auth_credentials_store\s*=\s*["']?(\w+)`, settings)
	inKeyring := len(stores) > 0 && (stores[0] == "keyring" || stores[0] == "auto" && !hasFile(dir, "auth.json"))
	otherProvider := regexp.MustCompile(`(?m)^[^#\n]*\bmodel_provider\s*=|^--oss`).MatchString(settings)
	if !inKeyring || otherProvider || getenv(tier, "CODEX_API_KEY") != "" {
		return nil
	}
	return hint.With(errors.New("codex keeps its login in the system's keyring, which the sandbox cannot reach"),
		`set cli_auth_credentials_store = "file" in %s and run 'codex login', or export CODEX_API_KEY`,
		filepath.Join(dir, "config.toml"))
}

// geminiKeychain is the file that Gemini CLI uses where the system has no keychain.
const geminiKeychain = "gemini-credentials.json"

func geminiFolder(tier config.Tier) sandbox.Folder {
	return folderOf(tier, "GEMINI_CLI_HOME", ".gemini", ".gemini")
}

func geminiNeeds(tier config.Tier) sandbox.Needs {
	folder := geminiFolder(tier)
	folder.Settings = []string{
		"settings.json", ".env", "GEMINI.md", "trustedFolders.json", "google_accounts.json", geminiKeychain,
		"commands", "extensions", "policies", "skills",
	}
	folder.Logins = []string{"oauth_creds.json"}
	settings := settingsText(tier, folder.Path(), "settings.json", ".env")
	needs := sandbox.Needs{
		Env: []string{"GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_CLOUD_*", "GOOGLE_GEMINI_*", "GOOGLE_GENAI_*"},
		Hosts: append(serversIn(settings),
			"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com",
			"www.googleapis.com"),
		Folders: []sandbox.Folder{folder},
	}
	if getenv(tier, "GOOGLE_GENAI_USE_VERTEXAI") != "" || strings.Contains(settings, "vertex-ai") {
		return googleCloud(needs, tier)
	}
	return needs
}

func geminiLoginOutside(tier config.Tier) error {
	dir := geminiFolder(tier).Path()
	settings := settingsText(tier, dir, "settings.json", ".env") + settingsText(tier, ".", ".env", ".gemini/.env")
	var found bool
	switch chosen := captured(`"selectedType"\s*:\s*"([\w-]+)"`, settings); {
	case slices.Contains(chosen, "gemini-api-key"):
		found = getenv(tier, "GEMINI_API_KEY") != "" || strings.Contains(settings, "GEMINI_API_KEY")
	case slices.Contains(chosen, "oauth-personal"):
		found = hasFile(dir, "oauth_creds.json") || getenv(tier, "GEMINI_FORCE_ENCRYPTED_FILE_STORAGE") != "true"
	default:
		return nil
	}
	if found || hasFile(dir, geminiKeychain) || runtime.GOOS == "darwin" {
		return nil
	}
	return hint.With(
		fmt.Errorf("gemini has no login in %s, and the sandbox cannot reach one in the system's keychain", dir),
		"export GEMINI_API_KEY, or log in again with 'GEMINI_FORCE_FILE_STORAGE=true gemini'")
}

func hasFile(dir, name string) bool { return len(regularFiles([]string{filepath.Join(dir, name)})) > 0 }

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
	own := folderOf(tier, "XDG_CONFIG_HOME", "opencode", ".config/opencode")
	data := folderOf(tier, "XDG_DATA_HOME", "opencode", ".local/share/opencode")
	files := []string{"config.json", "opencode.json", "opencode.jsonc"}
	own.Settings = append(files, "AGENTS.md", "agent", "agents", "command", "commands", "skills")
	data.Logins = []string{"auth.json"}
	settings := settingsText(tier, own.Path(), files...) + getenv(tier, "OPENCODE_CONFIG_CONTENT")
	needs := sandbox.Needs{
		Env:     append(captured(`\{env:(\w+)\}`, settings), "OPENCODE_*", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
		Hosts:   append(serversIn(settings), "models.dev", "models.opencode.ai"),
		Folders: []sandbox.Folder{own, data},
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
