package setup

import (
	"context"
	"fmt"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// sandbox runs bubblewrap, since only that shows whether this machine lets it work.
func (d *doctor) sandbox(ctx context.Context) error {
	if d.cfg == nil {
		return nil
	}
	settings, unavailable := d.cfg.Sandbox, sandbox.Probe(ctx)
	switch {
	case settings.Wanted() && unavailable == nil:
		d.fine("on, with bubblewrap; network: %s", describeNetwork(settings.Network))
		return nil
	case settings.Mode == config.SandboxRequire:
		d.fail(Broken, fmt.Errorf("the sandbox is required, and cannot run: %w", unavailable))
		return nil
	case settings.Wanted():
		d.fail(Warning, fmt.Errorf("agents and checks can reach your files, keys and network, since the sandbox cannot run: %w", unavailable))
	case settings.Mode == "" && unavailable == nil:
		d.say(OK, "add 'sandbox: {mode: auto}' to "+config.File+", which works here", "off, so agents and checks can reach your files, keys and network")
	case settings.Mode == config.SandboxOff:
		d.fine("off, so agents and checks can reach your files, keys and network")
	}
	if leak := workspace.CheckoutLeak(d.repo.Root, d.cfg); leak != nil {
		d.fail(Warning, leak)
	}
	return nil
}

func describeNetwork(network config.Network) string {
	if !network.Restricted {
		return "open"
	}
	return strings.Join(append([]string{"the agent's provider"}, network.Hosts...), ", ")
}
