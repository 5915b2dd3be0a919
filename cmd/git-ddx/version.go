package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/gitstore"
)

// version is set by the linker when make builds the program.
var version string

// programVersion falls back to the module's version, which 'go install MODULE@VERSION' records.
func programVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Sum != "" { // only a downloaded module has a sum
		return info.Main.Version
	}
	return "dev"
}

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
			c.out.Printf("git-ddx %s (%s)\n", programVersion(), backend)
			return nil
		},
	}
}
