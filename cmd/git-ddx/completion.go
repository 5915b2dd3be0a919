package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/setup"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas/plugin"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// completer offers the values of one kind of argument. Each may be followed by a tab and a description.
type completer func(cmd *cobra.Command, typed string) ([]string, error)

// completerFor returns the completer for a placeholder such as "[BEAD...]" or "persona", or nil.
func (c *cli) completerFor(placeholder string) completer {
	switch strings.TrimSuffix(strings.ToLower(strings.Trim(placeholder, "[].")), "s") {
	case "bead", "id", "dependency":
		return c.beadChoices
	case "persona":
		return c.personaChoices
	case "role":
		return c.roleChoices
	case "plugin":
		return c.pluginChoices
	case "state":
		return stateChoices
	}
	return nil
}

// attachCompletion completes every argument and flag below cmd by the placeholder in its usage.
func (c *cli) attachCompletion(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		c.attachCompletion(sub)
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		// --id names a bead that does not exist yet.
		if placeholder, _ := pflag.UnquoteUsage(flag); flag.Name != "id" && c.completerFor(placeholder) != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, c.completerFor(placeholder).offer)
		}
	})
	if cmd.ValidArgsFunction != nil || cmd.ValidArgs != nil || cmd.HasSubCommands() {
		return
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		use, _, _ := strings.Cut(cmd.Use, " --")
		placeholders := strings.Fields(use)[1:]
		last := len(placeholders) - 1
		if last < 0 || len(args) > last && !strings.Contains(placeholders[last], "...") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		if complete := c.completerFor(placeholders[min(len(args), last)]); complete != nil {
			return complete.offer(cmd, args, typed)
		}
		return nil, cobra.ShellCompDirectiveDefault
	}
}

// offer stays silent about errors, which would land in the middle of the user's command line.
func (c completer) offer(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	choices, _ := c(cmd, typed)
	return slices.DeleteFunc(choices, func(choice string) bool {
		value, _, _ := strings.Cut(choice, "\t")
		// A shell would expand special characters in a choice, and names from the repository are not trusted.
		return !strings.HasPrefix(value, typed) || slices.Contains(args, value) || strings.ContainsAny(value, " $`\\'\";&|<>(){}*?!")
	}), cobra.ShellCompDirectiveNoFileComp
}

func described[T ~string](value T, description string) string {
	return ui.Line(value) + "\t" + ui.Line(description)
}

// beadChoices offers closed beads only to 'reopen', or when no other begins with what was typed.
func (c *cli) beadChoices(cmd *cobra.Command, typed string) (choices []string, err error) {
	p, err := c.project(cmd.Context())
	if err != nil {
		return nil, err
	}
	view, err := p.Queue.View()
	if err != nil {
		return nil, err
	}
	items, err := view.Unfinished()
	if cmd.Name() == "reopen" || !slices.ContainsFunc(items, func(item *queue.Item) bool { return strings.HasPrefix(string(item.ID), typed) }) {
		items, err = view.Items()
	}
	for _, item := range items {
		choices = append(choices, described(item.ID, item.Title))
	}
	return choices, err
}

func stateChoices(*cobra.Command, string) (choices []string, _ error) {
	for _, state := range queue.States() {
		choices = append(choices, string(state))
	}
	return choices, nil
}

func (c *cli) personaChoices(cmd *cobra.Command, _ string) (choices []string, err error) {
	_, library, err := c.openPersonas(cmd.Context())
	if err != nil {
		return nil, err
	}
	usable, _ := library.Personas()
	for _, p := range usable {
		choices = append(choices, described(p.Name, p.Description))
	}
	return choices, nil
}

func (c *cli) roleChoices(cmd *cobra.Command, _ string) (choices []string, err error) {
	repo, library, err := c.openPersonas(cmd.Context())
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(repo.Root, c.settings.ConfigFile)
	if err != nil {
		return nil, err
	}
	for _, b := range setup.Bindings(cfg, library) {
		choices = append(choices, described(b.Role, b.Persona))
	}
	return choices, nil
}

func (c *cli) pluginChoices(cmd *cobra.Command, _ string) (choices []string, err error) {
	repo, err := c.initialised(cmd.Context())
	if err != nil {
		return nil, err
	}
	installed, err := plugin.Installed(repo.Root)
	for _, p := range installed {
		choices = append(choices, described(p.Name, p.Origin()))
	}
	return choices, err
}
