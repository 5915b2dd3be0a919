package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/server"
)

func newProjectsCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "projects",
		Short: "Choose the projects that the server accepts work for",
		Long: `Choose the projects that the server accepts work for. --project takes their names.
These commands work whether or not a server is running.`,
	}
	asJSON := cmd.PersistentFlags().Bool("json", false, "print JSON")
	tell := func(verb string, p server.Project, err error) error {
		switch {
		case err != nil:
			return err
		case *asJSON:
			return c.out.JSON(p)
		}
		c.notef("%s %s at %s.", verb, p.Name, p.Root)
		return nil
	}
	var name string
	register := &cobra.Command{
		Use:   "register [PATH]",
		Short: "Add a project, by default this one",
		Args:  optional,
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := server.FindHome().Register(cmd.Context(), cmp.Or(first(args), "."), name)
			return tell("Registered", p, err)
		},
	}
	register.Flags().StringVar(&name, "name", "", "what to call it (default its folder's name)")
	cmd.AddCommand(register, &cobra.Command{
		Use:   "list",
		Short: "List the registered projects",
		Args:  needs(),
		RunE: func(*cobra.Command, []string) error {
			projects, err := server.FindHome().Projects()
			switch {
			case err != nil:
				return err
			case *asJSON:
				return c.out.JSON(projects)
			case len(projects) == 0:
				c.notef("No project is registered.")
				c.hintf("run 'git ddx server projects register' in one")
			}
			c.printProjects(projects, "")
			return nil
		},
	}, &cobra.Command{
		Use:   "remove PROJECT",
		Short: "Forget a project, by name or path; its files and workers are left alone",
		Args:  needs("PROJECT"),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := server.FindHome().Remove(cmd.Context(), args[0])
			return tell("Forgot", p, err)
		},
	})
	return cmd
}

func (c *cli) printProjects(projects []server.Project, indent string) {
	rows := make([][]string, len(projects))
	for i, p := range projects {
		rows[i] = []string{indent + c.out.Paint(ui.Bold, ui.Line(p.Name)), "", ui.Line(p.Root)}
		if !exists(p.Root) {
			rows[i][1] = c.out.Paint(ui.Red, "missing")
		}
	}
	c.out.Lines(ui.Align(rows))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
