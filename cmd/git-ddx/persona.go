package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/setup"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
)

func newPersonaCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "persona",
		GroupID: groupProject,
		Short:   "Choose and write the instructions that agents follow",
		Long: `A persona is a Markdown file that tells an agent how to perform a role, and asks
for a power from 1 to 10. Those in .ddx/personas/ win over those of plugins.`,
	}
	cmd.AddCommand(newPersonaListCmd(c), newPersonaShowCmd(c), newPersonaBindCmd(c), newPersonaBindingsCmd(c), newPersonaNewCmd(c))
	return cmd
}

func (c *cli) openPersonas(ctx context.Context) (*gitstore.Repo, *personas.Library, error) {
	repo, err := c.initialised(ctx)
	if err != nil {
		return nil, nil, err
	}
	library, err := personas.Open(repo.Root, c.settings.LibraryPath)
	return repo, library, err
}

func roleList(roles []config.Role) string {
	names := make([]string, len(roles))
	for i, role := range roles {
		names[i] = ui.Line(role)
	}
	return strings.Join(names, ", ")
}

func askedPower(p personas.Persona) string {
	if p.Power == 0 {
		return "-"
	}
	return fmt.Sprint(p.Power)
}

// titledTable prints a table under a dim row of titles.
func (c *cli) titledTable(titles []string, rows [][]string) {
	for i, title := range titles {
		titles[i] = c.out.Paint(ui.Dim, title)
	}
	c.out.Table(append([][]string{titles}, rows...))
}

func newPersonaListCmd(c *cli) *cobra.Command {
	var asJSON bool
	var role, tag string
	cmd := &cobra.Command{
		Use:         "list",
		Short:       "List the personas",
		Args:        needs(),
		Annotations: paged(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, library, err := c.openPersonas(cmd.Context())
			if err != nil {
				return err
			}
			all, broken := library.Personas()
			for _, err := range broken {
				c.Warn(err.Error())
			}
			shown, rows := []personas.Persona{}, [][]string{}
			for _, p := range all {
				if (role == "" || slices.Contains(p.Roles, config.Role(role))) && (tag == "" || slices.Contains(p.Tags, tag)) {
					shown = append(shown, p)
					rows = append(rows, []string{c.out.Paint(ui.Bold, ui.Line(p.Name)), roleList(p.Roles), askedPower(p), ui.Line(p.Source), ui.Line(p.Description)})
				}
			}
			if asJSON {
				return c.out.JSON(shown)
			}
			c.titledTable([]string{"PERSONA", "ROLES", "POWER", "FROM", "DESCRIPTION"}, rows)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&role, "role", "", "only those that list this `role`")
	cmd.Flags().StringVar(&tag, "tag", "", "only those with this `tag`")
	return cmd
}

func newPersonaShowCmd(c *cli) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:         "show PERSONA",
		Short:       "Print a persona, and where it comes from",
		Args:        needs("PERSONA"),
		Annotations: paged(),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, library, err := c.openPersonas(cmd.Context())
			if err != nil {
				return err
			}
			p, err := library.Named(args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return c.out.JSON(p)
			}
			c.out.Table([][]string{
				{c.out.Paint(ui.Bold, ui.Line(p.Name)), ui.Line(p.Description)},
				{"roles", cmp.Or(roleList(p.Roles), "-")},
				{"power", askedPower(p)},
				{"tags", cmp.Or(ui.Line(strings.Join(p.Tags, ", ")), "-")},
				{"from", ui.Line(cmp.Or(p.File, p.Source))},
			})
			c.out.Printf("\n%s\n", ui.Text(p.Body))
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func newPersonaBindCmd(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "bind ROLE PERSONA",
		Short:   "Choose who performs a role",
		Long:    "Choose who performs a role. This changes one line of .ddx/config.yaml, and keeps its comments.",
		Example: "  git ddx persona bind implementer implementer",
		Args:    needs("ROLE", "PERSONA"),
		RunE: func(cmd *cobra.Command, args []string) error {
			repo, library, err := c.openPersonas(cmd.Context())
			if err != nil {
				return err
			}
			if _, err := c.config(repo); err != nil {
				return err
			}
			role := config.Role(args[0])
			p, err := setup.Bind(cmd.Context(), repo, library, role, args[1])
			if err != nil {
				return err
			}
			if len(p.Roles) > 0 && !slices.Contains(p.Roles, role) {
				c.Warn(fmt.Sprintf("'%s' was written for the role %s, not %s", p.Name, roleList(p.Roles), role))
			}
			c.notef("Bound the role %s to the persona %s.", role, p.Name)
			return nil
		},
	}
}

func newPersonaBindingsCmd(c *cli) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "bindings",
		Short: "Show who performs each role, and on which tier",
		Long: `Show who performs each role, and the tier that the persona's power asks for.
A retry, or the review of a strong tier's work, may run on a higher one.`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			repo, library, err := c.openPersonas(cmd.Context())
			if err != nil {
				return err
			}
			cfg, err := c.config(repo)
			if err != nil {
				return err
			}
			bindings := setup.Bindings(cfg, library)
			var rows [][]string
			var failure error
			for _, b := range bindings {
				tier := "-"
				if b.Power != 0 {
					tier = ui.Line(setup.Describe(config.Tier{Power: b.Power, Harness: b.Harness, Model: b.Model}))
				}
				rows, failure = append(rows, []string{ui.Line(b.Role), ui.Line(b.Persona), tier}), cmp.Or(failure, b.Err)
			}
			if asJSON {
				return cmp.Or(c.out.JSON(bindings), failure)
			}
			c.titledTable([]string{"ROLE", "PERSONA", "TIER"}, rows)
			return failure
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func newPersonaNewCmd(c *cli) *cobra.Command {
	var from, description string
	var roles []string
	var power int
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Start a persona of the project's own, and print its file",
		Long: `Start a persona in .ddx/personas/, and print its file. If a plugin has a persona
of that name, the new one starts as a copy of it and takes its place.`,
		Example: `  git ddx persona new code-reviewer
  git ddx persona new strict --from code-reviewer --power 9
  git ddx persona new writer --role docs`,
		Args: needs("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("power") && (config.Power(power) < config.MinPower || config.Power(power) > config.MaxPower) {
				return app.Usagef("--power must be from %d to %d", config.MinPower, config.MaxPower)
			}
			repo, library, err := c.openPersonas(cmd.Context())
			if err != nil {
				return err
			}
			p, err := library.Named(cmp.Or(from, args[0]))
			if err != nil && from != "" {
				return err
			}
			replaces := err == nil && p.Name == args[0]
			p.Name, p.Description, p.Power = args[0], cmp.Or(description, p.Description), cmp.Or(config.Power(power), p.Power)
			if len(roles) == 0 && len(p.Roles) == 0 {
				roles = args
			}
			if len(roles) > 0 {
				p.Roles = nil
			}
			for _, role := range roles {
				p.Roles = append(p.Roles, config.Role(role))
			}
			file, err := library.Create(repo.Root, p)
			if err != nil {
				return err
			}
			c.out.Printf("%s\n", file)
			if replaces {
				c.hintf("edit that file; it is used wherever %s was", p.Name)
			} else {
				c.hintf("edit that file; 'git ddx persona bind %s %s' gives it the role", p.Roles[0], p.Name)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "start from a copy of this `persona`")
	cmd.Flags().StringSliceVar(&roles, "role", nil, "the `roles` that it performs (default NAME)")
	cmd.Flags().StringVar(&description, "description", "", "what it is for, in one line")
	cmd.Flags().IntVar(&power, "power", 0, "the power that it asks for, from 1 to 10")
	return cmd
}
