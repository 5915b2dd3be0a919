package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/manual"
	"github.com/git-ddx/git-ddx/gitstore"
)

// newManualCmd serves the build: it writes the manual pages to a folder, or prints docs/commands.md.
func newManualCmd(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:    "manual [FOLDER]",
		Hidden: true,
		Args:   cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			root := newRootCmd(&cli{name: canonicalName, out: c.out, err: c.err})
			if len(args) == 0 {
				c.out.Printf("%s", manual.Markdown(root))
				return nil
			}
			for name, page := range manual.Pages(root, version) {
				if err := gitstore.ReplaceFile(filepath.Join(args[0], name), []byte(page)); err != nil {
					return err
				}
			}
			return nil
		},
	}
}
