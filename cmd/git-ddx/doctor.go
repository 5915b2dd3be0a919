package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/setup"
)

func newDoctorCmd(c *cli) *cobra.Command {
	var how setup.Examination
	var asJSON, live bool
	cmd := &cobra.Command{
		Use:     "doctor",
		GroupID: groupProject,
		Short:   "Check the set-up, and complete it in a fresh clone",
		Long: `Check git, the config, plugins, personas, agents, the sandbox, hooks, the remote and
its host, beads, worktrees and claims, and say what to do about each problem. The
exit status is 1 if something is broken.

In a fresh clone it completes what git does not copy: hooks, shared claims and
ignored skills. It tests the remote by pushing two refs and deleting them. Without
--live it runs no command that the repository configures, and calls no agent.

With --live each tier does one tiny task and one review in a scratch repository,
which costs a little. It reports whether the tier edited a file, ran a command and
gave a verdict, what that cost, and the kind of billing.`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			repo, err := c.repository(cmd.Context())
			if err != nil {
				return err
			}
			how.UserFile, how.LibraryPath = c.settings.ConfigFile, c.settings.LibraryPath
			how.Hooks = func() ([]setup.Finding, error) { return app.CompleteHooks(cmd.Context(), repo, how.Fix) }
			if live {
				how.Live = func(notice string) { c.err.Printf("%s\n", notice) }
			}
			how.Report = func(findings []setup.Finding) {
				for i, f := range findings {
					findings[i].Hint = c.spell(f.Hint)
					if !asJSON {
						c.printDoctorFinding(findings[i])
					}
				}
			}
			findings, err := setup.Doctor(cmd.Context(), repo, how)
			if err != nil {
				return err
			}
			healthy := !slices.ContainsFunc(findings, func(f setup.Finding) bool { return f.Status == setup.Broken })
			if asJSON {
				err = c.out.JSON(struct {
					OK       bool            `json:"ok"`
					Findings []setup.Finding `json:"findings"`
				}{healthy, findings})
			}
			if err == nil && !healthy {
				return exitError
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&how.Fix, "fix", false, "also save a dead attempt's work, release stale claims, remove leftovers and restore files")
	cmd.Flags().BoolVar(&how.Offline, "offline", false, "do not contact the remote")
	cmd.Flags().BoolVar(&live, "live", false, "also try each tier with its real model, which costs a little")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (c *cli) printDoctorFinding(f setup.Finding) {
	style := map[setup.Status]ui.Style{setup.OK: ui.Green, setup.Fixed: ui.Cyan, setup.Warning: ui.Yellow, setup.Broken: ui.Red}[f.Status]
	margin := strings.Repeat(" ", len("warning  worktrees  "))
	message := strings.TrimSpace(ui.Indent(ui.Text(f.Message), margin))
	c.out.Printf("%s  %-9s  %s\n", c.out.Paint(style, ui.Sprintf("%-7s", f.Status)), f.Check, message)
	if f.Hint != "" {
		c.out.Printf("%s%s\n", margin, c.out.Paint(ui.Dim, ui.Line(f.Hint)))
	}
}
