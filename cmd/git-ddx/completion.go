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
func (a *app) completerFor(placeholder string) completer {
	switch strings.TrimSuffix(strings.ToLower(strings.Trim(placeholder, "[].")), "s") {
	case "bead", "id", "dependency":
		return a.beadChoices
	case "persona":
		return a.personaChoices
	case "role":
		return a.roleChoices
	case "plugin":
		return a.pluginChoices
	case "state":
		return stateChoices
	}
	return nil
}

// attachCompletion completes every argument and flag below cmd by the placeholder in its usage.
func (a *app) attachCompletion(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		a.attachCompletion(sub)
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		// --id names a bead that does not exist yet.
		if placeholder, _ := pflag.UnquoteUsage(flag); flag.Name != "id" && a.completerFor(placeholder) != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, a.completerFor(placeholder).offer)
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
		if complete := a.completerFor(placeholders[min(len(args), last)]); complete != nil {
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
		// Shells insert and expand a choice as it is, and these names came with the repository.
		return !strings.HasPrefix(value, typed) || slices.Contains(args, value) || strings.ContainsAny(value, " $`\\'\";&|<>(){}*?!")
	}), cobra.ShellCompDirectiveNoFileComp
}

func described[T ~string](value T, description string) string {
	return ui.Line(value) + "\t" + ui.Line(description)
}

// beadChoices offers closed beads only to 'reopen', or when no other begins with what was typed.
func (a *app) beadChoices(cmd *cobra.Command, typed string) (choices []string, err error) {
	p, err := a.project(cmd.Context())
	if err != nil {
		return nil, err
	}
	view, err := p.queue.View()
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

func (a *app) personaChoices(cmd *cobra.Command, _ string) (choices []string, err error) {
	_, library, err := a.openPersonas(cmd.Context())
	if err != nil {
		return nil, err
	}
	usable, _ := library.Personas()
	for _, p := range usable {
		choices = append(choices, described(p.Name, p.Description))
	}
	return choices, nil
}

func (a *app) roleChoices(cmd *cobra.Command, _ string) (choices []string, err error) {
	repo, library, err := a.openPersonas(cmd.Context())
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(repo.Root, a.configFile)
	if err != nil {
		return nil, err
	}
	for _, b := range setup.Bindings(cfg, library) {
		choices = append(choices, described(b.Role, b.Persona))
	}
	return choices, nil
}

func (a *app) pluginChoices(cmd *cobra.Command, _ string) (choices []string, err error) {
	repo, err := a.initialised(cmd.Context())
	if err != nil {
		return nil, err
	}
	installed, err := plugin.Installed(repo.Root)
	for _, p := range installed {
		choices = append(choices, described(p.Name, p.Origin()))
	}
	return choices, err
}
