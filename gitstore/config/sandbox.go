package config

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// SandboxMode says whether attempts run in the sandbox.
type SandboxMode string

// The kinds of SandboxMode. The last two mean the same: no attempt starts where no sandbox works.
const (
	SandboxOff     SandboxMode = "off"
	SandboxAuto    SandboxMode = "auto"
	SandboxRequire SandboxMode = "require"
)

// Sandbox is what the programs of an attempt may reach.
type Sandbox struct {
	// Mode is empty if no file sets it, which means on.
	Mode    SandboxMode `yaml:"mode"`
	Network Network     `yaml:"network"`
	// Read and Write are further paths. A relative one starts at the top of the checkout.
	Read  List `yaml:"read"`
	Write List `yaml:"write"`
	// Env names further variables to pass. A name that ends in * stands for all that begin with it.
	Env List `yaml:"env"`
}

// On reports whether attempts run in the sandbox.
func (s Sandbox) On() bool { return s.Mode != SandboxOff }

func (s *Sandbox) validate() error {
	if s.Mode != "" {
		if err := oneOf("sandbox.mode", &s.Mode, SandboxOff, SandboxAuto, SandboxRequire); err != nil {
			return err
		}
	}
	for _, path := range slices.Concat(s.Read, s.Write) {
		if strings.TrimSpace(path) == "" {
			return fmt.Errorf("'sandbox.read' and 'sandbox.write' must list paths, not '%s'", path)
		}
	}
	for i, name := range s.Env {
		s.Env[i] = strings.TrimPrefix(strings.TrimSpace(name), "$")
		// The item is not quoted, since it may hold a secret.
		if !regexp.MustCompile(`^[A-Za-z_]\w*\*?$`).MatchString(s.Env[i]) {
			return fmt.Errorf("item %d of 'sandbox.env' must be a variable's name without a value, such as DATABASE_URL or NPM_*", i+1)
		}
	}
	return nil
}

// Network is written as "open", "none" or a list of hosts. The zero value is open.
type Network struct {
	// Restricted limits the network to Hosts and the agent's provider.
	Restricted bool
	// Hosts are in lower case. Each is a name, an address or "*.domain", with or without a port.
	Hosts []string
}

// Describe lists what a restricted network allows.
func (n Network) Describe() string {
	return strings.Join(append([]string{"the agent's provider"}, n.Hosts...), ", ")
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (n *Network) UnmarshalYAML(node *yaml.Node) error {
	word := strings.ToLower(strings.TrimSpace(node.Value))
	switch {
	case word == "open" || word == "none":
		*n = Network{Restricted: word == "none"}
		return nil
	case node.Kind != yaml.SequenceNode && !strings.ContainsAny(word, ".:"):
		return fmt.Errorf("line %d: 'sandbox.network' must be open, none or a list of hosts", node.Line)
	}
	var hosts List
	if err := node.Decode(&hosts); err != nil {
		return err
	}
	for i, written := range hosts {
		hosts[i] = strings.ToLower(strings.TrimSpace(written))
		if !validHost(hosts[i]) {
			return fmt.Errorf("line %d: '%s' in 'sandbox.network' is not a host such as example.com, *.example.com or localhost:5432", node.Line, written)
		}
	}
	*n = Network{Restricted: true, Hosts: hosts}
	return nil
}

func validHost(entry string) bool {
	host, port, err := net.SplitHostPort(entry)
	if err != nil {
		host, port = entry, "1"
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 || host == "open" || host == "none" {
		return false
	}
	return net.ParseIP(host) != nil || regexp.MustCompile(`^(\*\.)?[\w-]+(\.[\w-]+)*$`).MatchString(host)
}

// CheckoutWorktrees is the place for the pool inside the checkout.
const CheckoutWorktrees = Dir + "/worktrees"

// DefaultWorktrees returns the default of 'worktrees': a folder in the user's cache or, for a user
// who has no home, [CheckoutWorktrees].
func DefaultWorktrees() string {
	cache, err := os.UserCacheDir()
	if err != nil || !filepath.IsAbs(cache) {
		return CheckoutWorktrees
	}
	return filepath.Join(cache, "git-ddx", "worktrees")
}
