package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// projectCommands are those that set a project up and look after it.
func projectCommands(c *cli) []*cobra.Command {
	return []*cobra.Command{
		newInitCmd(c), newDoctorCmd(c), newDeinitCmd(c), newPersonaCmd(c), newMCPCmd(c),
		newInstallCmd(c), newUninstallCmd(c), newInstalledCmd(c), newUpdatePluginsCmd(c),
		newCompletionCmd(c), newManualCmd(c), newGCCmd(c), newVersionCmd(c),
	}
}

// initialised opens a repository that uses git-ddx, for a command that needs neither beads nor claims.
func (c *cli) initialised(ctx context.Context) (*gitstore.Repo, error) {
	repo, err := c.repository(ctx)
	if err != nil {
		return nil, err
	}
	return repo, config.Initialised(repo.Root)
}
