package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// projectCommands are those that set a project up and look after it.
func projectCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		newInitCmd(a), newDoctorCmd(a), newDeinitCmd(a), newPersonaCmd(a),
		newInstallCmd(a), newUninstallCmd(a), newInstalledCmd(a), newUpdatePluginsCmd(a),
		newCompletionCmd(a), newManualCmd(a), newGCCmd(a), newVersionCmd(a),
	}
}

// initialised opens a repository that uses git-ddx, for a command that needs neither beads nor claims.
func (a *app) initialised(ctx context.Context) (*gitstore.Repo, error) {
	repo, err := a.repository(ctx)
	if err != nil {
		return nil, err
	}
	return repo, config.Initialised(repo.Root)
}
