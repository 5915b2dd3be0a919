package sandbox

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// Kind is the means by which programs are confined.
type Kind string

// The kinds of sandbox. Only Bubblewrap can show a folder at another path, or limit the network.
const (
	Off        Kind = "off"
	Bubblewrap Kind = "bubblewrap"
	Landlock   Kind = "Landlock"
	Seatbelt   Kind = "sandbox-exec"
)

// probeTimeout bounds the trial of a kind.
const probeTimeout = time.Minute

const optOut = "or set 'sandbox: {mode: off}' in " + config.File + " to let agents reach all that you can"

// machine says why each kind cannot run here, or nil if it can.
type machine struct {
	os                             string
	bubblewrap, landlock, seatbelt func() error
}

// thisMachine tries each kind once at most.
var thisMachine = machine{runtime.GOOS, once(probeBubblewrap), once(probeLandlock), once(probeSeatbelt)}

func once(probe func(context.Context) error) func() error {
	return sync.OnceValue(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		return probe(ctx)
	})
}

// Choose returns the strongest kind that works here, or why none can give what the settings ask.
func Choose(settings config.Sandbox) (Kind, error) { return thisMachine.choose(settings) }

func (m machine) choose(settings config.Sandbox) (Kind, error) {
	if !settings.On() {
		return Off, nil
	}
	kind, probe := Seatbelt, m.seatbelt
	noBubblewrap := hint.With(errors.New("bubblewrap needs Linux"),
		"run git-ddx in a Linux container or virtual machine")
	if m.os != "darwin" {
		kind, probe, noBubblewrap = Landlock, m.landlock, m.bubblewrap()
	}
	if noBubblewrap == nil {
		return Bubblewrap, nil
	}
	fix := hint.Of(noBubblewrap)
	if err := probe(); err != nil {
		return "", hint.With(fmt.Errorf("no sandbox works here: %w, and %w", noBubblewrap, err), "%s; %s", fix, optOut)
	}
	if settings.Network.Restricted {
		return "", hint.With(
			fmt.Errorf("%s cannot limit the network as 'sandbox.network' asks, and %w", kind, noBubblewrap),
			"%s; or set 'sandbox.network' to open in %s", fix, config.File)
	}
	return kind, nil
}

// Describe says which sandbox is in use, and what it does not stop.
func (k Kind) Describe(network config.Network) string {
	if k == Off {
		return "off, so agents and checks can reach your files, keys and network"
	}
	gaps := "reading outside your home, checkout and temporary folders"
	switch k {
	case Landlock:
		gaps += ", " + landlockGaps(landlockVersion())
	case Seatbelt:
		gaps = "reading your files outside the usual credential folders, or use of your keychain and SSH agent " +
			"(the profile passed its own test, but is otherwise untried on macOS)"
	}
	if !network.Restricted {
		return fmt.Sprintf("on, with %s; network: open. It does not stop %s", k, gaps)
	}
	return fmt.Sprintf("on, with %s; network: %s. It does not stop %s", k, network.Describe(), gaps)
}
