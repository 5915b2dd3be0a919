package gitstore

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// noPush stands in a private git directory for the address of a remote that may only be fetched from.
const noPush = "/git-ddx/pushes/after/review"

// configEntry is one value of git's configuration.
type configEntry struct {
	scope, key, value string
	// bare is set for a key with no "=", which means true.
	bare bool
}

// parts splits the key. The subsection may be empty.
func (e configEntry) parts() (section, subsection, name string) {
	section, rest, _ := strings.Cut(e.key, ".")
	dot := strings.LastIndex(rest, ".")
	return section, rest[:max(dot, 0)], rest[dot+1:]
}

func (e configEntry) local() bool { return e.scope == "local" || e.scope == "worktree" }

// shareable reports whether project code may be given the entry: it holds no credential, leads to
// no remote, and does not describe the user's own git directory.
func (e configEntry) shareable() bool {
	section, _, name := e.parts()
	switch section {
	case "credential", "sendemail", "imap", "remote", "remotes", "branch", "include", "includeif", "maintenance", "hook":
		return false
	case "http":
		return slices.Contains([]string{"proxy", "sslcainfo", "sslcapath", "sslverify", "version", "postbuffer"}, name)
	case "url": // in a file these mostly lead to SSH, for which the sandbox has no key
		return e.scope == "command"
	case "extensions":
		return name == "objectformat" || name == "partialclone"
	case "core":
		return !slices.Contains([]string{"bare", "worktree", "hookspath", "fsmonitor", "sshcommand", "askpass"}, name)
	}
	return !strings.Contains(name, "token") && !strings.Contains(name, "password") && !strings.Contains(name, "secret")
}

// private returns the config file of a private git directory. It repeats the user's global settings,
// because those that are included by the repository's path would not be found from there.
func (c gitConfig) private(isTop, hooks bool) string {
	var entries, last []configEntry
	for _, e := range c.entries {
		section, remote, name := e.parts()
		// A submodule is moved by fetching, and a partial clone fetches what it lacks.
		fetches := !isTop || c.values["remote."+remote+".promisor"] == "true" || c.values["extensions.partialclone"] == remote
		switch {
		case section == "remote" && fetches && name == "url":
			entries = append(entries, e, configEntry{key: "remote." + remote + ".pushurl", value: noPush})
		case section == "remote" && fetches && slices.Contains([]string{"fetch", "promisor", "partialclonefilter"}, name),
			section == "hook" && hooks, e.shareable():
			entries = append(entries, e)
		case e.key == "core.hookspath" && !e.local():
			last = append(last, configEntry{key: e.key, value: ".git/hooks"})
		}
	}
	return configText(slices.Concat(entries, last, unattended))
}

// unattended are the settings with which git asks for no key and leaves nothing running.
var unattended = []configEntry{
	{key: "commit.gpgsign", value: "false"},
	{key: "tag.gpgsign", value: "false"},
	{key: "core.fsmonitor", value: "false"},
	{key: "core.splitindex", value: "false"}, // so that Leave can read the index
	{key: "maintenance.auto", value: "false"},
	{key: "gc.auto", value: "0"},
}

// ShareableConfig returns, as a config file, the user's settings that are not the repository's own,
// less those that hold credentials.
func (r *Repo) ShareableConfig() (string, error) {
	config, err := r.settings.Load().config()
	entries := slices.DeleteFunc(slices.Clone(config.entries), func(e configEntry) bool { return e.local() || !e.shareable() })
	return configText(append(entries, unattended...)), err
}

// GlobalConfig returns a config file that can stand in for the user's global one. It includes theirs, and
// repeats its harmless settings, since 'git config --global' follows no include.
func (r *Repo) GlobalConfig() (string, error) {
	home := os.Getenv("HOME")
	xdg := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	files := []string{filepath.Join(xdg, "git", "config"), filepath.Join(home, ".gitconfig")}
	if file, set := os.LookupEnv("GIT_CONFIG_GLOBAL"); set {
		files = []string{file}
	}
	var entries []configEntry
	for _, file := range files {
		if filepath.IsAbs(file) {
			entries = append(entries, configEntry{key: "include.path", value: file})
		}
	}
	config, err := r.settings.Load().config()
	for _, e := range config.entries {
		// A value with a login in it would be repeated without that.
		if e.scope == "global" && e.shareable() && !strings.Contains(e.value, "://") {
			entries = append(entries, e)
		}
	}
	return configText(entries), err
}

// configText writes entries as a file, without the name and password in any web address.
func configText(entries []configEntry) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	login := regexp.MustCompile(`(https?://)[^/\s]*@`)
	var text strings.Builder
	for _, e := range entries {
		section, subsection, name := e.parts()
		if subsection != "" {
			section += ` "` + quote.Replace(login.ReplaceAllString(subsection, "$1")) + `"`
		}
		if !e.bare {
			name += ` = "` + quote.Replace(login.ReplaceAllString(e.value, "$1")) + `"`
		}
		text.WriteString("[" + section + "]\n\t" + name + "\n")
	}
	return text.String()
}
