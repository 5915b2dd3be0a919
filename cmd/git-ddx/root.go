package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// The sections of the top-level help.
const (
	groupWork    = "work"
	groupSteer   = "steer"
	groupReport  = "see"
	groupProject = "project"
)

// paged is the annotation of a command whose output goes through git's pager.
func paged() map[string]string { return map[string]string{"paged": "true"} }

func newRootCmd(c *cli) *cobra.Command {
	root := &cobra.Command{
		Use:         "git-ddx",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: c.name},
		Short:       "Work through a repository's tasks with coding agents",
		Long: `Write down work as beads, and let coding agents work through them.

Each ready bead is claimed, implemented by a cheap agent in a linked worktree,
checked, reviewed by a stronger model, and landed as one commit that closes it.`,
		Example: `  git ddx init
  git ddx bead create "Add a --version flag" --acceptance "app --version prints the version"
  git ddx work`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&c.settings.ConfigFile, "config", "", "read personal settings from `file` (default $HOME/.ddx.yml)")
	flags.StringVar(&c.settings.LibraryPath, "library-base-path", "", "use `folder` in place of the default library")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "say more about what is happening")
	flags.StringVar(&c.color, "color", "", "`when` to use colour: always, never or auto")
	flags.Lookup("color").NoOptDefVal = "always"
	flags.BoolVar(&c.noPager, "no-pager", false, "do not page the output")

	root.AddGroup(
		&cobra.Group{ID: groupWork, Title: "Do the work:"},
		&cobra.Group{ID: groupSteer, Title: "Step in:"},
		&cobra.Group{ID: groupReport, Title: "See what happened:"},
		&cobra.Group{ID: groupProject, Title: "Set up:"},
	)
	root.SetHelpCommandGroupID(groupProject)
	root.AddCommand(newBeadCmd(c))
	root.AddCommand(workCommands(c)...)
	root.AddCommand(steerCommands(c)...)
	root.AddCommand(reportCommands(c)...)
	root.AddCommand(projectCommands(c)...)
	c.prepare(root)
	c.attachCompletion(root)
	return root
}

// prepare gives every command the behaviour that they share.
func (c *cli) prepare(cmd *cobra.Command) {
	cmd.Short, cmd.Long, cmd.Example = c.spell(cmd.Short), c.spell(cmd.Long), c.spell(cmd.Example)
	if cmd.RunE == nil {
		cmd.Args, cmd.RunE = noSubcommand, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !slices.Contains([]string{"", "always", "never", "auto"}, c.color) {
			return app.Usagef("--color must be always, never or auto, not '%s'", c.color)
		}
		c.started, c.paged = true, cmd.Annotations["paged"] != ""
		c.chooseColor("")
		return run(cmd, args)
	}
	for _, sub := range cmd.Commands() {
		c.prepare(sub)
	}
}

func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	return fmt.Errorf("unknown command '%s'%s", args[0], config.Suggest(args[0], names))
}

// needs accepts exactly the named arguments, and names the first one that is missing.
func needs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("missing %s", names[len(args)])
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument '%s'", args[len(names)])
		}
		return nil
	}
}
