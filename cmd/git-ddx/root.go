package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

// The sections of the top-level help.
const (
	groupWork    = "work"
	groupSee     = "see"
	groupProject = "project"
)

// paged is the annotation of a command whose output goes through git's pager.
func paged() map[string]string { return map[string]string{"paged": "true"} }

func newRootCmd(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:         "git-ddx",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: a.name},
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
	flags.StringVar(&a.configFile, "config", "", "read personal settings from `file` (default $HOME/.ddx.yml)")
	flags.StringVar(&a.libraryPath, "library-base-path", "", "use `folder` in place of the default library")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "say more about what is happening")
	flags.StringVar(&a.color, "color", "", "`when` to use colour: always, never or auto")
	flags.Lookup("color").NoOptDefVal = "always"
	flags.BoolVar(&a.noPager, "no-pager", false, "do not page the output")

	root.AddGroup(
		&cobra.Group{ID: groupWork, Title: "Do the work:"},
		&cobra.Group{ID: groupSee, Title: "See what happened:"},
		&cobra.Group{ID: groupProject, Title: "Set up:"},
	)
	root.SetHelpCommandGroupID(groupProject)
	root.AddCommand(newBeadCmd(a))
	root.AddCommand(workCommands(a)...)
	root.AddCommand(seeCommands(a)...)
	root.AddCommand(projectCommands(a)...)
	a.prepare(root)
	a.attachCompletion(root)
	return root
}

// prepare gives every command the behaviour that they share.
func (a *app) prepare(cmd *cobra.Command) {
	cmd.Short, cmd.Long, cmd.Example = a.spell(cmd.Short), a.spell(cmd.Long), a.spell(cmd.Example)
	if cmd.RunE == nil {
		cmd.Args, cmd.RunE = noSubcommand, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !slices.Contains([]string{"", "always", "never", "auto"}, a.color) {
			return usagef("--color must be always, never or auto, not '%s'", a.color)
		}
		a.started, a.paged = true, cmd.Annotations["paged"] != ""
		a.chooseColor("")
		return run(cmd, args)
	}
	for _, sub := range cmd.Commands() {
		a.prepare(sub)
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
