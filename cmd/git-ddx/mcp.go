package main

import (
	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/mcpserver"
)

func newMCPCmd(c *cli) *cobra.Command {
	var project string
	cmd := &cobra.Command{
		Use:     "mcp",
		GroupID: groupProject,
		Short:   "Serve the beads to an assistant, over MCP on stdio",
		Long: `Serve the beads over the Model Context Protocol on stdin and stdout, so that an assistant
in an editor or a chat can plan and follow work. No tool starts an agent or lands code.`,
		Example: `  claude mcp add ddx -- git ddx mcp`,
		Args:    needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := app.Locate(project)
			if err != nil {
				return err
			}
			return mcpserver.Serve(cmd.Context(), mcpserver.Config{Dir: dir, Settings: c.settings, Version: programVersion()})
		},
	}
	bindProject(cmd, &project)
	return cmd
}
