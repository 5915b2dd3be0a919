package manual

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Markdown returns the reference of every command as one document.
func Markdown(root *cobra.Command) string {
	var b strings.Builder
	b.WriteString("<!-- Generated from the command tree by 'make docs'. -->\n\n# Commands\n")
	for _, cmd := range descendants(root) {
		fmt.Fprintf(&b, "\n## %s\n\n```\n%s\n```\n", cmd.CommandPath(), synopsis(cmd))
		for paragraph := range strings.SplitSeq(description(cmd), "\n\n") {
			if indented(paragraph) {
				fmt.Fprintf(&b, "\n```\n%s\n```\n", paragraph)
			} else {
				fmt.Fprintf(&b, "\n%s\n", markdown(paragraph))
			}
		}
		var commands []entry
		for _, sub := range children(cmd) {
			commands = append(commands, entry{fmt.Sprintf("[%s](#%s)", sub.Name(), slug(sub)), sub.Short})
		}
		table(&b, "Command", "%s", commands)
		table(&b, "Flag", "`%s`", options(cmd))
		if cmd == root {
			b.WriteString("\nEvery command takes these flags.\n")
			table(&b, "Exit status", "%s", exitStatuses)
		}
		if cmd.Example != "" {
			fmt.Fprintf(&b, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
		}
	}
	return b.String()
}

func table(b *strings.Builder, title, termFormat string, entries []entry) {
	if len(entries) > 0 {
		fmt.Fprintf(b, "\n| %s | Meaning |\n|---|---|\n", title)
	}
	for _, e := range entries {
		fmt.Fprintf(b, "| "+termFormat+" | %s |\n", strings.ReplaceAll(e.term, "|", `\|`), markdown(e.meaning))
	}
}

func markdown(text string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "|", `\|`).Replace(text)
}
