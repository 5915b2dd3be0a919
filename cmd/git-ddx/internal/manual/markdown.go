package manual

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

const preface = "<!-- Generated from the command tree by 'make docs'. -->\n\n# Commands\n\n" +
	"This page lists every command, flag and exit status. `git ddx help COMMAND` has a longer description, with\n" +
	"examples. A flag that several commands take is explained once, under [Shared flags](#shared-flags).\n"

const otherStatuses = "\n`check` and `doctor` exit with 1 if something fails, and `server status` if no server runs.\n" +
	"`review run` exits as its command does. `hooks run` exits with 3 to stop a push, and otherwise with 0.\n"

// Markdown returns the reference of every command as one document. It leaves the long descriptions to the help and
// the manual pages, since the guides beside it say the same.
func Markdown(root *cobra.Command) string {
	var b strings.Builder
	commands := descendants(root)[1:]
	shared := sharedOptions(commands)
	fmt.Fprintf(&b, "%s\n## %s\n\nEvery command takes these flags:\n", preface, root.CommandPath())
	writeList(&b, options(root))
	b.WriteString("\nThe exit status is one of these:\n")
	writeList(&b, exitStatuses)
	b.WriteString(otherStatuses)
	for _, cmd := range commands {
		writeCommand(&b, cmd, shared)
	}
	b.WriteString("\n## Shared flags\n")
	writeList(&b, shared)
	return b.String()
}

// sharedOptions returns the flags that several commands take with the same meaning. Where one name has several
// meanings, only the commonest is shared, so that the name is enough to look it up.
func sharedOptions(commands []*cobra.Command) []entry {
	uses := map[entry]int{}
	for _, cmd := range commands {
		for _, option := range options(cmd) {
			uses[option]++
		}
	}
	maps.DeleteFunc(uses, func(_ entry, count int) bool { return count == 1 })
	shared := slices.SortedFunc(maps.Keys(uses), func(a, b entry) int {
		return cmp.Or(cmp.Compare(longName(a), longName(b)), cmp.Compare(uses[b], uses[a]),
			cmp.Compare(a.meaning, b.meaning), cmp.Compare(a.term, b.term))
	})
	return slices.CompactFunc(shared, func(a, b entry) bool { return longName(a) == longName(b) })
}

// longName returns "--limit" for the option "-n, --limit n".
func longName(option entry) string {
	_, rest, _ := strings.Cut(option.term, "--")
	name, _, _ := strings.Cut(rest, " ")
	return "--" + name
}

func writeCommand(b *strings.Builder, cmd *cobra.Command, shared []entry) {
	level := "##"
	if cmd.Parent().HasParent() {
		level = "###"
	}
	fmt.Fprintf(b, "\n%s %s\n\n%s.", level, cmd.CommandPath(), markdown(cmd.Short))
	var takes []string
	if _, arguments, ok := strings.Cut(cmd.Use, " "); ok {
		takes = append(takes, arguments)
	}
	var own []entry
	for _, option := range options(cmd) {
		if slices.Contains(shared, option) {
			takes = append(takes, longName(option))
		} else {
			own = append(own, option)
		}
	}
	if len(takes) > 0 {
		fmt.Fprintf(b, "\nTakes `%s`.", strings.Join(takes, "`, `"))
	}
	if cmd.HasAvailablePersistentFlags() {
		b.WriteString(" Its subcommands take the same flags.")
	}
	b.WriteString("\n")
	writeList(b, own)
}

func writeList(b *strings.Builder, entries []entry) {
	if len(entries) > 0 {
		b.WriteString("\n")
	}
	for _, e := range entries {
		fmt.Fprintf(b, "- `%s`: %s\n", e.term, markdown(e.meaning))
	}
}

func markdown(text string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`).Replace(text)
}
