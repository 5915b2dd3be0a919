package manual

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Pages returns a page in section 1 for each command, by file name.
func Pages(root *cobra.Command, version string) map[string]string {
	pages := map[string]string{}
	for _, cmd := range descendants(root) {
		var p page
		p.printf(".TH \"%s\" 1 \"\" \"git\\-ddx %s\" \"Git DDx Manual\"\n.nh\n.ad l\n", strings.ToUpper(slug(cmd)), version)
		p.section("NAME", slug(cmd)+" - "+cmd.Short)
		p.section("SYNOPSIS", synopsis(cmd))
		p.section("DESCRIPTION", description(cmd))
		var commands []entry
		for _, sub := range children(cmd) {
			commands = append(commands, entry{slug(sub) + "(1)", sub.Short})
		}
		p.list("COMMANDS", commands)
		p.list("OPTIONS", options(cmd))
		p.section("EXAMPLES", cmd.Example)
		if cmd == root {
			p.list("EXIT STATUS", exitStatuses)
			p.section("SEE ALSO", "git(1), git-worktree(1), githooks(5)")
		} else {
			p.section("SEE ALSO", slug(root)+"(1), for the options that every command takes")
		}
		pages[slug(cmd)+".1"] = p.String()
	}
	return pages
}

type page struct{ strings.Builder }

func (p *page) printf(format string, args ...any) { fmt.Fprintf(&p.Builder, format, args...) }

func (p *page) section(title, text string) {
	if text == "" {
		return
	}
	p.printf(".SH %s\n", title)
	for i, paragraph := range strings.Split(text, "\n\n") {
		if i > 0 {
			p.printf(".PP\n")
		}
		if indented(paragraph) {
			p.printf(".nf\n%s\n.fi\n", roff(paragraph))
		} else {
			p.printf("%s\n", roff(paragraph))
		}
	}
}

func (p *page) list(title string, entries []entry) {
	if len(entries) > 0 {
		p.printf(".SH %s\n", title)
	}
	for _, e := range entries {
		p.printf(".TP\n\\fB%s\\fR\n%s\n", roff(e.term), roff(e.meaning))
	}
}

// roff makes text print as it is, so that a command can be copied from the page.
func roff(text string) string {
	escaped := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n.", "\n\\&.")
	return escaped.Replace("\n" + text)[1:]
}
