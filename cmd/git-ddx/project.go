package main

import "github.com/spf13/cobra"

// projectCommands are those that set a project up and look after it.
func projectCommands(a *app) []*cobra.Command {
	return []*cobra.Command{newInitCmd(a), newVersionCmd(a)}
}
