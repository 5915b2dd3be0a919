package setup

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
)

// sandbox says which one is in use, and what that does not stop.
func (d *doctor) sandbox(context.Context) error {
	if d.cfg == nil {
		return nil
	}
	kind, err := sandbox.Choose(d.cfg.Sandbox)
	if err != nil {
		d.fail(Broken, err)
		return nil
	}
	d.fine("%s", kind.Describe(d.cfg.Sandbox.Network))
	if kind != sandbox.Off {
		return nil
	}
	if leak := workspace.CheckoutLeak(d.repo.Root, d.cfg); leak != nil {
		d.fail(Warning, leak)
	}
	return nil
}
