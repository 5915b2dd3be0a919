package main

import "github.com/spf13/cobra"

func newBeadCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "bead",
		GroupID: groupWork,
		Short:   "Write down, find and change beads",
	}
	cmd.AddCommand(newBeadCreateCmd(a))
	return cmd
}
