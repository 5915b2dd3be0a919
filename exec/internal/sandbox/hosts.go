package sandbox

import (
	"net"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox/relay"
)

// allowList holds names, addresses and patterns such as "*.example.com", each with or without a port.
type allowList []string

func (l allowList) allows(host, port string) bool {
	return slices.ContainsFunc(l, func(entry string) bool {
		name, onlyPort, err := net.SplitHostPort(entry)
		if err != nil {
			name, onlyPort = entry, port
		}
		domain, wild := strings.CutPrefix(name, "*")
		return port == onlyPort && (host == name || wild && strings.HasSuffix(host, domain))
	})
}

// loopback returns the entries that name a port of this machine. Clients use no proxy for those, so
// each is opened in the sandbox too.
func (l allowList) loopback() (addresses []string) {
	taken := map[string]bool{}
	for _, entry := range l {
		host, _, _ := net.SplitHostPort(entry)
		if (host == "localhost" || net.ParseIP(host).IsLoopback()) && !taken[relay.Numeric(entry)] {
			addresses, taken[relay.Numeric(entry)] = append(addresses, entry), true
		}
	}
	return addresses
}
