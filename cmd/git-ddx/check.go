package main

import (
	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

func newCheckCmd(c *cli) *cobra.Command {
	f := newRunFlags()
	cmd := &cobra.Command{
		Use:     "check",
		GroupID: groupWork,
		Short:   "Run setup, the commit hooks and the checks as an attempt would",
		Long: `Run 'setup', your commit hooks and the checks on the last commit of this branch,
in a worktree and exactly as an attempt would, and show what they print. No agent
runs, and nothing is committed. If this fails, so would every bead.

Exit status: 0 passed, 1 failed.`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := f.open(c, cmd)
			if err != nil {
				return err
			}
			output := textWriter{c.out}
			if f.json {
				output = textWriter{c.err}
			}
			report, err := exec.CheckBase(cmd.Context(), p, output, c.notices())
			if err != nil {
				return err
			}
			if f.json {
				if err := c.out.JSON(report); err != nil {
					return err
				}
			}
			c.notef("the sandbox is %s", report.Sandbox)
			if !report.Passed {
				return report.Err
			}
			c.notef("'%s' passes at %s, with %s", report.Branch, report.Commit.Short(), ui.Count(report.Checks, "check"))
			if report.Checks == 0 {
				c.hintf("add 'checks' to %s, or only the reviewer stands between an agent and your branch", config.File)
			}
			return nil
		},
	}
	bindProject(cmd, &f.project)
	cmd.Flags().BoolVar(&f.json, "json", false, "print the result as JSON, and the commands' output on stderr")
	return cmd
}

// textWriter shows a program's output without its control sequences.
type textWriter struct{ to *ui.Stream }

func (w textWriter) Write(p []byte) (int, error) {
	w.to.Printf("%s", ui.Text(string(p)))
	return len(p), nil
}
