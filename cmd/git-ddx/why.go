package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/exec/run"
)

func newWhyCmd(c *cli) *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "why FILE:LINE",
		Short: "Show the bead that a line was written for, and how it was judged",
		Long: `Go from a line to the commit that last changed it, as 'git blame' does, and on to its bead: the
criteria, the questions and answers, the model, the review, the proof and the cost. If this clone
has no record of the landing, the remote is asked for it.`,
		Example:     `  git ddx why src/parse.go:42`,
		Args:        needs("FILE:LINE"),
		Annotations: paged(),
	}
	return c.reports(cmd, &f, func(ctx context.Context, p run.Project, args []string) error {
		file, line, err := placeIn(p.Repo.Root, args[0])
		if err != nil {
			return err
		}
		fetch := func() {
			if err := p.Ledger.Fetch(ctx); err != nil {
				c.Warn("cannot ask the remote for the landing's record: " + err.Error())
			}
		}
		origin, err := report.Why(ctx, p, file, line, fetch, c.Warn)
		if err != nil {
			return err
		} else if f.json {
			return c.out.JSON(origin)
		}
		c.printOrigin(origin)
		return nil
	})
}

// placeIn reads FILE:LINE, with or without a compiler's column after it, and returns the path from root.
func placeIn(root, typed string) (file string, line int, err error) {
	parts := regexp.MustCompile(`^(.+?):(\d{1,9})(:\d+)?:?$`).FindStringSubmatch(typed)
	if parts != nil {
		file = parts[1]
		line, _ = strconv.Atoi(parts[2]) // they are digits
	}
	if line == 0 {
		return "", 0, app.Usagef("'%s' is not a file and a line, such as src/main.go:42", typed)
	}
	here, _ := os.Getwd()
	dir, name := filepath.Split(file)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(here, dir)
	}
	dir, _ = filepath.EvalSymlinks(dir)
	if inRoot, err := filepath.Rel(root, filepath.Join(dir, name)); err == nil && filepath.IsLocal(inRoot) {
		file = inRoot
	}
	return file, line, nil
}

func (c *cli) printOrigin(o report.Origin) {
	c.out.Printf("%s  %s\n", c.out.Paint(ui.Cyan, fmt.Sprintf("%s:%d", ui.Line(o.File), o.Line)), ui.Line(o.Text))
	commit := c.out.Paint(ui.Yellow, o.Commit.Short()) + " " + ui.Line(o.Subject)
	switch o.WrittenBy {
	case report.Uncommitted:
		c.out.Printf("This line is not committed yet.\n")
	case report.Unknown:
		c.out.Printf("This line is as old as this shallow clone's history.\n")
		c.hintf("run 'git fetch --unshallow'")
	case report.ByPerson:
		c.out.Printf("A person wrote this line: %s, in %s\n", ui.Line(o.Author), commit)
	case report.ByAgent:
		c.out.Printf("An agent wrote this line, in %s\n", commit)
	}
	if len(o.Beads) > 1 {
		c.out.Printf("That commit holds the work of %d beads.\n", len(o.Beads))
	}
	for _, r := range o.Beads {
		c.out.Printf("\n%s  %s\n", c.out.Paint(ui.Bold, ui.Line(r.BeadID)), ui.Line(r.Title))
		facts := factList{out: c.out}
		facts.add("attempt", ui.Line(r.AttemptID))
		facts.add("model", ui.Line(r.Model))
		facts.add("review", ui.Line(r.Review))
		facts.add("proof", r.Proof.Sentence())
		if r.Recorded {
			facts.add("cost", fmt.Sprintf("$%.2f", r.CostUSD))
		} else if r.AttemptID != "" {
			c.hintf("its review and cost are in the clone that landed it; run 'git ddx sync' there, and then here")
		}
		c.out.Lines(facts.lines)
		c.showSection("Acceptance criteria", ui.Text(r.Acceptance))
		for _, answer := range r.Answers {
			c.showSection("Question", ui.Text(answer.Question))
			c.showSection(joinWords("Answer from", ui.Line(answer.By)), ui.Text(answer.Text))
		}
	}
}
