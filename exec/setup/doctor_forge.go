package setup

import (
	"context"
	"errors"

	"github.com/git-ddx/git-ddx/exec/internal/forge"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// forge checks the access to the host's API, if the project lands by pull request or names its host.
func (d *doctor) forge(ctx context.Context) error {
	named, _ := d.repo.Setting("ddx.forge")
	if d.cfg == nil || d.ledger == nil || !d.ledger.Online() || d.cfg.Land != config.LandBranch && named == "" {
		return nil
	}
	location, err := forge.LocateProject(ctx, d.repo)
	var client *forge.Client
	if err == nil {
		client, err = forge.Connect(ctx, location)
	}
	if errors.Is(err, forge.ErrUnknown) || errors.Is(err, forge.ErrNoToken) {
		d.fail(Warning, forge.Explain(err, "no pull request is opened or followed"))
		return nil
	} else if err != nil {
		return err
	}
	access, err := client.Access(ctx)
	if err != nil {
		return forge.Explain(err, "cannot read "+location.String())
	}
	who := "the token"
	if access.User.Login != "" {
		who = access.User.Login
	}
	if !access.CanWrite {
		d.say(Warning, "that will do for requests from a fork; otherwise use the token of somebody with write access",
			"%s may not write to %s, so it cannot merge, and may not be told whose feedback counts", who, location)
	}
	if err := client.Audit(ctx); err != nil {
		d.fail(Warning, err)
	}
	d.fine("%s may write to %s (%s)", who, location, location.Kind)
	return nil
}
