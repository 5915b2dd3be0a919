// Package manual turns the command tree into manual pages and a Markdown reference.
package manual

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// entry is a term and what it means.
type entry struct{ term, meaning string }

var exitStatuses = []entry{
	{"0", "done, or nothing to do"},
	{"1", "an error"},
	{"2", "wrong usage"},
	{"3", "a bead that was attempted is still unfinished"},
	{"4", "stopped by the cost cap or a provider's limit"},
	{"130", "interrupted"},
}

func children(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(sub *cobra.Command) bool { return !sub.IsAvailableCommand() })
}

// descendants returns cmd and all below it, each before its own subcommands.
func descendants(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range children(cmd) {
		all = append(all, descendants(sub)...)
	}
	return all
}

// slug is a command's name as a page or an anchor, such as "git-ddx-bead-create".
func slug(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func synopsis(cmd *cobra.Command) string {
	if cmd.HasAvailableSubCommands() {
		return cmd.CommandPath() + " COMMAND [flags]"
	}
	return cmd.UseLine()
}

func description(cmd *cobra.Command) string { return cmp.Or(cmd.Long, cmd.Short+".") }

func options(cmd *cobra.Command) (entries []entry) {
	cmd.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, meaning := pflag.UnquoteUsage(flag)
		term := "--" + flag.Name
		if flag.Shorthand != "" {
			term = "-" + flag.Shorthand + ", " + term
		}
		switch {
		case value != "" && flag.NoOptDefVal != "":
			term += "[=" + value + "]"
		case value != "":
			term += " " + value
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
			meaning += " (default " + flag.DefValue + ")"
		}
		entries = append(entries, entry{term, meaning})
	})
	return entries
}

// indented reports whether a paragraph of help is laid out by hand, and so must keep its lines.
func indented(paragraph string) bool { return strings.Contains("\n"+paragraph, "\n ") }
