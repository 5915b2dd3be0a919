package main

import (
	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/gitstore"
)

// version is set by the linker.
var version = "dev"

func newVersionCmd(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		GroupID: groupProject,
		Short:   "Print the version, and whether libgit2 is linked",
		Args:    needs(),
		RunE: func(*cobra.Command, []string) error {
			backend := "git plumbing only"
			if linked := gitstore.Libgit2Version(); linked != "" {
				backend = "libgit2 " + linked
			}
			c.out.Printf("git-ddx %s (%s)\n", version, backend)
			return nil
		},
	}
}
