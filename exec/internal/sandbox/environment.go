package sandbox

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox/relay"
)

// plainVariables are passed to every command. A name that ends in * stands for all that begin with it.
var plainVariables = []string{
	"USER", "LOGNAME", "SHELL", "TERM", "LANG", "LANGUAGE", "LC_*", "TZ", "CI", "NO_COLOR", "DO_NOT_TRACK",
	"EMAIL", "GIT_AUTHOR_*", "GIT_COMMITTER_*", "GIT_CONFIG_NOSYSTEM",
	"CC", "CXX", "CGO_ENABLED", "GOFLAGS", "GOTOOLCHAIN", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "RUSTFLAGS", "RUSTUP_TOOLCHAIN",
	"PYENV_VERSION", "RBENV_VERSION", "NPM_CONFIG_REGISTRY", "npm_config_registry", "PIP_INDEX_URL", "UV_DEFAULT_INDEX",
}

// pathVariables are passed too, and what they name is shown.
var pathVariables = []string{
	"GOROOT", "JAVA_HOME", "RUSTUP_HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "RBENV_ROOT", "ASDF_DIR", "ASDF_DATA_DIR", "VOLTA_HOME",
	"PYTHONPATH", "NODE_PATH", "PKG_CONFIG_PATH", "LD_LIBRARY_PATH",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
}

// Matches reports whether one of the patterns stands for a variable's name.
func Matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return name == pattern || wild && strings.HasPrefix(name, prefix)
	})
}

// passes decides on one variable of the worker's. own are the patterns of an agent's own variables.
func (s *Sandbox) passes(own []string, name, value string) bool {
	settings := s.project.Config.Sandbox
	switch {
	case Matches(settings.Env, name), Matches(own, name):
		return true
	case Matches(relay.ProxyVariables, name): // in a network of its own, they name our proxy
		return !settings.Network.Restricted
	case Matches(plainVariables, name), Matches(pathVariables, name):
		return !strings.Contains(value, "@") || !regexp.MustCompile(`://[^/\s]*@`).MatchString(value) // an address with a login
	}
	return false
}

// passed returns a variable as the project's commands inherit it.
func (s *Sandbox) passed(name string) string {
	if value := os.Getenv(name); s.passes(nil, name, value) {
		return value
	}
	return ""
}
